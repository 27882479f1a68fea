//===- CallChoice.cpp - Which calls the gradient must see into ------------===//

#include "Analysis/CallChoice.h"

#include "Analysis/Aliasing.h"
#include "Analysis/Caches.h"

using namespace cuclad;

CallChoice::CallChoice(Function &F, const PointsTo &Pointers,
                       const Activity &Active, Side Where)
    : Pointers(Pointers), Active(Active) {
  if (Where != Side::Host)
    return;
  Checked = Aliasing(F, Pointers, Active).clashingCalls();
  for (Op *Test : findCacheTests(F, Pointers, Active))
    Checked.insert(Test);
}

bool CallChoice::leadsToActive(const ObjectSet &Objects) const {
  return !Active.active(Pointers.closure(Objects)).empty();
}

/// Such a pointer's shadow has to go the same way.
bool CallChoice::movesActivePointers(Op &Call) const {
  ObjectSet Moved;
  bool Hides = false;
  for (Value *V : Call.Results)
    Moved |= Pointers.of(V);
  Pointers.forEachStore(
      Call, [&](const ObjectSet &Holders, Slot In, const ObjectSet &) {
        if (In == Slot::Others)
          Hides |= Active.hidesActivePointers(Holders);
        else
          Moved |= Holders;
      });
  return Hides || leadsToActive(Moved);
}

/// It may be the comparison in a maximum, whose ties are shared.
bool CallChoice::comparesVaried(Op &Call) const {
  return Call.Results.size() == 1 && Call.result()->Ty->isBool() &&
         Call.Effects <= Effect::Reads && !Call.Target->Recurses &&
         Active.hasVariedInput(Call);
}

/// A free can wait for the reverse sweep, which then needs no copy. An address
/// that leaves as an integer has to be followed.
bool CallChoice::releasesActive(Op &Call) const {
  return llvm::any_of(Pointers.footprint(Call).Places, [&](const auto &Each) {
    const auto &[Where, Used] = Each;
    // A short string points into its owner, whose reals are not freed with it.
    bool MayBeReals = Where.Via ? Where.Via != Slot::Others
                                : Where.Root == Place::Operand &&
                                      mayReachReals(Call.operand(Where.Index));
    return (Used.Frees && MayBeReals &&
            leadsToActive(Pointers.objectsAt(Call, Where))) ||
           (Used.IsExposed &&
            !Active.varied(Pointers.objectsAt(Call, Where)).empty());
  });
}

/// A local object that stays in memory has its buffers taken for one, constants
/// included.
bool CallChoice::pinsActiveHolder(Op &Call) const {
  return !Call.Target->Recurses && llvm::any_of(Call.operands(), [&](Value *V) {
    return V->Ty->isPointer() && baseOf(V)->from(Opcode::Var) &&
           (!V->Ty->PointsToConst || Call.Effects <= Effect::Reads) &&
           V->Ty->Element->holdsPointers() && mayReachReals(V) &&
           leadsToActive(Pointers.of(V));
  });
}

bool CallChoice::matters(Op &Call) const {
  // It stays to be refused, as its insides would not show what it is.
  if (Call.Target->IsLookup && Checked.contains(&Call))
    return false;
  if (Active.hasAdjoint(Call) || movesActivePointers(Call))
    return true;
  // The other reasons are not worth an error in what cannot be lowered.
  const Footprint *Body = Call.Target->Touches;
  return Body && !Body->IsPartial &&
         (Checked.contains(&Call) || comparesVaried(Call) ||
          releasesActive(Call) || pinsActiveHolder(Call));
}
