#include "Device/Hooks.h"
#include "Jit/Builder.h"
#include "Jit/Passes.h"
#include "Support/Options.h"
#include "Support/Report.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

namespace cuclad::sim {

static std::string describeLocation(const DILocation *Innermost) {
  constexpr unsigned MaxLines = 3;
  std::string Text;
  unsigned Lines = 0;
  for (const DILocation *At = Innermost; At && Lines < MaxLines;
       At = At->getInlinedAt())
    if (At->getLine() != 0 && !isLibraryFile(At->getFilename()))
      Text += concat(Lines++ ? ", called from " : "", At->getFilename().str(),
                     ':', At->getLine());
  if (Lines != 0)
    return Text;
  return Innermost
             ? concat(Innermost->getFilename().str(), ':', Innermost->getLine())
             : describeSite(0);
}

namespace {
class Instrumenter {
public:
  explicit Instrumenter(Function &Body)
      : Body(Body), Layout(Body.getDataLayout()) {}

  void visit(Instruction &Inst);

private:
  SiteId site(const Instruction &Inst);
  uint64_t sizeOf(Type *Stored) const {
    return Layout.getTypeStoreSize(Stored);
  }
  void checkAlignment(Instruction &Inst, Value *Address, Value *Size,
                      Align Needed);
  bool isPrivate(Instruction &Inst, Value *Address, Value *Size, Align Needed);
  bool needsHook(Instruction &Inst, Value *Address, uint64_t Size,
                 Align Needed);
  void redirect(Instruction &Inst, unsigned Operand, Value *Data);
  void visitAtomic(Instruction &Inst, unsigned Operand, Type *Stored,
                   unsigned Use, AtomicOrdering Ordering);
  void visitLoad(LoadInst &Load);
  void visitStore(StoreInst &Store);
  void visitUpdate(AtomicRMWInst &Update);
  void visitBulk(MemIntrinsic &Bulk);
  void visitCall(CallInst &Call);

