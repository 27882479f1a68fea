//===- Speller.h - What the files behind lowerToRuntime share ---*- C++ -*-===//

#ifndef CUCLAD_LOWER_SPELLER_H
#define CUCLAD_LOWER_SPELLER_H

#include "IR/Builder.h"
#include "IR/Request.h"
#include "IR/Runtime.h"
#include "Lower/Holes.h"

namespace cuclad {

class Speller {
public:
  Speller(Function &F, Side Where, Reporter &Source)
      : F(F), Ctx(*F.Ctx), Where(Where), Source(Source) {}
  void spellAll();

private:
  // Lower.cpp
  void spell(Op &O);
  void runtimeCall(Op &O);
  /// Fills in the fields of a row of Spellings.def.
  std::string expand(StringRef Row, const Op &O);
  /// Gives the run time's object that \p O points to its class.
  void setClass(Op &O, StringRef Row);
  /// Makes \p O a Verbatim with other operands.
  static void replace(Op &O, std::string Pattern, const Holes &Filled);
  void shufflePullback(Op &O);
  void lanesAdd(Op &O);
  void handOver(Op &O);

  // OpenMP.cpp
  static bool isInSharedLoop(const Op &O);
  void shareOut(Op &Loop);
  bool UsesLanes = false;

  // Memory.cpp
  std::string memoryCall(const Op &O);
  void copyAdjoint(Op &O);

  // Launches.cpp
  void recordLaunch(Op &O);
  void launchPullback(Op &O);
  void pairPointers(Op &O);
  void prepareTangent(Op &O);

  // RuleCalls.cpp
  void beginCall(Op &O);
  void callEffects(Op &O);
  void callForward(Op &O);
  void callLaunch(Op &O);
  void callPullback(Op &O);

  Function &F;
  Context &Ctx;
  Side Where;
  Reporter &Source;
  /// Whether any pattern mentions the clad::Run, or the clad::Calls.
  bool UsesRun = false, UsesCalls = false;
};

} // namespace cuclad

#endif
