//===- Widening.h - Shadows of 16-bit reals that hold floats ----*- C++ -*-===//
//
// A sum that is kept in 16 bits soon stops growing. A widened shadow is twice
// as large as its object, and all lies twice as far from its start, so each
// 16-bit real has room for a float. A kernel's launcher widens its arguments'.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_AD_REVERSE_WIDENING_H
#define CUCLAD_AD_REVERSE_WIDENING_H

#include "AD/Reverse/Plan.h"

namespace cuclad {

struct Widening {
  /// No pointer leads both to one of these and to another object. For one that
  /// has no shadow, clad::no_shadow() stands in.
  ObjectSet Objects;
  /// The arguments among them, whose copies serve only their 16-bit reals.
  ObjectSet Copied;
};

/// Fills in KernelNeeds::Widened, and refuses long sums that stay in 16 bits.
Widening planWidening(Plan &P, const ObjectSet &Shadowed);

/// What a widened shadow has for a \p Ty.
const Type *wideShadowType(Context &Ctx, const Type *Ty);

/// The address of \p Part in the widened shadow of a record.
Value *wideMember(Builder &B, Value *Shadow, const Field &Part);

} // namespace cuclad

#endif
