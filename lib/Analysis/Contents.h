//===- Contents.h - What types tell of memory -------------------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_CONTENTS_H
#define CUCLAD_ANALYSIS_CONTENTS_H

#include "IR/IR.h"

namespace cuclad {

/// What memory is accessed as. These are bits.
enum Contents : unsigned {
  AsReals = 1,
  AsIntegers = 2,
  /// Only whoever has the pointer's type can tell what they stand for.
  AsBytes = 4,
  AsOthers = 8,
  AsAnything = 15
};

/// The kind of variable that a pointer is kept in. C++ lets one that was stored
/// as a `double *` be read as an `int *` only through a cast or a union.
enum class Slot {
  /// Its type leads to reals.
  Reals,
  Others,
  /// It may be either.
  Untyped
};

/// The one type that fills \p Ty, as `float` fills `float4`, or null.
const Type *soleScalar(const Type *Ty);
/// The same, if it is a real.
const Type *soleReal(const Type *Ty);

/// The type of what \p Pointer really points to, seen through casts to `void *`
/// and byte offsets. Null if that is all there is.
const Type *tracedElementType(Value *Pointer);
/// Whether memory that \p Pointer leads to may hold reals, going by types.
bool mayReachReals(Value *Pointer);
/// The whole object of which \p Pointer is a base class, or \p Pointer.
Value *stripBases(Value *Pointer);

/// What a load or a store of \p Address accesses.
unsigned contentsAt(Value *Address);
/// What a Copy or a Fill does.
unsigned contentsMovedBy(const Op &O);

Slot slotFor(const Type *Pointer);
/// The slot that a load or a store of a pointer at \p Address uses.
Slot slotAt(Value *Address);
inline bool mayBeSame(Slot A, Slot B) {
  return A == B || A == Slot::Untyped || B == Slot::Untyped;
}

} // namespace cuclad

#endif
