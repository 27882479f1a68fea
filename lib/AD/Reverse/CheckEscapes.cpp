//===- CheckEscapes.cpp - Data that leaves where activity cannot follow ---===//
//
// Activity follows reals, and pointers to them. What goes on as an integer
// address, as text or behind a handle would come back as a constant.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Plan.h"
#include "Analysis/Channels.h"
#include "Analysis/Effects.h"
#include "IR/Errors.h"
#include "IR/Runtime.h"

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

static void handleOf(Plan &P, Op &O) {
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
    P.refuse(O.Where, ErrorId::OpaqueHandle,
             "cannot follow the data that '" + Target.Name +
                 "' keeps behind a handle, such as a texture",
             "use the buffer through its pointer, or give the function "
             "that uses the handle a rule");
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

/// Whether \p Target asks the C++ library what is being thrown or handled.
static bool asksForException(Callee &Target, llvm::DenseSet<Callee *> &Seen) {
  if (Target.IsSink || !Seen.insert(&Target).second)
    return false;
  if (Function *Body = Target.body())
    return anyOp(*Body->Body, [&](Op &O) {
      return O.is(Opcode::Call) && asksForException(*O.Target, Seen);
    });
  return Target.IsSystem &&
         llvm::is_contained(
             {"current_exception", "uncaught_exception", "uncaught_exceptions"},
             Target.Name);
}

/// The library knows nothing of an exception that has been put aside.
static void exceptionState(Plan &P) {
  if (!anyOp(*P.F.Body, [](Op &O) { return O.is(RuntimeCall::TakeThrown); }))
    return;
  llvm::DenseSet<Callee *> Seen;
  for (Op *Call : collect(*P.F.Body, Opcode::Call))
    if (asksForException(*Call->Target, Seen))
      return P.refuse(Call->Where, ErrorId::UnsupportedCpp,
                      "cannot differentiate a 'try' block beside code that "
                      "asks for the current or the uncaught exceptions",
                      "catch the exception by its type, and set a flag");
}

void cuclad::checkEscapes(Plan &P) {
  exceptionState(P);
  walk(*P.F.Body, [&](Op &O) {
    if (O.is(Opcode::Call))
      handleOf(P, O);
    else if (O.is(Opcode::Cast) && O.result()->Ty->isInt() &&
             O.operand(0)->Ty->isPointer())
      addressOf(P, O);
  });
  roundTrips(P);
}
