//===- Plan.cpp - What the steps of the reverse pass all ask --------------===//

#include "AD/Reverse/Plan.h"

using namespace cuclad;

Activity cuclad::activityFor(Function &F, const PointsTo &Pointers,
                             const ReverseRequest &Request) {
  return {F, Pointers, Request.Requested,
          Merging(F, Pointers, Request.Requested, Request.MergesHost,
                  Request.Merges)};
}

void Plan::refuse(Location Where, ErrorId Id, std::string Message,
                  std::string Advice) {
  Result.Problems.push_back({Where, Id, std::move(Message), std::move(Advice)});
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
