//===- Channels.h - How numbers may pass unseen -----------------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_CHANNELS_H
#define CUCLAD_ANALYSIS_CHANNELS_H

#include "IR/IR.h"

namespace cuclad {

/// Whether \p O looks at a real as something else.
bool readsBits(const Op &O);

/// Whether \p O looks at something else as a real.
bool takesBitsForReals(const Op &O);

/// Each Channel that this call uses. What is marked as not differentiable uses
/// none, a rule answers for its function, and a console gives nothing back.
unsigned channelsOf(const Op &Call);

} // namespace cuclad

#endif
