//===- ReverseForwards.cpp - Rules that run in the forward sweep ----------===//
//
//   p = f(a)   =>   {p, _d_p} = f_reverse_forw(a, _d_a, state)
//
// What the rule gives besides the value becomes further results of the call, so
// that the reverse sweep recalls it like any other value.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Sweeps.h"
#include "AD/Rules/Arguments.h"
#include "IR/Rule.h"

using namespace cuclad;

void cuclad::planReverseForward(Plan &P, Op &Call,
                                llvm::function_ref<Value *(Value *)> ShadowOf) {
  const Callee &Target = *Call.Target;
  const Rule &Given = *Target.Custom;
  Plan::ReverseForward Made;
  Builder B(P.Ctx, Call);
  for (unsigned I = countResults(Target); I < Call.operands().size(); ++I) {
    Value *V = Call.operand(I);
    Value *&Adjoint = Made.Adjoints.emplace_back(V);
    if (V->Ty->isPointer())
      Adjoint = B.cast(ShadowOf(V), V->Ty);
    else if (Given.ReverseForward)
      Adjoint = P.Ctx.constant(V->Ty, 0);
    // The rule may write to an adjoint, which must not reach the object itself.
    if (Adjoint == V && Given.ReverseForward &&
        isReferent(Target.Parameters[I]))
      B.zeroObject(Adjoint = B.var(V->Ty->Element));
  }
  Call.Effects = Effect::Opaque;
  Made.OwnResults = Call.Results.size();
  if (Made.OwnResults && Call.result()->Ty->isPointer())
    P.Ctx.addResult(Call, Call.result()->Ty);
  if (Given.State)
    B.forEachScalar(B.var(Given.State), [&](ArrayRef<Value *> At) {
      P.Ctx.addResult(Call, At[0]->Ty->Element);
    });
  P.ReverseForwards[&Call] = std::move(Made);
}

void Sweeps::callReverseForward(Op &O, Pass &Into) {
  const Rule &Given = *O.Target->Custom;
  const Plan::ReverseForward &Planned = P.ReverseForwards[&O];
  Op &Plain = *Into.Copy.Ops[&O];
  Builder At(Ctx, Plain);
  const SmallVector<Value *> Adjoints = Into.Copy.map(Planned.Adjoints);
  if (!Given.ReverseForward) {
    // The function itself, on the adjoints, gives its result's.
    Plain.Results.pop_back();
    Into.Copy.Values[O.Results[1]] = At.cloneShell(Plain, Adjoints).result();
    return;
  }

  // The state, and then a restore_tracker, which ignores all when it is zeroed.
  Callee &Rule = *Given.ReverseForward;
  const unsigned Before = countResults(Rule) + O.Target->IsConstructor;
  const unsigned More = Rule.Parameters.size() - Before - 2 * Adjoints.size();
  Op &Call = callInPlaceOf(At, *O.Target, Rule, Into.Copy.map(O.operands()),
                           Adjoints, More);
  ArrayRef<Value *> Results = O.Results;
  auto Give = [&](Value *Address) {
    Into.Copy.Values[Results[0]] = At.cast(At.load(Address), Results[0]->Ty);
    Results = Results.drop_front();
  };
  if (countResults(*O.Target))
    At.copyObject(Plain.operand(0), At.member(Call.operand(0), 0));
  if (Planned.OwnResults)
    Give(At.member(Call.operand(0), 0));
  if (Planned.OwnResults && O.result()->Ty->isPointer())
    Give(At.member(Call.operand(0), 1));
  if (Given.State)
    At.forEachScalar(Call.operands().take_back(More)[0],
                     [&](ArrayRef<Value *> Part) { Give(Part[0]); });
  Plain.erase();
}

Value *Sweeps::recallState(Op &O) {
  const Type *Ty = O.Target->Custom->State;
  Value *State = B.var(Ty);
  const Value *const *Next = O.Results.end() - Ty->countScalars();
  B.forEachScalar(State, [&](ArrayRef<Value *> At) {
    B.store(At[0], recall(O.Results[(*Next++)->Index]));
  });
  return State;
}
