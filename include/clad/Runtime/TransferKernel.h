// The kernel that moves the adjoints of a copy. See Transfer.h.
#pragma once

#include "Transfer.h"
#include "WideSums.h"

namespace clad::detail {

template <class T>
__global__ void moveOnDevice(Shape shape, View to, View from) {
  const size_t first = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  const size_t threads = size_t(gridDim.x) * blockDim.x;
  if (shape.isOneRun()) {
    for (size_t i = first * sizeof(T); i < shape.rowBytes;
         i += threads * sizeof(T))
      moveNumber<T>(to.base ? to.base + i : nullptr, to, from.base + i,
                    from.packed);
    return;
  }
  const size_t perRow = shape.records() * shape.slots;
  for (size_t i = first; i < perRow * shape.rows * shape.slices; i += threads) {
    const size_t line = i / perRow, record = i % perRow / shape.slots;
    const size_t slice = line / shape.rows, row = line % shape.rows;
    const auto slot = unsigned(i % perRow % shape.slots);
    if (!shape.holds(record, slot))
      continue;
    const unsigned rank = __popcll(shape.mask & ((1ULL << slot) - 1));
    moveNumber<T>(
        to.base ? to.at(shape, slice, row, record, slot, rank) : nullptr, to,
        from.at(shape, slice, row, record, slot, rank), from.packed);
  }
}

template <class T> Passes devicePasses() {
  const auto kernel = moveOnDevice<T>;
  Passes passes = hostPasses<T>();
  passes.kernel = reinterpret_cast<const void *>(kernel);
  if constexpr (std::is_class_v<T>) {
    passes.converter = sum_converter<T>();
    passes.isBfloat = clad::bit_cast<unsigned short>(T(1.0F)) == 0x3f80;
  }
  return passes;
}

template <class T>
void reverseCopy(const Region &region, const void *dst, const void *src,
                 const Layout &layout, cudaStream_t stream, Blocks blocks) {
  if constexpr (std::is_same_v<NumberIn<T>, char>)
    reverseDeviceCopy(region, dst, src, layout, stream, blocks,
                      {devicePasses<NumberIn<T>>(), devicePasses<float>(),
                       devicePasses<double>()},
                      CLAD_DEFAULT_STREAM);
  else
    reverseDeviceCopy(region, dst, src, layout, stream, blocks,
                      {devicePasses<NumberIn<T>>()}, CLAD_DEFAULT_STREAM);
}

} // namespace clad::detail
