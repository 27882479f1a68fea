// Copies in float of 16-bit adjoints, which a generated kernel gets in their
// place: a sum that is kept in 16 bits soon stops growing.
//
// After each launch the adjoint is the copy, rounded. So rules and host code
// need not know. The next launch goes on from the unrounded number, unless one
// of them has changed the adjoint since.
#pragma once

#include "Atomics.h"
#include "KernelContext.h"

namespace clad {

namespace detail {

// Bit by bit, so that the headers of the two types are not needed.
struct Format16 {
  bool isBfloat;

  __device__ float toFloat(unsigned short bits) const {
    if (isBfloat)
      return __uint_as_float(unsigned(bits) << 16);
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }

  __device__ unsigned short rounded(float value) const {
    const unsigned whole = __float_as_uint(value);
    unsigned short bits = (whole + 0x7fff + (whole >> 16 & 1)) >> 16;
    if (!isBfloat)
      asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return (whole & 0x7fffffff) > 0x7f800000 ? 0x7fff : bits;
  }
};

/// Writes only what the kernel changed, as the rest may be anything.
template <class Copy>
__global__ void convertSums(Copy copy, typename Copy::Step step) {
  const Format16 format{copy.isBfloat};
  auto *seen = reinterpret_cast<unsigned short *>(copy.wide + copy.count);
  for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < copy.count;
       i += size_t(gridDim.x) * blockDim.x) {
    if (step < Copy::Round) {
      const unsigned short now = seen[i] = copy.narrow[i];
      if (step == Copy::Fill || now != format.rounded(copy.wide[i]))
        copy.wide[i] = format.toFloat(now);
      continue;
    }
    const float sum = copy.wide[i], before = format.toFloat(seen[i]);
    const unsigned short old = seen[i], next = format.rounded(sum);
    if (next == format.rounded(before))
      continue;
    // The kernel may have reached the adjoint itself, by another name.
    auto merged = [&](unsigned short now) {
      return now == old ? next
                        : format.rounded(format.toFloat(now) + (sum - before));
    };
    if (step == Copy::Round)
      copy.narrow[i] = merged(copy.narrow[i]);
    else
      updateSmall(copy.narrow + i, old, merged);
  }
}

/// An integer's adjoint is summed in a double, and gets that once.
template <class Sum>
__global__ void addTruncated(void *adjoint, size_t bytes, const Sum *sum) {
  const auto whole = static_cast<long long>(*sum);
  if (bytes == 8)
    atomic_add(static_cast<long long *>(adjoint), whole);
  else if (bytes == 4)
    atomic_add(static_cast<int *>(adjoint), int(whole));
  else if (bytes == 2)
    atomic_add(static_cast<short *>(adjoint), short(whole));
  else
    atomic_add(static_cast<char *>(adjoint), char(whole));
}

} // namespace detail

/// For the KernelPlan of a kernel that may have 16-bit adjoints. A template, so
/// that other programs do not compile it.
template <class Unused = void> const void *sum_converter() {
  using Copy = std::conditional_t<true, detail::WideCopy, Unused>;
  return reinterpret_cast<const void *>(detail::convertSums<Copy>);
}

/// Likewise, for one that is given a requested integer.
template <class Sum = double> const void *integer_adder() {
  return reinterpret_cast<const void *>(detail::addTruncated<Sum>);
}

} // namespace clad
