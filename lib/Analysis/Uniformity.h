//===- Uniformity.h - Which threads agree on a value ------------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_UNIFORMITY_H
#define CUCLAD_ANALYSIS_UNIFORMITY_H

#include "IR/IR.h"

namespace cuclad {

/// For a kernel. Inside a loop it compares threads on the same trip.
class Uniformity {
public:
  enum Level { Grid, Block, Thread };

  /// With \p Hopeful, the answers are only likely: threads are taken to have
  /// come the same way, and to read the same from one address.
  explicit Uniformity(Function &F, bool Hopeful = false);
  /// Values made since the analysis count as differing.
  Level of(const Value *V) const;

  /// Whether all threads of a block that enter \p O go through it alike.
  bool keepsTogether(Op &O) const;

private:
  void raise(Value *V, Level To);
  void visit(Op &O);

  DenseMap<const Value *, Level> Levels;
  bool Hopeful, Changed = false;
};

} // namespace cuclad

#endif
