//===- Inliner.h - Bringing callees into their callers ----------*- C++ -*-===//

#ifndef CUCLAD_NORMALIZE_INLINER_H
#define CUCLAD_NORMALIZE_INLINER_H

#include "Analysis/Footprint.h"
#include "IR/Builder.h"
#include "IR/Unnameables.h"

#include <memory>

namespace cuclad {

/// Whether nothing but loads use \p Address, or what is derived from it.
bool isOnlyRead(Value *Address);

/// Normalises and summarises each callee once, and inlines calls to it.
class Inliner {
public:
  /// The most operations that a function may grow to.
  static constexpr unsigned MaxOperations = 200000;
  /// The most levels of calls, as each costs a pass over the whole function.
  static constexpr unsigned MaxDepth = 256;
  static constexpr unsigned DefaultThreshold = 41;

  /// Functions of fewer than \p Threshold operations are inlined even where no
  /// derivative flows, as an accessor or an index helper would otherwise blind
  /// the analyses. Calls of the functions in \p Hidden cannot stay calls.
  Inliner(unsigned Threshold, const Unnameables *Hidden)
      : Threshold(Threshold), Hidden(Hidden) {}

  /// Inlines the calls in \p F that \p Wanted picks, and those that cannot stay
  /// calls, as they launch, allocate or cooperate. A recursive function becomes
  /// a Recursion. Returns whether there were any.
  bool run(Function &F, Side Where, llvm::function_ref<bool(Op &)> Wanted);

  /// Inlines the one call in \p Wrapper, whatever its callee is marked as.
  void inlineRoot(Function &Wrapper);

  /// Fills in what \p Target and its callees do.
  void summarize(Callee &Target);

  /// Whether \p Destructor does nothing lasting but free memory and streams.
  bool onlyReleases(Callee &Destructor);

  /// Whether generated text can refer to \p Target.
  bool canName(Callee &Target) const {
    return !Hidden || !Hidden->Callees.contains(&Target);
  }

  /// Keeps a callee that a pass has made alive for as long as its summary.
  Callee &adopt(std::unique_ptr<Callee> Made) {
    return *Adopted.emplace_back(std::move(Made));
  }

private:
  struct Facts {
    Function *Body = nullptr;
    bool Summarized = false;
    bool IsSmall = false, IsRecursive = false;
    /// These include its callees.
    bool UsesRuntime = false, Cooperates = false, IsUnsupported = false;
    /// What it does depends on the side that it runs on.
    bool AsksSide = false;
    /// It has an opaque effect that is no release.
    bool DoesMore = false;
    llvm::SmallSetVector<Callee *, 4> Calls, Kernels;
    SmallVector<Op *> Sites;
    Footprint Touches;
  };

  Facts &prepare(Callee &Target);
  void examine(Callee &Target, Facts &Own);
  void findFootprints(ArrayRef<Callee *> Fresh);
  void inlineNow(Op &Call);
  void inlineCall(Op &Call, Function &Body);
  void inlineRecursively(Op &Call, Function &Body);

  unsigned Threshold;
  const Unnameables *Hidden;
  std::map<Callee *, Facts> Known;
  std::vector<std::unique_ptr<Callee>> Adopted;
  /// Of the function in hand.
  unsigned Size = 0, Depth = 0;
};

} // namespace cuclad

#endif
