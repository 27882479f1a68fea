//===- Merged.cpp - Which of the caller's pointers a gradient merges ------===//
//
// Analysis/Merging.h says what it is to merge them. The more that are merged,
// the more may carry a derivative, and so be refused. Then fewer are.
//
//===----------------------------------------------------------------------===//

#include "Driver/Generator.h"
#include "IR/Errors.h"
#include "IR/Runtime.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace cuclad;

Function &Generator::primalOf(const Request &R, const ReverseRequest &Request) {
  Function &F = wrapFunction(Ctx, rootOf(R), R.Where);
  Passes.prepare(F, Request);
  return F;
}

/// Like derive, but if merging may be why anything is refused, a kernel
/// included, it leaves no trace.
Reversed Generator::attempt(Function &Primal, const ReverseRequest &Request) {
  auto Before = std::tuple(Out, Names, SafeForms, UnshownKernels);
  Reversed Result = derive(Primal, Request);
  if (!Request.Merges && !(Request.MergesHost && Result.MayRestOnMerging))
    return Result;
  if (Result.Gradient && Options.Compiling == Side::Host)
    refuseUnnameables(*Result.Gradient);
  if (!Result.Gradient || UnshownKernels != std::get<3>(Before) ||
      Out.Problems.size() != std::get<0>(Before).Problems.size()) {
    std::tie(Out, Names, SafeForms, UnshownKernels) = std::move(Before);
    Result.Gradient = nullptr;
  }
  return Result;
}

/// Merges what the host uses if it can, and device buffers if it must. \p
/// Request is left saying which.
Reversed Generator::deriveWithMerging(const Request &R, Function &Primal,
                                      ReverseRequest &Request) {
  Reversed Result = attempt(Primal, Request);
  auto IsOfTable = [](const Problem &P) {
    return P.Id == ErrorId::PointerTable;
  };
  if (Request.FollowsTables && llvm::any_of(Result.Problems, IsOfTable)) {
    ReverseRequest Whole = Request;
    Whole.Merges = true;
    Whole.Merged.clear();
    if (Reversed Merged = attempt(primalOf(R, Whole), Whole); Merged.Gradient) {
      Request = Whole;
      return Merged;
    }
  }
  // A constant may do what nothing that carries a derivative may.
  if (!Result.Gradient && Result.MayRestOnMerging &&
      std::exchange(Request.MergesHost, false))
    return derive(primalOf(R, Request), Request);
  return Result;
}

/// Adds the variant that \p Gradient hands over to, if it does. Where none can
/// be made, its own checks are left to throw.
void Generator::addMerged(const Request &R, ReverseRequest Request,
                          Function &Gradient) {
  SmallVector<Op *> HandOvers = collect(*Gradient.Body, [](Op &O) {
    return O.is(RuntimeCall::HandOverIfShared);
  });
  if (HandOvers.empty())
    return;
  std::string Name = std::exchange(Request.Merged, "");
  Request.Merges = true;
  llvm::SaveAndRestore Quiet(IsQuiet, true);
  Function *Merged = attempt(primalOf(R, Request), Request).Gradient;
  if (!Merged && std::exchange(Request.MergesHost, false))
    Merged = attempt(primalOf(R, Request), Request).Gradient;
  bool OnHost = Options.Compiling == Side::Host;
  if (!Merged || !OnHost)
    HandOvers[0]->erase();
  if (!Merged)
    return;
  if (OnHost) {
    std::string Text =
        print(*Merged, Side::Host, "static " + resultOf(*Merged)->spell(Name));
    Out.Shown += "// For workspaces that share an allocation.\n" + Text + "\n";
    Out.Functions += Text;
  } else if (!Options.Hidden) {
    Out.Functions += printForDevice(*Merged, "_merged_on_host");
  }
}
