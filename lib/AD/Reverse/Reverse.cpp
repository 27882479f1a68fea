//===- Reverse.cpp - The order of the reverse pass's steps ----------------===//

#include "AD/Reverse/Plan.h"

using namespace cuclad;

Plan::Plan(Function &F, const ReverseRequest &Request, Reporter &Reports)
    : F(F), Ctx(*F.Ctx), Request(Request), Reports(Reports), Tied(findTies(F)),
      StandIns(straightenRecurrences(F, Tied, Request, Reports)), Pointers(F),
      Active(activityFor(F, Pointers, Request)) {
  walk(*F.Body, [&](Op &O) {
    if (Active.hasAdjoint(O))
      Work.insert(&O);
  });
}

Reversed cuclad::reverse(Function &Primal, const ReverseRequest &Request,
                         Reporter &Reports) {
  Plan P(Primal, Request, Reports);
  P.Result.MayRestOnMerging = P.Active.RestsOnMerging;
  for (auto *Step : {checkDifferentiable, warnOfZeros, omitEffects, delayStores,
                     planCooperation, addShadows, keepFractions, watchTextures,
                     watchAliases, announceToRuntime, generateSweeps})
    if (P.Result.Problems.empty())
      Step(P);
  if (!P.Result.Problems.empty())
    P.Result.Gradient = nullptr;
  return std::move(P.Result);
}
