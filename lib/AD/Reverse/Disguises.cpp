//===- Disguises.cpp - Numbers that travel as something else --------------===//
//
// Activity follows reals, and pointers to them. One that goes on as bits, as
// text or behind a handle would come back as a constant, so that is refused.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Plan.h"
#include "Analysis/Channels.h"
#include "Analysis/Effects.h"
#include "IR/Errors.h"

using namespace cuclad;

/// Follows an address that was turned into an integer. A kernel that is given
/// it gets neither an adjoint nor a snapshot.
static void addressOf(Plan &P, Op &Cast) {
  bool IsVaried = P.leadsToVaried(Cast.operand(0));
  bool IsShort = P.Pointers.any(P.Pointers.of(Cast.operand(0)),
                                [](const Object &O) { return O.isShared(); });
  auto Matters = [&](Op &Launch) {
    return IsVaried ||
           (P.Work.contains(&Launch) &&
            Effects(P.F, P.Pointers, /*Disjoint=*/true)
                .mayBeOverwritten(
                    {&Launch, P.Pointers.of(Cast.operand(0)), nullptr}));
  };
  llvm::SetVector<Value *> Tainted;
  Tainted.insert(Cast.result());
  for (size_t I = 0; I < Tainted.size(); ++I)
    for (Op *User : Tainted[I]->Users) {
      if (User->is(Opcode::Launch) && Matters(*User))
        return P.refuse(
            Cast.Where, ErrorId::UnknownPointer,
            "cannot follow a pointer that reaches a kernel as an integer",
            "pass it as a pointer");
      if (User->is(Opcode::Call) && !User->Target->IsSink &&
          !User->Target->IsNonDifferentiable && IsVaried &&
          (User->Target->IsAssembly || P.Active.hasUsefulOutput(*User)))
        return P.refuse(User->Where, ErrorId::UnknownPointer,
                        "cannot follow a pointer that reaches '" +
                            User->Target->Name + "' as an integer",
                        "pass it as a pointer");
      // Memory that holds it counts as it.
      if (User->is(Opcode::Store) && User->operand(1) == Tainted[I])
        Tainted.insert(baseOf(User->operand(0)));
      if (User->isAddressStep() && User->operand(0) == Tainted[I])
        Tainted.insert(User->result());
      // A test of alignment keeps only a few bits.
      bool Shrinks = User->is(Opcode::Rem) ||
                     (User->is(Opcode::And) && User->operand(1)->Int > 0);
      Op *Carrier = User->is(Opcode::Yield) ? User->parentOp() : User;
      if (Carrier && !Shrinks)
        for (Value *V :
             llvm::concat<Value *const>(Carrier->Results, Carrier->Args))
          if (V->Ty->isInt() && V->Ty->Size >= (IsShort ? 4 : 8))
            Tainted.insert(V);
    }
}

static void refuseBits(Plan &P, const Op &O) {
  P.refuse(O.Where, ErrorId::ReinterpretedBits,
           "cannot differentiate through the bits of a number",
           "compute with the number itself, or put the bit trick in a function "
           "and define 'clad::custom_derivatives::<function>_pullback'; mark a "
           "hash or a key CLAD_NONDIFFERENTIABLE");
}

/// Follows the bits of a varied real to where they could become one again. What
/// a call makes of one may be put away, unless it is known to be bits.
static void bitsOf(Plan &P, Op &Source, bool AreBits) {
  llvm::SetVector<Value *> Tainted;
  Tainted.insert(Source.result());
  for (size_t I = 0; I < Tainted.size(); ++I)
    for (Op *User : Tainted[I]->Users) {
      bool Returns = User->is(Opcode::Bitcast) && User->result()->Ty->isReal();
      bool Leaves = User->is(Opcode::Store, Opcode::Atomic, Opcode::Launch) ||
                    (User->is(Opcode::Call) && !User->Target->IsSink);
      if (Returns || (Leaves && AreBits))
        return refuseBits(P, Source);
      Op *Carrier = User->is(Opcode::Yield) ? User->parentOp() : User;
      if (Carrier && Carrier->is(Opcode::Recurse))
        Carrier = Carrier->Reenters;
      if (!Carrier)
        continue;
      for (Value *V :
           llvm::concat<Value *const>(Carrier->Results, Carrier->Args))
        if (V->Ty->isInt() || V->Ty->TheKind == Type::Handle)
          Tainted.insert(V);
    }
}

