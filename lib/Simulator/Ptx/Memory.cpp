// PTX's loads, stores, atomics, fences, fetches and address conversions.

#include "Device/Hooks.h"
#include "Ptx/Emitter.h"

using namespace llvm;

namespace cuclad::sim::ptx {

/// A shared address may have been cut to 32 bits. Those are enough to tell
/// its distance from the start of the block's shared memory.
static Value *toPointer(Emitter &E, Value *Address) {
  if (!E.has("shared"))
    return E.CreateIntToPtr(Address, E.getPtrTy());
  Value *Base = E.sharedBase();
  Value *Offset = E.CreateSub(E.coerce(Address, E.getInt32Ty()),
                              E.coerce(Base, E.getInt32Ty()));
  return E.CreatePtrAdd(Base, E.CreateSExt(Offset, E.getInt64Ty()));
}

static Value *pointer(Emitter &E, size_t Index) {
  Value *Address = E.getInt64(0);
  for (const std::string &Term : E.operand(Index))
    Address = E.CreateAdd(E.get(Term, U64), Address);
  return toPointer(E, Address);
}

static void fenceIfReleasing(Emitter &E) {
  if (E.has("release") || E.has("acq_rel"))
    E.call(hooks::fence);
}

static bool isStrong(const Emitter &E) {
  return E.which({"volatile", "relaxed", "acquire", "release", "mmio"}) >= 0;
}

/// The elements of a vector move as one integer, for the alignment's sake.
static void emitLoad(Emitter &E) {
  const unsigned Bits = E.type().width() * E.operand(0).size();
  E.write(E.CreateAlignedLoad(E.getIntNTy(Bits), pointer(E, 1),
                              Align(PowerOf2Ceil(divideCeil(Bits, 8))),
                              isStrong(E)),
          E.type().isSigned());
}

static void emitStore(Emitter &E) {
  Type Whole = E.type();
  Whole.Lanes *= E.operand(1).size();
  fenceIfReleasing(E);
  E.CreateAlignedStore(E.read(1, Whole), pointer(E, 0),
                       Align(PowerOf2Ceil(divideCeil(Whole.width(), 8))),
                       isStrong(E));
}

static Value *update(Emitter &E, Value *Address, size_t First) {
  const Type T = E.type();
  const Align Alignment(PowerOf2Ceil(divideCeil(T.width(), 8)));
  const AtomicOrdering Relaxed = AtomicOrdering::Monotonic;
  Value *Operand = E.read(First, T);
  if (E.has("cas"))
    return E.CreateExtractValue(
        E.CreateAtomicCmpXchg(Address, Operand, E.read(First + 1, T), Alignment,
                              Relaxed, Relaxed),
        0);
  if (T.isReal()) {
    if (!E.has("add"))
      return nullptr;
    // No thread loses its turn between an atomic load and an atomic store.
    LoadInst *Old = E.CreateAlignedLoad(Operand->getType(), Address, Alignment);
    Old->setAtomic(Relaxed);
    E.CreateAlignedStore(addReals(E, Old, Operand, T), Address, Alignment)
        ->setAtomic(Relaxed);
    return Old;
  }
  const std::array<AtomicRMWInst::BinOp, 9> Operations = {
      AtomicRMWInst::Add,
      AtomicRMWInst::And,
      AtomicRMWInst::Or,
      AtomicRMWInst::Xor,
      AtomicRMWInst::Xchg,
      AtomicRMWInst::UIncWrap,
      AtomicRMWInst::UDecWrap,
      T.isSigned() ? AtomicRMWInst::Min : AtomicRMWInst::UMin,
      T.isSigned() ? AtomicRMWInst::Max : AtomicRMWInst::UMax};
  const int Index =
      E.which({"add", "and", "or", "xor", "exch", "inc", "dec", "min", "max"});
  return Index < 0 ? nullptr
                   : E.CreateAtomicRMW(Operations[Index], Address, Operand,
                                       Alignment, Relaxed);
}

static bool emitAtomic(Emitter &E) {
  if (E.which({"v2", "v4", "v8", "async"}) >= 0)
    return false;
  const bool Returns = E.opcode() == "atom";
  fenceIfReleasing(E);
  Value *Old = update(E, pointer(E, Returns ? 1 : 0), Returns ? 2 : 1);
  if (Old && Returns)
    E.write(Old);
  return Old != nullptr;
}

/// cp.async copies at once, so its waits have nothing to do.
static bool emitAsyncCopy(Emitter &E) {
  if (E.which({"commit_group", "wait_group", "wait_all"}) >= 0)
    return true;
  if (E.which({"ca", "cg"}) < 0)
    return false;
  Value *To = pointer(E, 0);
  Value *From =
      E.CreateIntToPtr(E.get(E.operand(1).front(), U64), E.getPtrTy());
  if (E.operand(1).size() > 1)
    From = E.CreatePtrAdd(From, E.get(E.operand(1)[1], U64));
  // Both addresses must be multiples of the size, which limits this claim.
  const Align Needed(hooks::WidestAccess);
  E.CreateMemSet(To, E.getInt8(0), E.read(2, U32), Needed);
  E.CreateMemCpy(To, Needed, From, Needed,
                 E.read(E.operandCount() > 3 ? 3 : 2, U32));
  return true;
}

static bool emitFetch(Emitter &E) {
  if (!E.has("1d") || !E.has("v4") || E.lastType().isReal() ||
      E.type().width() != 32 || E.operandCount() != 3)
    return false;
  Value *Texture = E.read(1, U64), *Index = E.read(2, U32);
  for (auto [Channel, Register] : enumerate(E.operand(0)))
    E.set(Register,
          E.call(hooks::fetch, Texture, Index, E.getInt32(Channel), E.site()));
  return true;
}

bool emitMemory(Emitter &E) {
  const StringRef Op = E.opcode();
  if (Op == "tex")
    return emitFetch(E);
  if (Op == "atom" || Op == "red")
    return emitAtomic(E);
  if (Op == "cp")
    return emitAsyncCopy(E);
  if (Op == "ld" || Op == "ldu") {
    emitLoad(E);
  } else if (Op == "st" && !E.has("async") && !E.has("bulk")) {
    emitStore(E);
  } else if (Op == "membar" || Op == "fence") {
    E.call(hooks::fence);
  } else if (Op == "cvta") {
    E.write(E.coerce(toPointer(E, E.read(1, U64)), E.getInt64Ty()));
  } else if (Op == "isspacep") {
    const int Space = E.which({"global", "shared", "local", "const"});
    if (Space < 0)
      return false;
    Value *Found = E.call(hooks::spaceOf, E.read(1, U64));
    E.write(E.CreateICmpEQ(Found, E.getInt32(Space)));
  } else {
    // A prefetch changes nothing that a program can see.
    return Op == "prefetch" || Op == "prefetchu";
  }
  return true;
}

} // namespace cuclad::sim::ptx
