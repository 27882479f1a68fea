//===- Reverse.cpp - The order of the reverse pass's steps ----------------===//

#include "Reverse/Plan.h"

using namespace cuclad;

Plan::Plan(Function &F, const ReverseRequest &Request, Surroundings &Outside)
    : F(F), Ctx(*F.Ctx), Request(Request), Outside(Outside), Tied(findTies(F)),
      Pointers(F), Active(F, Pointers, Request.Requested) {
  walk(*F.Body, [&](Op &O) {
    if (Active.hasAdjoint(O))
      Work.insert(&O);
  });
}

void Plan::refuse(Location Where, std::string Message, std::string Advice) {
  Result.Problems.push_back({Where, std::move(Message), std::move(Advice)});
}

bool Plan::leadsToVaried(Value *Pointer, const Op *At) const {
  return !Active.varied(Pointers.of(Pointer), At).empty();
}

bool Plan::isGivenVariedReal(const Op &O) const {
  return llvm::any_of(O.operands(), [&](Value *V) {
    return (V->Ty->isReal() && Active.isVaried(V)) ||
           (mayReachReals(V) && leadsToVaried(V, &O));
  });
}

Reversed cuclad::reverse(Function &Primal, const ReverseRequest &Request,
                         Surroundings &Outside) {
  Plan P(Primal, Request, Outside);
  for (auto *Step : {checkDifferentiable, omitEffects, planCooperation,
                     addShadows, watchTextures, watchAliases, watchWorkspaces,
                     announceToRuntime, generateSweeps})
    if (P.Result.Problems.empty())
      Step(P);
  if (!P.Result.Problems.empty())
    P.Result.Gradient = nullptr;
  return std::move(P.Result);
}
