// The simulated devices: their limits, and the state of each.

#ifndef CUCLAD_SIMULATOR_MACHINE_DEVICES_H
#define CUCLAD_SIMULATOR_MACHINE_DEVICES_H

#include "Support/Options.h"

#include <array>
#include <bitset>
#include <cstddef>
#include <driver_types.h>

namespace cuclad::sim {

/// Those of compute capability 8.0, with few multiprocessors so that grids
/// sized by the device stay small.
namespace limits {
constexpr int Major = 8;
constexpr int Minor = 0;
constexpr unsigned WarpSize = 32;
constexpr unsigned Multiprocessors = 4;
constexpr unsigned ThreadsPerBlock = 1024;
constexpr unsigned ThreadsPerMultiprocessor = 2048;
constexpr unsigned BlocksPerMultiprocessor = 32;
constexpr unsigned Registers = 65536;
constexpr unsigned Barriers = 16;
constexpr std::array<unsigned, 3> BlockSize = {1024, 1024, 64};
constexpr std::array<unsigned, 3> GridSize = {0x7fffffff, 65535, 65535};
constexpr size_t KiB = 1024;
constexpr size_t SharedPerBlock = 48 * KiB;
constexpr size_t SharedPerBlockOptIn = 163 * KiB;
constexpr size_t SharedPerMultiprocessor = 164 * KiB;
constexpr size_t ReservedShared = KiB;
constexpr size_t ConstantBytes = 64 * KiB;
constexpr size_t LocalBytes = 512 * KiB;
constexpr size_t ArgumentBytes = 32764;
constexpr size_t PitchAlignment = 512;
} // namespace limits

struct Device {
  /// A kernel's failure, which every later call returns until a reset.
  cudaError_t StickyError = cudaSuccess;
  /// The devices whose memory this one's kernels may use.
  std::bitset<MaxDevices> Peers;
  unsigned Flags = 0;
  size_t UsedBytes = 0;
  size_t HeapUsedBytes = 0;
  size_t HeapBytes = 8 * limits::KiB * limits::KiB;
  size_t StackBytes = limits::KiB;
  size_t PrintfBytes = limits::KiB * limits::KiB;
};

inline bool isDevice(int Index) {
  return Index >= 0 && Index < options().Devices;
}

inline Device &device(int Index) {
  static std::array<Device, MaxDevices> Devices;
  return Devices[Index];
}

} // namespace cuclad::sim

#endif
