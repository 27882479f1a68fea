// Cooperative groups shuffle an object as 32-bit words, or through memory.
// These shuffle its scalars. The rest is differentiated as it is written.
#pragma once

#include "Intrinsics.h"

#include <type_traits>

// The names are the library's.
// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)

namespace clad::custom_derivatives::cooperative_groups::__v1::details::tile {
namespace _intrinsic_compat_shuffle {

#define CLAD_SHUFFLE_MODEL(name)                                               \
  template <class T>                                                           \
  __device__ std::remove_cv_t<std::remove_reference_t<T>> name##_model(        \
      T &&value, unsigned mask, unsigned lane, unsigned width) {               \
    return clad::name##_object(mask, value, lane, width);                      \
  }
CLAD_SHUFFLE_MODEL(shfl)
CLAD_SHUFFLE_MODEL(shfl_up)
CLAD_SHUFFLE_MODEL(shfl_down)
CLAD_SHUFFLE_MODEL(shfl_xor)
#undef CLAD_SHUFFLE_MODEL

} // namespace _intrinsic_compat_shuffle

// NOLINTNEXTLINE(misc-unused-alias-decls): the plugin looks it up.
namespace _memory_shuffle = _intrinsic_compat_shuffle;

} // namespace clad::custom_derivatives::cooperative_groups::__v1::details::tile

// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