/// Whether the pointer that \p View was cast from has an adjoint under its own
/// type too, unlike a workspace that was merely declared so.
static bool isUsedAsItIs(Plan &P, Value *View) {
  return llvm::any_of(stripPointerCasts(View)->Users, [&](Op *User) {
    Value *Same = User->is(Opcode::Cast) ? User->result() : nullptr;
    if (!Same || !Same->Ty->isPointer())
      return P.Work.contains(User);
    return Same->Ty->Element == User->operand(0)->Ty->Element &&
           llvm::any_of(Same->Users, [&](Op *O) { return P.Work.contains(O); });
  });
}

/// Whether \p O, which is judged by its operands' types, may move what \p View
/// leads to without its derivative.
static bool movesAsOthers(Plan &P, Op &O, const Type *From, Value *View) {
  // A call with an adjoint has been refused already.
  return isJudgedByTypes(O) && !(O.is(Opcode::Call) && P.Work.contains(&O)) &&
         !View->Ty->Element->isRaw() &&
         (!mayReachReals(View) ||
          (soleReal(From) && soleReal(View->Ty->Element) &&
           soleReal(From) != soleReal(View->Ty->Element) &&
           (View->Ty->Element->isRecord() || isUsedAsItIs(P, View)))) &&
         !P.Pointers.touchedBy(O, true, false).empty();
}

/// Follows a pointer to reals that was turned into another kind of pointer.
static void reinterpretation(Plan &P, Op &Cast) {
  const Type *From = tracedElementType(Cast.operand(0));
  const Type *To = Cast.result()->Ty->Element;
  if (To == Cast.operand(0)->Ty->Element)
    return;
  if (!From || !From->holdsReals() || !P.leadsToVaried(Cast.operand(0)) ||
      (Cast.is(Opcode::Member) && !From->IsUnion))
    return;
  // Kernels carve dynamic shared memory into arrays of several types.
  bool IsCarved =
      P.Pointers.any(P.Pointers.of(Cast.result()), [](const Object &O) {
        return O.isShared() && O.Sym->Where == Space::DynamicShared;
      });
  auto Holds = [&](const Type *Scalar) {
    // An iterator takes a `T *` for a `const T *`.
    if (Scalar->isPointer() && !Cast.is(Opcode::Member))
      return From->holdsPointers();
    bool IsKept = !Cast.is(Opcode::Member) || Scalar->isReal();
    return IsKept &&
           From->contains([&](const Type &T) { return &T == Scalar; }) &&
           (Scalar->isReal() || To->innermost()->isRecord());
  };
  auto IsDowncast = [&](Value *V) {
    return From->isRecord() && V->Ty->Element != From &&
           V->Ty->Element->contains([&](const Type &T) { return &T == From; });
  };
  llvm::SetVector<Value *> Derived;
  Derived.insert(Cast.result());
  for (size_t I = 0; I < Derived.size(); ++I)
    for (Op *User : Derived[I]->Users) {
      if (IsDowncast(Derived[I]))
        break;
      bool Accesses = User->is(Opcode::Load, Opcode::Store, Opcode::Update,
                               Opcode::Atomic) &&
                      User->operand(0) == Derived[I] &&
                      !Holds(Derived[I]->Ty->Element);
      if ((Accesses || movesAsOthers(P, *User, From, Derived[I])) &&
          (!IsCarved || User->Combines == Combiner::CompareAndSwap) &&
          P.leadsToVaried(Derived[I], User))
        return P.refuse(
            User->Where, ErrorId::ReinterpretedBits,
            "cannot differentiate an access to '" + From->describe() +
                "' as '" + Derived[I]->Ty->Element->describe() + "'",
            "access the values as their own type, or copy them with 'memcpy'; "
            "carve arrays of several types from bytes");
      if (User->isAddressStep() || User->is(Opcode::Select))
        Derived.insert(User->result());
      Op *Carrier = User->is(Opcode::Yield) ? User->parentOp() : User;
      if (Carrier && !Carrier->Regions.empty())
        for (Value *V :
             llvm::concat<Value *const>(Carrier->Results, Carrier->Args))
          if (V->Ty == Derived[I]->Ty)
            Derived.insert(V);
    }
}

