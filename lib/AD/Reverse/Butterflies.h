//===- Butterflies.h - Lanes that must break a tie alike --------*- C++ -*-===//

#ifndef CUCLAD_AD_REVERSE_BUTTERFLIES_H
#define CUCLAD_AD_REVERSE_BUTTERFLIES_H

#include "IR/IR.h"

namespace cuclad {

/// Where two lanes exchange numbers and keep the greater with its index, makes
/// both keep the same lane's at a tie.
void breakTiesAlike(Function &F);

} // namespace cuclad

#endif
