//===- Footprint.cpp - What a call does to its caller's memory ------------===//

#include "Analysis/Footprint.h"

#include "IR/Rule.h"

using namespace cuclad;

void Footprint::store(const Place &Holder, Slot In, const Place &Target) {
  Places[Target];
  if (auto &Stored = Places[Holder].Stored;
      !llvm::is_contained(Stored, std::pair(In, Target)))
    Stored.emplace_back(In, Target);
}

void Footprint::addGlobals(const Footprint &Other,
                           llvm::function_ref<bool(const Symbol *)> Wanted) {
  auto Counts = [&](const Place &P) { return P.Sym && Wanted(P.Sym); };
  for (const auto &[Where, Used] : Other.Places) {
    if (!Counts(Where))
      continue;
    Places[Where].add(Used);
    for (const auto &[In, Target] : Used.Stored)
      store(Where, In, Counts(Target) ? Target : Place{Place::New});
  }
  Launches |= Other.Launches;
}

size_t Footprint::weight() const {
  size_t Sum = Places.size() + IsPartial + HasGaps + Launches + CallsByPointer +
               HasHook + StoresArguments;
  for (const auto &[Where, Used] : Places)
    Sum += Used.Read + Used.Written + Used.Frees + Used.IsExposed +
           Used.IsReturned + Used.Stored.size();
  return Sum;
}

/// A standard vector passes its constness on to its elements.
static bool isConstVector(const Type *Pointer) {
  const Type &Class = *Pointer->Element;
  return Pointer->PointsToConst && Class.HasDestructor &&
         !Class.contains([](const Type &T) {
           return T.isPointer() &&
                  (T.Element->holdsPointers() || T.Element->hasMutable());
         }) &&
         StringRef(Class.describe()).starts_with("std::vector<");
}

/// Whether \p Ty has pointers that are declared to lead to reals.
static bool hasTypedPointers(const Type *Ty) {
  return Ty->contains([](const Type &T) {
    return T.isPointer() &&
           (T.Element->holdsReals() || T.Element->HasRealHeirs);
  });
}

/// The worst that the type of operand \p I allows.
static void assumeAccesses(const Op &O, unsigned I, Effect Effects,
                           Footprint &Into) {
  Value *V = O.operand(I);
  const Type *Whole = stripBases(V)->Ty->Element;
  const Type *Traced = tracedElementType(V);
  // A kernel may take `char *` for pitched memory.
  bool HasReals =
      mayReachReals(V) || (O.is(Opcode::Launch) && V->Ty->Element->isRaw());
  auto Add = [&](std::optional<Slot> Via, unsigned As, bool IsConst) {
    Into.Places[{Place::Operand, I, nullptr, Via}].add(
        {Effects >= Effect::Reads ? As : 0,
         Effects >= Effect::Writes && !IsConst ? As : 0});
  };
  Add(std::nullopt,
      (HasReals ? AsReals : 0U) | (Traced ? contentsAt(V) : AsBytes) | AsOthers,
      V->Ty->PointsToConst && !Whole->hasMutable());
  if (!Whole->holdsPointers() && !Whole->HasRealHeirs &&
      !(Whole->isVoid() && (!Traced || Traced->holdsPointers())))
    return;
  Add(Slot::Others, AsOthers, isConstVector(V->Ty));
  if (HasReals)
    Add(Slot::Reals, AsReals | AsOthers, isConstVector(V->Ty));
}

/// Unseen code may return, or store, any pointer that it can reach, or a new
/// one.
static void assumePointers(const Op &O, unsigned From, Effect Effects,
                           Footprint &Into) {
  SmallVector<Place> Reached = {{Place::New}};
  for (const auto &[Where, Used] : Into.Places)
    Reached.push_back(Where);
  if (!O.Results.empty() && O.result()->Ty->isPointer()) {
    for (const Place &Each : Reached)
      Into.Places[Each].IsReturned = true;
    Into.store({Place::New}, Slot::Untyped, {Place::New});
    if (O.result()->Ty->Element->reachesReals())
      Into.Places[{Place::New}].Written |= AsReals;
  }
  for (unsigned I = From; I < O.operands().size(); ++I) {
    Value *V = O.operand(I);
    if (Effects < Effect::Writes || !V->Ty->isPointer() ||
        V->Ty->PointsToConst || !V->Ty->Element->holdsPointers() ||
        (O.Target && keepsPointers(O, I)))
      continue;
    // A container of integers or a string does not keep the reals beside it.
    Place Holder{Place::Operand, I};
    Into.store(Holder, Slot::Others, {Place::New});
    if (!mayReachReals(V))
      continue;
    Slot In = hasTypedPointers(V->Ty->Element) ? Slot::Reals : Slot::Untyped;
    for (const Place &Each : Reached)
      Into.store(Holder, In, Each);
    if (In == Slot::Reals)
      Into.Places[{Place::New}].Written |= AsReals;
  }
}

/// The caller knows what is behind an untyped argument.
static void applyTypes(const Op &O, Footprint &Into) {
  for (auto &[Where, Used] : Into.Places) {
    Value *V = Where.Root == Place::Operand ? O.operand(Where.Index) : nullptr;
    bool AreReals = Where.Via   ? Where.Via == Slot::Reals
                    : Where.Sym ? Where.Sym->Ty->holdsReals()
                                : V && mayReachReals(V);
    bool IsTyped = V && !Where.Via && tracedElementType(V);
    for (unsigned *As : {&Used.Read, &Used.Written})
      if (*As & AsBytes)
        *As = (IsTyped ? (*As & ~AsBytes) | contentsAt(V) : *As) |
              (AreReals ? AsReals : 0U);
    if (V && !Where.Via && V->Ty->Element->isPointer() &&
        hasTypedPointers(stripPointerCasts(V)->Ty->Element))
      for (auto &Each : Used.Stored)
        if (Each.first == Slot::Untyped)
          Each.first = Slot::Reals;
  }
}

Footprint cuclad::footprintOf(const Op &O) {
  const Callee *Target = O.is(Opcode::Call) ? O.Target : nullptr;
  const Footprint *Derived = Target ? Target->Touches : nullptr;
  Footprint Found;
  // The first operand that only types describe.
  unsigned From = 0;
  if (Derived && Target->Custom) {
    // A pullback may use whatever the signature offers.
    Found.addGlobals(*Derived, [](const Symbol *) { return true; });
  } else if (Derived) {
    Found = *Derived;
    Found.HasHook &= !Target->IsNonDifferentiable;
    From = Found.HasGaps ? 0 : Target->Parameters.size();
  }

  Effect Effects = Target ? std::min(O.Effects, Target->Effects) : O.Effects;
  for (unsigned I = From; I < O.operands().size(); ++I)
    if (O.operand(I)->Ty->isPointer())
      assumeAccesses(O, I, Effects, Found);
  if (Target ? !Target->IsSink && (!Derived || Target->Custom ||
                                   Found.HasGaps || From < O.operands().size())
             : O.is(Opcode::Unsupported))
    assumePointers(O, From, Effects, Found);
  applyTypes(O, Found);
  Found.CallsByPointer |= Target && !Derived && Target->CallsUnknown &&
                          (Target->IsIndirect || O.Target->dispatcher());

  if (const Rule *Given = Target ? Target->Custom : nullptr)
    Found.HasHook = (!Given->Pullback.empty() || Given->PullbackFault) &&
                    !Given->IsImported && O.Results.empty() &&
                    llvm::none_of(Found.Places, [](const auto &Each) {
                      return !Each.first.Sym && Each.second.Written & AsReals;
                    });
  return Found;
}
