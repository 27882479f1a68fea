// The results of shuffles, votes, matches and reductions.

#ifndef CUCLAD_SIMULATOR_DEVICE_WARP_H
#define CUCLAD_SIMULATOR_DEVICE_WARP_H

#include <cstdint>

namespace cuclad::sim {

enum class WarpOp : uint8_t {
  Barrier,
  ShuffleUp,
  ShuffleDown,
  ShuffleXor,
  ShuffleIndex,
  VoteAll,
  VoteAny,
  VoteUniform,
  Ballot,
  MatchAny,
  MatchAll,
  ReduceAdd,
  ReduceMin,
  ReduceMax,
  ReduceAnd,
  ReduceOr,
  ReduceXor,
  ActiveMask,
};

/// One lane's part in a warp operation.
struct WarpRequest {
  WarpOp Op;
  uint32_t Mask;
  /// Extended to 64 bits by its own signedness.
  int64_t Value;
  /// A shuffle's operands b and c in PTX.
  uint32_t Source;
  uint32_t Bounds;
};

/// Shuffles and MatchAll return their predicate in this bit.
constexpr unsigned WarpPredicateBit = 32;

/// Returns what \p Lane gets, when the lanes in \p Present have made the
/// requests in \p Warp, which is indexed by lane.
uint64_t warpResult(const WarpRequest *Warp, uint32_t Present, unsigned Lane);

inline unsigned firstLane(uint32_t Lanes) { return __builtin_ctz(Lanes); }

} // namespace cuclad::sim

#endif
