//===- Induction.h - Counters and trip counts of loops ----------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_INDUCTION_H
#define CUCLAD_ANALYSIS_INDUCTION_H

#include "IR/IR.h"

namespace cuclad {

/// An integer or a pointer that moves by the same step on each trip.
struct Induction {
  Value *Start;
  /// Defined outside the loop. For a pointer, in elements.
  Value *Step;
  bool Descends;
};

std::optional<Induction> inductionOf(const Value *Arg);

/// An unsigned integer that becomes `Factor * itself + Increment` on each trip,
/// as the state of many random generators does. An odd factor can be undone.
struct Congruence {
  uint64_t InverseFactor;
  Value *Increment;
};

std::optional<Congruence> congruenceOf(const Value *Arg);

/// A loop `for (i = Start; i < End; ++i)` on a signed integer, and no more.
struct CountedLoop {
  Value *Counter, *Start, *End;
};

std::optional<CountedLoop> asCountedLoop(const Op &Loop);

/// The exact number of trips, if constants decide it.
std::optional<uint64_t> tripCountOf(Context &Ctx, Op &Loop);
/// A bound on the number of trips.
std::optional<uint64_t> maxTripCountOf(Context &Ctx, Op &Loop);

/// Calls \p Visit with each `Low < High` (or `<=`) on integers that follows
/// from \p Test having the value \p Holds.
void forEachOrdering(
    Value *Test, bool Holds,
    llvm::function_ref<void(Value *Low, Value *High, bool Strict)> Visit);

/// A number that \p V is below, if it is also known not to be negative.
std::optional<int64_t> limitOf(Value *V);

/// \p V before casts between integers of at least 32 bits. Indices and counters
/// are taken to fit in all of those.
Value *stripIndexCasts(Value *V);

} // namespace cuclad

#endif
