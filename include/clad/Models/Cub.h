// The steps of CUB's reductions and scans that it writes in assembly, in plain
// CUDA. The rest of CUB is differentiated as it is written. These templates
// match by name, so CUB need not be included.
#pragma once

#include "Intrinsics.h"

#include <type_traits>

// The names are CUB's.
// NOLINTBEGIN(readability-identifier-naming)

namespace clad::custom_derivatives::cub {

template <int Width, class T>
__device__ T ShuffleUp_model(T input, int offset, int firstLane,
                             unsigned mask) {
  T other = clad::shfl_up_object(mask, input, offset, Width);
  return int(clad::lane_id() % Width) - offset >= firstLane ? other : input;
}

template <int Width, class T>
__device__ T ShuffleDown_model(T input, int offset, int lastLane,
                               unsigned mask) {
  T other = clad::shfl_down_object(mask, input, offset, Width);
  return int(clad::lane_id() % Width) + offset <= lastLane ? other : input;
}

template <int Width, class T>
__device__ T ShuffleIndex_model(T input, int lane, unsigned mask) {
  return clad::shfl_object(mask, input, lane, Width);
}

namespace WarpReduceShfl {
template <class Warp, class T, class Op,
          std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
__device__ T ReduceStep_model(Warp *warp, T input, Op op, int lastLane,
                              int offset) {
  T other =
      __shfl_down_sync(warp->member_mask, input, offset, 1 << Warp::STEPS);
  return int(warp->lane_id) + offset <= lastLane ? T(op(input, other)) : input;
}
} // namespace WarpReduceShfl

namespace WarpScanShfl {
template <class Warp, class T, class Op,
          std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
__device__ T InclusiveScanStep_model(Warp *warp, T input, Op op, int firstLane,
                                     int offset) {
  T other = __shfl_up_sync(warp->member_mask, input, offset, 1 << Warp::STEPS);
  return int(warp->lane_id) >= firstLane + offset ? T(op(other, input)) : input;
}
} // namespace WarpScanShfl

// Where CUDA 13 keeps them.
// NOLINTBEGIN(misc-unused-alias-decls): the plugin looks them up.
namespace detail {
namespace WarpReduceShfl = cub::WarpReduceShfl;
namespace WarpScanShfl = cub::WarpScanShfl;
} // namespace detail
// NOLINTEND(misc-unused-alias-decls)

} // namespace clad::custom_derivatives::cub

// NOLINTEND(readability-identifier-naming)
