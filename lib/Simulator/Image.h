// What `cuclad++ --cpu` embeds in a host object in place of a fat binary.

#ifndef CUCLAD_SIMULATOR_IMAGE_H
#define CUCLAD_SIMULATOR_IMAGE_H

#include <cstdint>

namespace cuclad::sim {

/// The device side's LLVM bitcode follows this header, because the
/// registration code that Clang emits passes an address and no size.
struct ImageHeader {
  static constexpr uint64_t ExpectedMagic = 0x316d697364616c63; // "cladsim1"

  uint64_t Magic = ExpectedMagic;
  uint64_t BitcodeBytes = 0;
};

} // namespace cuclad::sim

#endif
