//===- CheckPacking.cpp - Reals in memory whose type holds none -----------===//
//
// A call or a launch is judged by its operands' types. One may still put reals
// into a string or a buffer of integers, and another take them out as
// constants. The second is refused, as a key or a text that stays one is fine.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Plan.h"
#include "IR/Errors.h"

using namespace cuclad;

bool cuclad::isJudgedByTypes(const Op &O) {
  return O.is(Opcode::Call, Opcode::Launch) && !O.Target->IsSink &&
         !O.Target->IsNonDifferentiable && !O.Target->Custom;
}

/// What \p O reaches through operands that lead to no reals.
static ObjectSet othersOf(const Plan &P, const Op &O, bool WrittenOnly) {
  ObjectSet Found;
  for (Value *V : O.operands())
    if (V->Ty->isPointer() && !(WrittenOnly && V->Ty->PointsToConst) &&
        !mayReachReals(V) && !(O.is(Opcode::Launch) && V->Ty->Element->isRaw()))
      Found |= P.Pointers.closure(P.Pointers.of(V));
  return Found;
}

/// Where \p O may put varied reals, or what is in \p Packed, out of sight.
static ObjectSet packedBy(const Plan &P, Op &O, const ObjectSet &Packed) {
  if (O.is(Opcode::Copy)) {
    Value *From = O.operand(O.SourceIndex);
    bool Packs = !mayReachReals(O.operand(0)) && P.leadsToVaried(From, &O);
    return Packs || P.Pointers.of(From).intersects(Packed)
               ? P.Pointers.of(O.operand(0))
               : ObjectSet();
  }
  if (!isJudgedByTypes(O) || O.Effects < Effect::Writes)
    return {};
  // What a library does with them is not summarised.
  bool MayPack =
      O.is(Opcode::Call) || O.Target->Channels & (ThroughBits | FromBits);
  return (MayPack && P.isGivenVariedReal(O)) ||
                 othersOf(P, O, false).intersects(Packed)
             ? othersOf(P, O, true)
             : ObjectSet();
}

/// Whether \p Address was derived from a pointer to what holds no reals.
static bool isView(Value *Address) {
  Op *Step = Address->producer();
  return !Address->Ty->Element->holdsReals() ||
         (Step && Step->isAddressStep() && isView(Step->operand(0)));
}

/// The objects whose bytes \p O may turn into reals that matter, and that get
/// no adjoint from it.
static ObjectSet unpackedBy(const Plan &P, Op &O) {
  auto IsUsefulAsBytes = [&](Value *V) {
    return V->Ty->isPointer() && V->Ty->Element->isRaw() &&
           !V->Ty->PointsToConst && mayReachReals(V) &&
           !P.Active.useful(P.Pointers.of(V), &O).empty();
  };
  if (isJudgedByTypes(O) && O.Target->Channels & FromBits &&
      P.Active.hasUsefulOutput(O))
    return othersOf(P, O, false);
  if (isJudgedByTypes(O) && P.Active.hasUsefulOutput(O)) {
    ObjectSet Viewed;
    for (Value *V : O.operands())
      if (const Type *Was = tracedElementType(stripPointerCasts(V));
          Was && !Was->reachesReals() && V->Ty->Element->holdsReals())
        Viewed |= P.Pointers.of(V);
    if (!Viewed.empty())
      return Viewed;
  }
  if (P.Work.contains(&O))
    return {};
  if (O.is(Opcode::Call) && isJudgedByTypes(O) &&
      llvm::any_of(O.operands(), IsUsefulAsBytes))
    return P.Pointers.touchedBy(O, false, false);
  if (O.is(Opcode::Copy) && IsUsefulAsBytes(O.operand(0))) {
    const Type *From = tracedElementType(O.operand(O.SourceIndex));
    return From && From->holdsReals() ? ObjectSet()
                                      : P.Pointers.of(O.operand(O.SourceIndex));
  }
  if (!O.is(Opcode::Load, Opcode::Bitcast) || !O.result()->Ty->isReal() ||
      !P.Active.isUseful(O.result()))
    return {};
  if (Op *Load = O.operand(0)->from(Opcode::Load);
      Load && O.is(Opcode::Bitcast))
    return P.Pointers.of(Load->operand(0));
  return O.is(Opcode::Load) && isView(O.operand(0))
             ? P.Pointers.of(O.operand(0))
             : ObjectSet();
}

void cuclad::checkPacking(Plan &P) {
  SmallVector<Op *> Movers = collect(*P.F.Body, [](Op &O) {
    return O.is(Opcode::Call, Opcode::Launch, Opcode::Copy);
  });
  ObjectSet Packed;
  for (bool Grew = true; std::exchange(Grew, false);)
    for (Op *O : Movers)
      Grew |= Packed |= packedBy(P, *O, Packed);
  if (Packed.empty())
    return;
  Op *First = *llvm::find_if(
      Movers, [&](Op *O) { return !packedBy(P, *O, {}).empty(); });
  walk(*P.F.Body, [&](Op &O) {
    if (unpackedBy(P, O).intersects(Packed) && mayFollow(O, *First))
      P.refuse(O.Where, ErrorId::PackedBytes,
               "cannot follow differentiated numbers that were packed into "
               "bytes or integers",
               "store them as 'float' or 'double', not as bytes; mark what "
               "makes a hash "
               "or a key CLAD_NONDIFFERENTIABLE");
  });
}