  Function &Body;
  const DataLayout &Layout;
  DenseMap<const DILocation *, SiteId> Sites;
  /// Where a store's value waits while the simulator looks at it.
  DenseMap<Type *, Value *> Spills;
};
} // namespace

SiteId Instrumenter::site(const Instruction &Inst) {
  auto [Entry, IsNew] = Sites.try_emplace(Inst.getDebugLoc().get());
  if (IsNew)
    Entry->second = addSite(describeLocation(Entry->first));
  return Entry->second;
}

void Instrumenter::checkAlignment(Instruction &Inst, Value *Address,
                                  Value *Size, Align Needed) {
  if (!options().Check || getKnownAlignment(Address, Layout) >= Needed)
    return;
  const auto *Bulk = dyn_cast<MemIntrinsic>(&Inst);
  const bool Writes =
      Bulk ? Bulk->getRawDest() == Address : isa<StoreInst>(Inst);
  Builder(&Inst).call(hooks::checkAlignment, Address, Size, Needed.value(),
                      Writes, site(Inst));
}

/// Whether no other thread can reach \p Address. If so, this also adds checks
/// of its alignment and of a local variable's bounds.
bool Instrumenter::isPrivate(Instruction &Inst, Value *Address, Value *Size,
                             Align Needed) {
  Value *Object = getUnderlyingObject(Address, /*MaxLookup=*/0);
  const auto *Parameter = dyn_cast<Argument>(Object);
  const auto *Local = dyn_cast<AllocaInst>(Object);
  if (!Local &&
      !(Parameter && (Parameter->hasByValAttr() || Body.hasExternalLinkage())))
    return false;
  checkAlignment(Inst, Address, Size, Needed);
  if (!Local)
    return true;
  const std::optional<TypeSize> Limit = Local->getAllocationSize(Layout);
  const std::optional<int64_t> Offset =
      Address->getPointerOffsetFrom(Object, Layout);
  const auto *Bytes = dyn_cast<ConstantInt>(Size);
  if (!options().Check || !Limit ||
      (Offset && Bytes && *Offset >= 0 &&
       *Offset + Bytes->getZExtValue() <= *Limit))
    return true;
  Builder B(&Inst);
  B.call(hooks::checkLocal,
         B.CreateSub(B.coerce(Address, B.getInt64Ty()),
                     B.coerce(Object, B.getInt64Ty())),
         Size, Limit->getFixedValue(), site(Inst));
  return true;
}

bool Instrumenter::needsHook(Instruction &Inst, Value *Address, uint64_t Size,
                             Align Needed) {
  return options().watchesAccesses() &&
         !isPrivate(Inst, Address, Builder(&Inst).getInt64(Size), Needed);
}

void Instrumenter::redirect(Instruction &Inst, unsigned Operand, Value *Data) {
  Inst.setOperand(Operand, Builder(&Inst).coerce(
                               Data, Inst.getOperand(Operand)->getType()));
}

void Instrumenter::visitAtomic(Instruction &Inst, unsigned Operand,
                               Type *Stored, unsigned Use,
                               AtomicOrdering Ordering) {
  Builder B(&Inst);
  // A thread can only be waiting for another if it looks at the result.
  if (!Inst.use_empty())
    B.call(hooks::poll);
  // Clang calls CUDA's relaxed atomics sequentially consistent.
  if (Ordering == AtomicOrdering::Release ||
      Ordering == AtomicOrdering::AcquireRelease)
    B.call(hooks::fence);
  Value *Address = Inst.getOperand(Operand);
  if (needsHook(Inst, Address, sizeOf(Stored),
                Align(PowerOf2Ceil(sizeOf(Stored)))))
    redirect(Inst, Operand,
             B.call(hooks::atomic, Address, sizeOf(Stored), Use, site(Inst)));
}

void Instrumenter::visitLoad(LoadInst &Load) {
  Value *Address = Load.getPointerOperand();
  const uint64_t Size = sizeOf(Load.getType());
  if (!Load.isSimple()) {
    visitAtomic(Load, 0, Load.getType(), hooks::AtomicReads,
                Load.getOrdering());
    Load.setAtomic(AtomicOrdering::NotAtomic);
    Load.setVolatile(true);
  } else if (!Load.hasMetadata(TrustedLoad) &&
             needsHook(Load, Address, Size, Load.getAlign())) {
    redirect(Load, 0,
             Builder(&Load).call(hooks::read, Address, Size,
                                 Load.getAlign().value(), site(Load)));
  }
}

void Instrumenter::visitStore(StoreInst &Store) {
  Type *Stored = Store.getValueOperand()->getType();
  if (!Store.isSimple()) {
    visitAtomic(Store, 1, Stored, hooks::AtomicWrites, Store.getOrdering());
    Store.setAtomic(AtomicOrdering::NotAtomic);
    Store.setVolatile(true);
    return;
  }
  if (!needsHook(Store, Store.getPointerOperand(), sizeOf(Stored),
                 Store.getAlign()))
    return;
  Value *&Spill = Spills[Stored];
  if (!Spill)
    Spill = Builder(&Body.getEntryBlock().front()).CreateAlloca(Stored);
  Builder B(&Store);
  B.CreateStore(Store.getValueOperand(), Spill);
  B.call(hooks::write, Store.getPointerOperand(), Spill, sizeOf(Stored),
         Store.getAlign().value(), site(Store));
  Store.eraseFromParent();
}

void Instrumenter::visitUpdate(AtomicRMWInst &Update) {
  if (!options().PlainAtomics || Update.getOperation() != AtomicRMWInst::FAdd) {
    visitAtomic(Update, 0, Update.getType(),
                hooks::AtomicReads | hooks::AtomicWrites, Update.getOrdering());
    lowerAtomicRMWInst(&Update);
    return;
  }
  Builder B(&Update);
  LoadInst *Old = B.CreateLoad(Update.getType(), Update.getPointerOperand());
  StoreInst *New = B.CreateStore(B.CreateFAdd(Old, Update.getValOperand()),
                                 Update.getPointerOperand());
  Update.replaceAllUsesWith(Old);
  Update.eraseFromParent();
  visitLoad(*Old);
  visitStore(*New);
}

void Instrumenter::visitBulk(MemIntrinsic &Bulk) {
  if (!options().watchesAccesses())
    return;
  Value *Size = Bulk.getLength();
  const Align ToAlignment = Bulk.getDestAlign().valueOrOne();
  const bool ToPrivate = isPrivate(Bulk, Bulk.getRawDest(), Size, ToAlignment);
  auto *Copy = dyn_cast<MemTransferInst>(&Bulk);
  const bool FromPrivate =
      !Copy || isPrivate(Bulk, Copy->getRawSource(), Size,
                         Copy->getSourceAlign().valueOrOne());
  if (ToPrivate && FromPrivate)
    return;
  Builder B(&Bulk);
  if (Copy)
    B.call(hooks::copy, Bulk.getRawDest(), Copy->getRawSource(), Size,
           ToAlignment.value(), Copy->getSourceAlign().valueOrOne().value(),
           site(Bulk));
  else
    B.call(hooks::fill, Bulk.getRawDest(), cast<MemSetInst>(Bulk).getValue(),
           Size, ToAlignment.value(), site(Bulk));
  Bulk.eraseFromParent();
}

void Instrumenter::visitCall(CallInst &Call) {
  if (Call.getCalledOperand()->getName() == SiteMarker) {
    Call.replaceAllUsesWith(Builder(&Call).getInt32(site(Call)));
    Call.eraseFromParent();
    return;
  }
  if (Call.getIntrinsicID() == Intrinsic::trap ||
      Call.getIntrinsicID() == Intrinsic::debugtrap) {
    Builder(&Call).call(hooks::trap, site(Call));
    Call.eraseFromParent();
    return;
  }
  // Passing a struct by value reads it.
  for (unsigned I = 0; I < Call.arg_size(); ++I) {
    if (!Call.isByValArgument(I))
      continue;
    Value *Address = Call.getArgOperand(I);
    const uint64_t Size = sizeOf(Call.getParamByValType(I));
    const Align Needed = Call.getParamAlign(I).valueOrOne();
    if (needsHook(Call, Address, Size, Needed))
      redirect(Call, I,
               Builder(&Call).call(hooks::read, Address, Size, Needed.value(),
                                   site(Call)));
  }
}

void Instrumenter::visit(Instruction &Inst) {
  if (auto *Load = dyn_cast<LoadInst>(&Inst)) {
    visitLoad(*Load);
  } else if (auto *Store = dyn_cast<StoreInst>(&Inst)) {
    visitStore(*Store);
  } else if (auto *Update = dyn_cast<AtomicRMWInst>(&Inst)) {
    visitUpdate(*Update);
  } else if (auto *Swap = dyn_cast<AtomicCmpXchgInst>(&Inst)) {
    visitAtomic(Inst, 0, Swap->getNewValOperand()->getType(),
                hooks::AtomicReads | hooks::AtomicWrites,
                Swap->getSuccessOrdering());
    lowerAtomicCmpXchgInst(Swap);
  } else if (isa<FenceInst>(Inst)) {
    Builder(&Inst).call(hooks::fence);
    Inst.eraseFromParent();
  } else if (auto *Bulk = dyn_cast<MemIntrinsic>(&Inst)) {
    visitBulk(*Bulk);
  } else if (auto *Call = dyn_cast<CallInst>(&Inst)) {
    visitCall(*Call);
  }
}

void instrument(Module &Code) {
  for (Function &Body : Code) {
    Instrumenter Visitor(Body);
    for (Instruction *Inst : to_vector(make_pointer_range(instructions(Body))))
      Visitor.visit(*Inst);
  }
}

} // namespace cuclad::sim
