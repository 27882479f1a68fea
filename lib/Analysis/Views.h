//===- Views.h - Reals that are accessed as another type --------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_VIEWS_H
#define CUCLAD_ANALYSIS_VIEWS_H

#include "IR/IR.h"

namespace cuclad {

/// The real in which an access starts.
struct RealCell {
  const Type *Real;
  /// How many of its bytes lie before the access.
  unsigned Skipped;
};

/// What a scalar at \p Address is made of, if the pointer was cast from one to
/// reals of another type, or leads into a union with them.
std::optional<RealCell> realUnder(Value *Address);
/// Where \p Address would lie in an array of \p Real, if that can be told.
std::optional<RealCell> cellOf(Value *Address, const Type *Real);

/// The pointer to one of CUDA's vectors, such as `int4`, whose field \p Address
/// is. Otherwise \p Address.
Value *vectorAround(Value *Address);
/// Whether nothing but its uses tell what \p Address leads to: it stems from a
/// pointer to bytes, or from dynamic shared memory.
bool isUntyped(Value *Address);
/// Whether \p Ty is part of a `std::variant`, which reads only what it wrote.
bool isTaggedUnion(const Type *Ty);

} // namespace cuclad

#endif
