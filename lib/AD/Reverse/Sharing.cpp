//===- Sharing.cpp - Who else may touch an adjoint ------------------------===//

#include "AD/Reverse/Buffers.h"
#include "Analysis/Induction.h"
#include "Analysis/Sources.h"

#include "llvm/Support/MathExtras.h"

using namespace cuclad;

/// Whether the address of \p Load is computed from what another buffer holds.
static bool isGather(Op &Load) {
  llvm::SetVector<Value *> Sources;
  Sources.insert(Load.operand(0));
  for (size_t I = 0; I < Sources.size(); ++I) {
    if (Op *Read = Sources[I]->from(Opcode::Load);
        Read && !baseOf(Read->operand(0))->Def)
      return true;
    if (Op *O = Sources[I]->producer())
      Sources.set_union(O->operands());
  }
  return false;
}

/// Whether the address of \p Load follows from nothing that tells blocks apart.
static bool ignoresBlock(Op &Load) {
  return llvm::none_of(sourcesOf(Load.operand(0)), [](Value *V) {
    Op *O = V->Def;
    return O && (O->Effects != Effect::Pure || O->is(Opcode::Call) ||
                 (O->is(Opcode::Builtin) && O->Coordinate >= BlockIdx &&
                  O->Coordinate < BlockDim));
  });
}

/// A table pays if it is small, and a block adds to each entry several times.
static bool planTable(Plan &P, BufferUses &Uses, const Buffer &Own, Op &Load) {
  constexpr int64_t MaxTableBytes = 8 << 10;
  // A gather may be from a few words, and it costs little to find out.
  constexpr int64_t EntriesForLoop = 256, EntriesForOnce = 64;
  constexpr size_t MaxReadsForOnce = 4;
  if (isGather(Load) && isInLoop(Load))
    P.TableSizes[&Load] = EntriesForLoop;
  else if (isGather(Load) && Own.Accesses.size() <= MaxReadsForOnce &&
           mayAgreeInGroups(Load.operand(0)))
    P.TableSizes[&Load] = EntriesForOnce;
  Op *Element = Load.operand(0)->from(Opcode::Offset);
  if (!Element || Element->operand(0)->Def)
    return false;
  int64_t Room =
      MaxTableBytes / int64_t(P.Ctx.widened(Load.result()->Ty)->Size);
  int64_t Entries = limitOf(Element->operand(1)).value_or(Room + 1);
  if (Entries > Room && !Uses.Owners.isAlikeInAllBlocks(Load) &&
      !(isInLoop(Load) && ignoresBlock(Load)))
    return false;
  // What this question assumes, nothing depends on.
  if (Ownership(Uses.Owners).areExclusive(&Load, /*InBlock=*/true))
    return false;
  P.TableSizes[&Load] = std::min(Entries, Room);
  return true;
}

static Sharing sharingOf(Plan &P, BufferUses &Uses, Op &O) {
  const ObjectSet &Targets = P.Pointers.of(O.operand(0));
  auto IsLocal = [](const Object &Each) {
    return Each.TheKind == Object::Local;
  };
  if (!P.Pointers.any(Targets, std::not_fn(IsLocal)))
    return Sharing::Nobody;
  if (!P.Request.isKernel() || P.Pointers.any(Targets, IsLocal))
    return Sharing::Unknown;
  const Buffer &Own = Uses.Buffers[Targets.find_first()];
  if (O.is(Opcode::Load) ? Own.AllOwned : Own.StoresOwned)
    return Sharing::Nobody;
  Uniformity::Level Level = Uses.Uniform.of(O.operand(0));
  if (!O.is(Opcode::Load))
    return Sharing::Anyone;
  // Nobody waits for the adjoint of a buffer that is only read.
  bool CanWait = P.Request.IsFast && !Own.IsMuddled && Own.Stores.empty() &&
                 !Own.HasAtomics;
  if (Level == Uniformity::Thread)
    return CanWait && P.Request.Allowed.Tables && planTable(P, Uses, Own, O)
               ? Sharing::Table
               : Sharing::Anyone;
  if (!P.Request.Allowed.Reductions)
    return Sharing::Anyone;
  return Level == Uniformity::Grid && CanWait &&
                 P.StaticSharedBytes < MaxStaticShared
             ? Sharing::Grid
             : Sharing::Warp;
}

void cuclad::planSharing(Plan &P, BufferUses &Uses) {
  for (const Object &Each : P.Pointers.Objects)
    if (Each.isShared())
      P.StaticSharedBytes += llvm::alignTo(Each.Sym->Ty->Size, 16);
  for (Op *O : P.Work)
    if (isPrimalAccess(*O))
      P.Sharings[O] = sharingOf(P, Uses, *O);
}
