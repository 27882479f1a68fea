//===- Repeats.h - Addresses that one access reads many times ---*- C++ -*-===//

#ifndef CUCLAD_AD_REVERSE_REPEATS_H
#define CUCLAD_AD_REVERSE_REPEATS_H

#include "AD/Reverse/Plan.h"

namespace cuclad {

/// Whether \p Reader may read one element of \p In at \p Address more than a
/// few times, between stores. Different pointers in a table, and indices with
/// different strides, are taken to lead to different elements.
bool mayReadOften(const Plan &P, Op &Reader, Value *Address, unsigned In);

} // namespace cuclad

#endif
