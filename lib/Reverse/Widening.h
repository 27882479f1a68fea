//===- Widening.h - Shadows of 16-bit reals that hold floats ----*- C++ -*-===//
//
// A sum that is kept in 16 bits soon stops growing. A widened shadow is twice
// as large as its object, and all lies twice as far from its start, so each
// 16-bit real has room for a float. A kernel's launcher widens its arguments'.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_REVERSE_WIDENING_H
#define CUCLAD_REVERSE_WIDENING_H

#include "Reverse/Plan.h"

namespace cuclad {

/// Those of the \p Shadowed objects whose shadows are widened. No pointer leads
/// both to one of them and to another object. Fills in KernelNeeds::Widened.
ObjectSet planWidening(Plan &P, const ObjectSet &Shadowed);

/// What a widened shadow has for a \p Ty.
const Type *wideShadowType(Context &Ctx, const Type *Ty);

/// The address of \p Part in the widened shadow of a record.
Value *wideMember(Builder &B, Value *Shadow, const Field &Part);

} // namespace cuclad

#endif
