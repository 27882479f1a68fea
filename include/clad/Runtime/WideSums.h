// Copies in float of 16-bit adjoints, which a generated kernel gets in their
// place: a sum that is kept in 16 bits soon stops growing.
//
// After each launch the adjoint is the copy, rounded. So rules and host code
// need not know. The next launch goes on from the unrounded number, unless one
// of them has changed the adjoint since.
#pragma once

#include "Atomics.h"
#include "List.h"
#include "Pool.h"

namespace clad {

namespace detail {

struct WideCopy {
  enum Step { Fill, Refresh, Round, RoundAtomically };

  unsigned short *narrow;
  size_t count;
  bool isBfloat;
  /// The floats, and then what each adjoint was before the launch.
  Block block;

  __host__ __device__ float *wide() const {
    return reinterpret_cast<float *>(block.base);
  }

  float *at(const volatile void *adjoint) const {
    return wide() + (bytesOf(adjoint) - bytesOf(narrow)) / 2;
  }

  // Bit by bit, so that the headers of the two types are not needed.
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
  auto *seen = reinterpret_cast<unsigned short *>(copy.wide() + copy.count);
  for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < copy.count;
       i += size_t(gridDim.x) * blockDim.x) {
    if (step < Copy::Round) {
      const unsigned short now = seen[i] = copy.narrow[i];
      if (step == Copy::Fill || now != copy.rounded(copy.wide()[i]))
        copy.wide()[i] = copy.toFloat(now);
      continue;
    }
    const float sum = copy.wide()[i], before = copy.toFloat(seen[i]);
    const unsigned short old = seen[i], next = copy.rounded(sum);
    if (next == copy.rounded(before))
      continue;
    // The kernel may have reached the adjoint itself, by another name.
    auto merged = [&](unsigned short now) {
      return now == old ? next
                        : copy.rounded(copy.toFloat(now) + (sum - before));
    };
    if (step == Copy::Round)
      copy.narrow[i] = merged(copy.narrow[i]);
    else
      updateSmall(copy.narrow + i, old, merged);
  }
}

class WideSums : Immovable {
public:
  ~WideSums() {
    giveAll([&](int) { return lane; });
  }

  /// The copy of \p adjoint, which is in \p whole, for a launch on \p user.
  void *widen(const volatile void *adjoint, Extent whole, bool isBfloat,
              const void *converter, Lane user) {
    const size_t before = copies.size();
    const size_t i = find(whole, isBfloat, converter, user);
    bool isOpen = false;
    for (const size_t each : open)
      isOpen |= each == i;
    if (!isOpen && open.push(i) < before)
      convert(copies[i], WideCopy::Refresh);
    return copies[i].at(adjoint);
  }

  /// The same for code that keeps both up to date itself, with addThrough.
  float *sumsOf(const volatile void *adjoint, Extent whole, bool isBfloat,
                const void *converter, Lane user) {
    const size_t i = find(whole, isBfloat, converter, user);
    return copies[i].at(adjoint);
  }

  /// After the launch. If \p isAlone, no other stream adds to the adjoints.
  void round(bool isAlone) {
    while (!open.empty())
      convert(copies[open.pop()],
              isAlone ? WideCopy::Round : WideCopy::RoundAtomically);
  }

  /// \p lastLane gives a lane of a device that follows every use.
  template <class LastLane> cudaError_t giveAll(LastLane lastLane) noexcept {
    cudaError_t result = cudaSuccess;
    while (!copies.empty()) {
      Block block = copies.pop().block;
      if (const cudaError_t code =
              Pool::instance().give(block, lastLane(block.home.device)))
        result = code;
    }
    return result;
  }

private:
  /// Makes the copy if there is none.
  size_t find(Extent whole, bool isBfloat, const void *converter, Lane user) {
    kernel = converter;
    lane = user;
    auto *narrow = reinterpret_cast<unsigned short *>(whole.base);
    const size_t count = whole.bytes / 2;
    for (size_t i = 0; i < copies.size(); ++i)
      if (copies[i].narrow == narrow && copies[i].count == count &&
          copies[i].isBfloat == isBfloat &&
          copies[i].block.home.device == lane.device)
        return i;
    copies.makeRoom();
    convert(copies.push({narrow, count, isBfloat,
                         Pool::instance().take(lane.device, 6 * count, lane,
                                               "the sums of 16-bit adjoints")}),
            WideCopy::Fill);
    return copies.size() - 1;
  }

  void convert(WideCopy copy, WideCopy::Step step) const {
    constexpr size_t threads = 256, maxBlocks = 1 << 14;
    const auto blocks = unsigned(lesser(copy.count / threads + 1, maxBlocks));
    void *arguments[] = {&copy, &step};
    check(cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments, 0,
                           lane.stream),
          "converting 16-bit adjoints");
  }

  List<WideCopy> copies;
  List<size_t> open; ///< Those that the coming launch is given.
  const void *kernel = nullptr;
  Lane lane;
};

} // namespace detail

/// For the KernelPlan of a kernel that may have 16-bit adjoints. A template, so
/// that other programs do not compile it.
template <class Unused = void> const void *sum_converter() {
  using Copy = std::conditional_t<true, detail::WideCopy, Unused>;
  return reinterpret_cast<const void *>(detail::convertSums<Copy>);
}

} // namespace clad
