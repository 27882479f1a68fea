//===- JobText.cpp - A function and its request, as text ------------------===//

#include "Driver/JobText.h"

#include "IR/Printer.h"
#include "IR/Reader.h"
#include "IR/Writer.h"

namespace cuclad {

struct WrittenRequest : ReverseRequest {
  WrittenRequest(const ReverseRequest &Request = {})
      : ReverseRequest(Request) {}
  /// Job::Bound, by the parameters' positions.
  std::map<unsigned, const Symbol *> Bound;
};

CUCLAD_DESCRIBE(WrittenRequest) {
  Visit("Kind", &ReverseRequest::TheKind);
  CUCLAD_FIELD(Requested);
  CUCLAD_FIELD(IsFast);
  CUCLAD_FIELD(Allowed);
  CUCLAD_FIELD(IsExport);
  CUCLAD_FIELD(GivenReals);
  CUCLAD_FIELD(Named);
  CUCLAD_FIELD(Merges);
  CUCLAD_FIELD(MergesHost);
  CUCLAD_FIELD(FollowsTables);
  CUCLAD_FIELD(CopiesContainers);
  CUCLAD_FIELD(Merged);
  CUCLAD_FIELD(IsForward);
  CUCLAD_FIELD(WantsOutput);
  CUCLAD_FIELD(Bound);
}

CUCLAD_DESCRIBE(ReverseRequest::Kind) {
  CUCLAD_CASE(HostFunction);
  CUCLAD_CASE(DeviceFunction);
  CUCLAD_CASE(Kernel);
  CUCLAD_CASE(KernelPullback);
}

CUCLAD_DESCRIBE(Optimizations) {
  CUCLAD_FIELD(Ownership);
  CUCLAD_FIELD(Reductions);
  CUCLAD_FIELD(Tables);
  CUCLAD_FIELD(Runs);
  CUCLAD_FIELD(Tiles);
  CUCLAD_FIELD(Fusion);
  CUCLAD_FIELD(Checkpoints);
  CUCLAD_FIELD(Unrolling);
  CUCLAD_FIELD(Sums);
  CUCLAD_FIELD(Rescaling);
  CUCLAD_FIELD(LateStores);
  CUCLAD_FIELD(Lockstep);
  CUCLAD_FIELD(OuterProducts);
  CUCLAD_FIELD(LaneGroups);
  CUCLAD_FIELD(Stretches);
  CUCLAD_FIELD(Recomputing);
}

static WrittenRequest usualRequestFor(Function &F) {
  WrittenRequest Usual;
  for (Value *Param : F.Params)
    Usual.Requested.push_back(Param->Ty->reachesReals());
  return Usual;
}

std::string printJobs(Module &M, ArrayRef<const Job *> Jobs, Reporter *Places) {
  DenseMap<Function *, WrittenRequest> Requests;
  for (const Job *Each : Jobs) {
    M.add(*Each->Current);
    WrittenRequest &Own = Requests[Each->Current] = Each->Request;
    for (auto [Sym, Param] : Each->Bound)
      Own.Bound[Param->Index] = Sym;
    for (const auto &[Position, Sym] : Own.Bound)
      M.Globals.insert(Sym);
  }
  auto Attributes = [&](Function &F, Writer &W) {
    return W.attributes(Requests[&F], usualRequestFor(F));
  };
  auto Place = [&](Location Where) { return Places->describe(Where); };
  PrintHooks Hooks{Attributes};
  if (Places)
    Hooks.Place = Place;
  return printModule(M, Hooks);
}

ReverseRequest readRequest(Function &F, Reader &From, BoundSymbols &Bound) {
  WrittenRequest Read = usualRequestFor(F);
  const Token &Start = From.peek();
  From.attributes(Read);
  auto IsParameter = [&](unsigned I) { return I < F.Params.size(); };
  if (Read.Requested.size() > F.Params.size() ||
      !llvm::all_of(llvm::concat<const unsigned>(Read.GivenReals, Read.Named),
                    IsParameter) ||
      !llvm::all_of(llvm::make_first_range(Read.Bound), IsParameter))
    From.fail(Start, "the request names more parameters than there are");
  else
    for (auto [Index, Sym] : Read.Bound)
      Bound[Sym] = F.Params[Index];
  return Read;
}

} // namespace cuclad
