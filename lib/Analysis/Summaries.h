//===- Summaries.h - A function's footprint, from its body ------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_SUMMARIES_H
#define CUCLAD_ANALYSIS_SUMMARIES_H

#include "Analysis/Footprint.h"

namespace cuclad {

/// Adds what \p Body does to \p Into, going by its callees' footprints as they
/// stand, and sets Parameter::Strays. Returns whether anything was new.
bool summarizeBody(Callee &Target, Function &Body, Footprint &Into);

} // namespace cuclad

#endif
