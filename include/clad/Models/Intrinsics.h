// What models may call. The plugin lowers these itself.
#pragma once

#include "../Runtime/Warp.h"

namespace clad {

__device__ inline unsigned lane_id() { return detail::laneInWarp(); }

/// Whether device code is running, in a model that serves both sides.
__host__ __device__ inline bool on_device() {
#ifdef __CUDA_ARCH__
  return true;
#else
  return false;
#endif
}

// Shuffles of a whole object, scalar by scalar. They have no definitions.
template <class T>
__device__ T shfl_object(unsigned mask, T value, int lane, int width);
template <class T>
__device__ T shfl_up_object(unsigned mask, T value, unsigned delta, int width);
template <class T>
__device__ T shfl_down_object(unsigned mask, T value, unsigned delta,
                              int width);
template <class T>
__device__ T shfl_xor_object(unsigned mask, T value, int laneMask, int width);

} // namespace clad
