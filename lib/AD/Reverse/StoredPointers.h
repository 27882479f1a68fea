//===- StoredPointers.h - Pointers kept in the caller's memory --*- C++ -*-===//
//
// `layer.input = x` leaves a pointer where there is no shadow to hold `_d_x`.
// So the run time pairs the two, and a load from there asks for the partner.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_AD_REVERSE_STOREDPOINTERS_H
#define CUCLAD_AD_REVERSE_STOREDPOINTERS_H

#include "AD/Reverse/Plan.h"

namespace cuclad {

/// Whether every use that may be made of the pointer that \p Store leaves can
/// ask for its partner. \p Stored are its objects that have shadows.
bool canPair(const Plan &P, const Op &Store, const ObjectSet &Stored);

/// Has the gradient throw if that pointer is loaded from its place under
/// another name, where activity does not expect it.
void guardPlace(Plan &P, Op &Store, const ObjectSet &Stored);

} // namespace cuclad

#endif
