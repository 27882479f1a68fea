//===- Reverse.cpp - The order of the reverse pass's steps ----------------===//

#include "AD/Reverse/Plan.h"
#include "Analysis/Aliasing.h"

using namespace cuclad;

Activity cuclad::activityFor(Function &F, const PointsTo &Pointers,
                             const ReverseRequest &Request) {
  return {F, Pointers, Request.Requested,
          Request.Merges ? findWorkspaces(F, Pointers, Request.Requested)
                         : ObjectSet()};
}

Plan::Plan(Function &F, const ReverseRequest &Request, Surroundings &Outside)
    : F(F), Ctx(*F.Ctx), Request(Request), Outside(Outside), Tied(findTies(F)),
      StandIns(straightenRecurrences(F, Tied, Request, Outside)), Pointers(F),
      Active(activityFor(F, Pointers, Request)) {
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
  ObjectSet Read = Pointers.touchedBy(O, false, true);
  Read.reset(PointsTo::Elsewhere);
  return !Active.varied(Read, &O).empty() ||
         llvm::any_of(O.operands(), [&](Value *V) {
           return V->Ty->isReal() && Active.isVaried(V);
         });
}

Reversed cuclad::reverse(Function &Primal, const ReverseRequest &Request,
                         Surroundings &Outside) {
  Plan P(Primal, Request, Outside);
  for (auto *Step : {checkDifferentiable, warnOfZeros, omitEffects, delayStores,
                     planCooperation, addShadows, keepFractions, watchTextures,
                     watchAliases, announceToRuntime, generateSweeps})
    if (P.Result.Problems.empty())
      Step(P);
  if (!P.Result.Problems.empty())
    P.Result.Gradient = nullptr;
  return std::move(P.Result);
}
