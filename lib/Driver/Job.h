//===- Job.h - A function on its way through the passes ---------*- C++ -*-===//

#ifndef CUCLAD_DRIVER_JOB_H
#define CUCLAD_DRIVER_JOB_H

#include "AD/Forward/Forward.h"
#include "AD/Reverse/Reverse.h"
#include "IR/Request.h"
#include "Lower/Lower.h"
#include "Normalize/Inliner.h"

namespace cuclad {

struct Accumulator;

enum class Pass {
#define PASS(Name, ...) Name,
#include "Driver/Passes.def"
};

/// `sum-over-tiles`, and so on, in the order of Pass.
ArrayRef<StringRef> passNames();
inline StringRef nameOf(Pass Which) { return passNames()[unsigned(Which)]; }
std::optional<Pass> passNamed(StringRef Name);

/// Device variables that reach a kernel as parameters.
using BoundSymbols = DenseMap<const Symbol *, Value *>;

/// Gives each pass what it needs, so that all are run alike.
class Job {
public:
  Job(Function &F, ReverseRequest Request, Inliner &Calls, Reporter &Reports);
  Job(const Job &) = delete;
  ~Job();

  /// Runs a pass, unless one has found a problem. Returns false if it is known
  /// to have changed nothing.
  bool operator()(Pass Which);

  /// From the reverse pass on, this is the gradient.
  Function *Current;
  const ReverseRequest Request;
  BoundSymbols Bound;
  unsigned PartSize = DefaultPartSize;
  Reversed Result;
  Forwarded Tangents;
  /// Called after each pass, if set.
  std::function<void(Job &, Pass)> Observer;

private:
  bool apply(Pass Which, Function &F);
  void becomeTangent();
  void becomeGradient();
  Accumulator &sums();

  Inliner &Calls;
  Reporter &Reports;
  /// How many rounds of virtual calls have been inlined, and of indirect ones.
  unsigned Dispatches = 0, PointerDepth = 0;
  std::unique_ptr<Accumulator> Sums;
  std::function<void(const Op &, bool, StringRef)> ReportSum;
};

} // namespace cuclad

#endif
