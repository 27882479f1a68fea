// The one source of scheduling decisions.

#ifndef CUCLAD_SIMULATOR_SUPPORT_RANDOM_H
#define CUCLAD_SIMULATOR_SUPPORT_RANDOM_H

#include "Support/Options.h"

#include <cstdint>

namespace cuclad::sim {

/// Returns a number below \p Bound. This is SplitMix64: the standard
/// distributions differ between libraries, and a seed must mean one schedule.
inline uint64_t randomBelow(uint64_t Bound) {
  static uint64_t State = options().Seed;
  State += 0x9e3779b97f4a7c15;
  uint64_t Mixed = (State ^ (State >> 30)) * 0xbf58476d1ce4e5b9;
  Mixed = (Mixed ^ (Mixed >> 27)) * 0x94d049bb133111eb;
  return static_cast<__uint128_t>(Mixed ^ (Mixed >> 31)) * Bound >> 64;
}

} // namespace cuclad::sim

#endif
