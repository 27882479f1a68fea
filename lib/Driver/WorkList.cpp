//===- WorkList.cpp - What a gradient asks to have generated --------------===//
//
// The reverse pass sees one function. Where that needs another, such as a
// kernel's pullback, it leaves an operation that says so, and this gives each
// the name of what it is to call.
//
//===----------------------------------------------------------------------===//

#include "Driver/Generator.h"
#include "Emit/Emit.h"
#include "IR/Errors.h"
#include "IR/Rule.h"
#include "Lower/Lower.h"

using namespace cuclad;

namespace {

/// For code that the user has heard about already, or will never see.
class WithoutRemarks final : public Reporter {
public:
  explicit WithoutRemarks(Reporter &Source) : Source(Source) {}
  std::string describe(Location Where) override {
    return Source.describe(Where);
  }
  void remark(Location, bool, StringRef) override {}

private:
  Reporter &Source;
};

} // namespace

void Generator::resolveRule(Op &Call, Side Where,
                            std::vector<Problem> &Problems) {
  const Rule &Given = *Call.Target->Custom;
  if (Call.SharedAdjoints.any())
    Call.FunctionName = threadSafeFormOf(Given, toBools(Call.SharedAdjoints));
  if (Call.FunctionName.empty())
    Problems.push_back(
        {Call.Where, ErrorId::RuleThreadSafety,
         "cannot use the rule for '" + Call.Target->Name +
             "' here: threads may share the adjoints that it is given",
         "define it in this file, and only add to them; or use atomics, and "
         "mark it CLAD_THREAD_SAFE"});
  else if (Given.IsImported)
    declare(declareImported(Call, Where), Where);
}

Reversed Generator::derive(Function &Primal, const ReverseRequest &Request) {
  WithoutRemarks Quiet(Reports);
  Reversed Result;
  auto View = [&](Op &Launch, ArrayRef<bool> Active) {
    return bodyOf(Launch, Active);
  };
  checkCachesInKernels(Primal, Request, View, Result.Problems);
  if (Result.Problems.empty())
    Result = Passes.differentiate(Primal, Request, IsQuiet ? Quiet : Reports);
  if (!IsQuiet)
    llvm::append_range(Out.Warnings, Result.Warnings);

  SmallVector<Op *> WorkList;
  if (Result.Problems.empty())
    WorkList = collect(*Result.Gradient->Body, [](Op &O) {
      return O.is(Opcode::RecordLaunch, Opcode::LaunchPullback,
                  Opcode::CallPullback);
    });
  for (Op *O : WorkList)
    if (O->is(Opcode::CallPullback))
      resolveRule(*O, Request.side(), Result.Problems);
    else
      O->FunctionName = O->IsReversed ? pullbackOf(*O) : needsOf(*O);
  if (!Result.Problems.empty())
    Result.Gradient = nullptr;
  return Result;
}

std::string Generator::print(Function &F, Side Where,
                             const std::string &Heading, bool Restricts) {
  Passes.lower(F, Where, Options.PartSize);
  return printFunction(F, Heading, Restricts);
}