static void call(Plan &P, Op &O) {
  Callee &Target = *O.Target;
  // One with an adjoint has a rule, or has been refused.
  if (Target.IsSink || Target.IsNonDifferentiable || Target.Custom ||
      P.Work.contains(&O))
    return;
  // A handle outlasts the call, so what its memory holds later counts too.
  if (Target.Channels & ThroughHandles &&
      llvm::any_of(O.operands(), [&](Value *V) {
        return V->Ty->isReal()
                   ? P.Active.isVaried(V)
                   : mayReachReals(V) &&
                         !P.Active.varied(P.Pointers.closure(P.Pointers.of(V)))
                              .empty();
      }))
    return P.refuse(O.Where, ErrorId::OpaqueHandle,
                    "cannot follow the data that '" + Target.Name +
                        "' keeps behind a handle, such as a texture",
                    "use the buffer through its pointer, or give the function "
                    "that uses the handle a rule");
  if (!P.isGivenVariedReal(O))
    return;
  bool AreBits = Target.Channels & ThroughBits;
  if (!O.Results.empty() && O.result()->Ty->isInt())
    bitsOf(P, O, AreBits);
  if (AreBits && O.Effects >= Effect::Writes &&
      llvm::any_of(O.operands(), [](Value *V) {
        return V->Ty->isPointer() && !V->Ty->PointsToConst &&
               V->Ty->Element->contains(
                   [](const Type &T) { return T.isInt(); });
      }))
    refuseBits(P, O);
}

/// Whether \p Later may get numbers that \p Earlier put away.
static bool takesBack(const Op &Later, const Op &Earlier) {
  if (channelsOf(Earlier) & WritesOut && channelsOf(Later) & ReadsBack)
    return true;
  return llvm::any_of(Earlier.Target->GivesTo, [&](StringRef Library) {
    return Later.Target->GetsFrom.contains(Library);
  });
}

static void roundTrips(Plan &P) {
  // A call with an adjoint has been refused, if it has no rule.
  SmallVector<Op *> Calls = collect(*P.F.Body, [&](Op &O) {
    return O.is(Opcode::Call) && !O.Target->IsNonDifferentiable &&
           !O.Target->Custom && !P.Work.contains(&O);
  });
  SmallVector<Op *> Writers;
  for (Op *O : Calls)
    if ((channelsOf(*O) & WritesOut ||
         (!O->Target->IsSink && !O->Target->GivesTo.empty())) &&
        P.Active.hasVariedInput(*O))
      Writers.push_back(O);
  for (Op *O : Calls) {
    auto Writer = llvm::find_if(Writers, [&](Op *Earlier) {
      return takesBack(*O, *Earlier) && mayFollow(*O, *Earlier);
    });
    if (Writer != Writers.end() && P.Active.hasUsefulOutput(*O))
      P.refuse(O->Where, ErrorId::ReadBack,
               "cannot tell whether '" + O->Target->Name +
                   "' reads back the differentiated numbers that were written "
                   "out at " +
                   P.Reports.describe((*Writer)->Where),
               "keep them in memory; or, if it reads other data, call it from "
               "a function marked CLAD_NONDIFFERENTIABLE");
  }
}

static void access(Plan &P, Op &O) {
  const Type *As = O.operand(0)->Ty->Element;
  const ObjectSet &Objects = P.Pointers.of(O.operand(0));
  for (unsigned I : P.Request.GivenReals)
    if (!As->isReal() && Objects == P.Pointers.of(P.F.Params[I]))
      return P.refuse(
          O.Where, ErrorId::ReinterpretedBits,
          "cannot differentiate an access to floating-point data as '" +
              As->describe() + "'",
          "access the values as their own type");
}

void cuclad::checkDisguises(Plan &P) {
  walk(*P.F.Body, [&](Op &O) {
    switch (O.Code) {
    case Opcode::Load:
    case Opcode::Store:
      return access(P, O);
    case Opcode::Call:
      return call(P, O);
    case Opcode::Bitcast:
      if (O.operand(0)->Ty->isReal() && P.Active.isVaried(O.operand(0)))
        bitsOf(P, O, true);
      return;
    case Opcode::Cast:
      if (O.operand(0)->Ty->isPointer() && O.result()->Ty->isPointer())
        reinterpretation(P, O);
      else if (O.result()->Ty->isInt() && O.operand(0)->Ty->isPointer())
        addressOf(P, O);
      return;
    case Opcode::Member:
      return reinterpretation(P, O);
    default:
      return;
    }
  });
  roundTrips(P);
}
