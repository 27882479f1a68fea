//===- Pipeline.h - From a wrapper to its gradient's IR ---------*- C++ -*-===//

#ifndef CUCLAD_DRIVER_PIPELINE_H
#define CUCLAD_DRIVER_PIPELINE_H

#include "Driver/Job.h"
#include "Driver/Wrappers.h"

namespace cuclad {

enum class Stage {
  /// Gives one normalised function, in which every call through which a
  /// derivative may flow has been inlined.
  Prepare,
  /// Gives its gradient, in plain form.
  Differentiate,
  /// Chooses how each adjoint gets to memory.
  Optimize,
  /// Spells out the calls of the run time. Only printing may follow.
  Lower
};

/// The order of the passes.
void runStage(Job &Run, Stage Which);

/// Takes the functions of a translation unit through the stages.
class Pipeline {
public:
  /// The IR goes to the standard output after each of \p Dumped.
  Pipeline(Inliner &Calls, Reporter &Reports, ArrayRef<Pass> Dumped)
      : Calls(Calls), Reports(Reports), Dumped(Dumped) {}

  void prepare(Function &Wrapper, const ReverseRequest &Request,
               const BoundSymbols &Bound = BoundSymbols());
  /// Makes a prepared function its own tangent program.
  Forwarded addTangents(Function &Primal, const ReverseRequest &Request);
  /// The optimised gradient of a prepared function, which is used up.
  Reversed differentiate(Function &Primal, const ReverseRequest &Request,
                         Reporter &Remarks);
  void lower(Function &F, Side Where, unsigned PartSize);

private:
  void watch(Job &Run);

  Inliner &Calls;
  Reporter &Reports;
  SmallVector<Pass> Dumped;
  std::string LastDump;
};

} // namespace cuclad

#endif
