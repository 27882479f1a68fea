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

/// One that merges device buffers, or null.
Function *Generator::mergedGradient(const Request &R, ReverseRequest Request) {
  Request.Merges = true;
  Function *Merged = attempt(primalOf(R, Request), Request).Gradient;
  if (!Merged && std::exchange(Request.MergesHost, false))
    Merged = attempt(primalOf(R, Request), Request).Gradient;
  return Merged;
}

/// Merges what the host uses if it can, and device buffers if it must.
Reversed Generator::deriveWithMerging(const Request &R, Function &Primal,
                                      ReverseRequest &Request) {
  auto WantsMerging = [](const Problem &P) {
    return P.Id == ErrorId::PointerTable || P.Id == ErrorId::HiddenAlias;
  };
  for (Function *F = &Primal;; F = &primalOf(R, Request)) {
    Reversed Result = attempt(*F, Request);
    if (Result.Gradient || Request.side() != Side::Host)
      return Result;
    if (!Request.Merged.empty() &&
        llvm::any_of(Result.Problems, WantsMerging)) {
      // There is then nothing to hand over to, whether this works or not.
      Request.Merged.clear();
      Reversed Merged;
      Merged.Gradient = mergedGradient(R, Request);
      if (Merged.Gradient)
        return Merged;
    } else if (!Result.MayRestOnMerging ||
               !std::exchange(Request.MergesHost, false)) {
      return Result;
    }
  }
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
  llvm::SaveAndRestore Quiet(IsQuiet, true);
  Function *Merged = mergedGradient(R, Request);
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
