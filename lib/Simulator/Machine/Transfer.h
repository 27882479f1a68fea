// What a copy, a memset or a free does when its stream reaches it.

#ifndef CUCLAD_SIMULATOR_MACHINE_TRANSFER_H
#define CUCLAD_SIMULATOR_MACHINE_TRANSFER_H

#include <cstddef>
#include <driver_types.h>

namespace cuclad::sim {

struct Allocation;

/// One side of a transfer. Its extent is given apart, with a width in bytes.
struct Region {
  char *Base = nullptr;
  size_t RowPitch = 0;
  size_t SlicePitch = 0;

  static Region dense(const void *Base, const cudaExtent &Extent) {
    return {static_cast<char *>(const_cast<void *>(Base)), Extent.width,
            Extent.width * Extent.height};
  }

  /// The distance from the first byte to past the last.
  size_t span(const cudaExtent &Extent) const {
    return ((Extent.depth - 1) * SlicePitch) +
           ((Extent.height - 1) * RowPitch) + Extent.width;
  }
};

inline size_t bytesIn(const cudaExtent &Extent) {
  return Extent.width * Extent.height * Extent.depth;
}

void runCopy(const Region &To, const Region &From, const cudaExtent &Extent);
void runFill(const Region &To, int Byte, const cudaExtent &Extent);
void runFree(Allocation &Buffer);

} // namespace cuclad::sim

#endif
