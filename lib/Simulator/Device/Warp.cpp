#include "Device/Warp.h"

#include <algorithm>
#include <functional>

namespace cuclad::sim {

constexpr uint64_t Predicate = uint64_t{1} << WarpPredicateBit;

/// Follows the definition of shfl.sync in the PTX manual.
static uint64_t shuffle(const WarpRequest *Warp, uint32_t Present, int Lane) {
  const WarpRequest &Own = Warp[Lane];
  const int Operand = static_cast<int>(Own.Source & 31);
  const int Segment = static_cast<int>(Own.Bounds >> 8 & 31);
  const int First = Lane & Segment;
  const int Limit = First | (static_cast<int>(Own.Bounds & 31) & ~Segment);

  int Source = First | (Operand & ~Segment);
  if (Own.Op == WarpOp::ShuffleUp)
    Source = Lane - Operand;
  else if (Own.Op == WarpOp::ShuffleDown)
    Source = Lane + Operand;
  else if (Own.Op == WarpOp::ShuffleXor)
    Source = Lane ^ Operand;

  if (Own.Op == WarpOp::ShuffleUp ? Source < Limit : Source > Limit)
    return static_cast<uint32_t>(Own.Value);
  // An absent lane's value is undefined. Make it a NaN, so that a use shows.
  if (!(Present >> Source & 1))
    return Predicate | UINT32_MAX;
  return Predicate | static_cast<uint32_t>(Warp[Source].Value);
}

static uint32_t lanesHolding(const WarpRequest *Warp, uint32_t Present,
                             int64_t Value) {
  uint32_t Lanes = 0;
  for (uint32_t Rest = Present; Rest; Rest &= Rest - 1)
    if (Warp[firstLane(Rest)].Value == Value)
      Lanes |= 1U << firstLane(Rest);
  return Lanes;
}

template <class Combiner>
static uint32_t reduce(const WarpRequest *Warp, uint32_t Present,
                       Combiner Combine) {
  int64_t Result = Warp[firstLane(Present)].Value;
  for (uint32_t Rest = Present & (Present - 1); Rest; Rest &= Rest - 1)
    Result = Combine(Result, Warp[firstLane(Rest)].Value);
  return static_cast<uint32_t>(Result);
}

uint64_t warpResult(const WarpRequest *Warp, uint32_t Present, unsigned Lane) {
  const WarpRequest &Own = Warp[Lane];
  switch (Own.Op) {
  case WarpOp::Barrier:
  case WarpOp::ActiveMask:
    return Present;
  case WarpOp::ShuffleUp:
  case WarpOp::ShuffleDown:
  case WarpOp::ShuffleXor:
  case WarpOp::ShuffleIndex:
    return shuffle(Warp, Present, static_cast<int>(Lane));
  case WarpOp::VoteAll:
    return lanesHolding(Warp, Present, 0) == 0;
  case WarpOp::VoteAny:
    return lanesHolding(Warp, Present, 0) != Present;
  case WarpOp::VoteUniform:
    return lanesHolding(Warp, Present, Own.Value) == Present;
  case WarpOp::Ballot:
    return Present & ~lanesHolding(Warp, Present, 0);
  case WarpOp::MatchAny:
    return lanesHolding(Warp, Present, Own.Value);
  case WarpOp::MatchAll:
    return lanesHolding(Warp, Present, Own.Value) == Present
               ? Predicate | Present
               : 0;
  case WarpOp::ReduceAdd:
    return reduce(Warp, Present, std::plus<>());
  case WarpOp::ReduceMin:
    return reduce(Warp, Present,
                  [](int64_t A, int64_t B) { return std::min(A, B); });
  case WarpOp::ReduceMax:
    return reduce(Warp, Present,
                  [](int64_t A, int64_t B) { return std::max(A, B); });
  case WarpOp::ReduceAnd:
    return reduce(Warp, Present, std::bit_and<>());
  case WarpOp::ReduceOr:
    return reduce(Warp, Present, std::bit_or<>());
  case WarpOp::ReduceXor:
    return reduce(Warp, Present, std::bit_xor<>());
  }
  __builtin_unreachable();
}

} // namespace cuclad::sim
