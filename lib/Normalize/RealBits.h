//===- RealBits.h - Finding a real again in the words it was in -*- C++ -*-===//

#ifndef CUCLAD_NORMALIZE_REALBITS_H
#define CUCLAD_NORMALIZE_REALBITS_H

#include "IR/Builder.h"

namespace cuclad {

/// One byte of a scalar, counted from the least significant.
struct Byte {
  /// Null for a byte that is zero.
  Value *Of = nullptr;
  unsigned Index = 0;

  bool operator==(const Byte &Other) const {
    return Of == Other.Of && Index == Other.Index;
  }
  bool operator<(const Byte &Other) const {
    return std::tie(Of, Index) < std::tie(Other.Of, Other.Index);
  }
};
using Bytes = SmallVector<Byte, 8>;

/// Where the bytes of \p V come from, seen through casts, shifts and masks.
Bytes bytesOf(Value *V);

/// The type of a real, other than \p V itself, whose bytes \p V may carry.
const Type *realCarriedBy(Value *V);

/// The address of the \p Real that starts \p Distance bytes from \p Address. It
/// keeps what the compiler knows of a vector's alignment, and so its wide load.
Value *addressOfReal(Builder &B, Value *Address, int64_t Distance,
                     const Type *Real);

/// A Bitcast of \p Parts, joined into one integer.
Value *realFromBytes(Builder &B, ArrayRef<Byte> Parts, const Type *Real);

/// Makes values of one real type from bytes. Loads, choices and shuffles that
/// brought the bytes of a real are repeated on the real itself.
class RealMaker {
public:
  explicit RealMaker(const Type *Real) : Real(Real) {}

  /// Whether \p Parts may be all the bytes of one real, in their order.
  bool finds(const Bytes &Parts) const;
  /// If they are not, this ends in a Bitcast.
  Value *make(Builder B, const Bytes &Parts);

private:
  bool isWhole(const Bytes &Parts) const;
  bool isInMemory(const Bytes &Parts) const;
  Value *repeat(Context &Ctx, const Bytes &Parts);

  const Type *Real;
  std::map<Bytes, Value *> Made;
};

} // namespace cuclad

#endif
