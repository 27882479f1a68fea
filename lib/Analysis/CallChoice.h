//===- CallChoice.h - Which calls the gradient must see into ----*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_CALLCHOICE_H
#define CUCLAD_ANALYSIS_CALLCHOICE_H

#include "Analysis/Activity.h"

namespace cuclad {

class CallChoice {
public:
  CallChoice(Function &F, const PointsTo &Pointers, const Activity &Active,
             Side Where);

  /// Whether \p Call should be inlined, however large it is.
  bool matters(Op &Call) const;

private:
  bool leadsToActive(const ObjectSet &Objects) const;
  bool movesActivePointers(Op &Call) const;
  bool comparesVaried(Op &Call) const;
  bool releasesActive(Op &Call) const;
  bool pinsActiveHolder(Op &Call) const;

  const PointsTo &Pointers;
  const Activity &Active;
  /// Calls that hide accesses which the gradient has to check.
  llvm::DenseSet<const Op *> Checked;
};

} // namespace cuclad

#endif
