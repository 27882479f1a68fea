// What compiled device code and the simulator agree on.

#ifndef CUCLAD_SIMULATOR_DEVICE_KERNEL_H
#define CUCLAD_SIMULATOR_DEVICE_KERNEL_H

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace cuclad::sim {

using Index3 = std::array<uint32_t, 3>;

inline uint64_t volume(const Index3 &Size) {
  return uint64_t{Size[0]} * Size[1] * Size[2];
}

/// The special registers that the threads of a block have in common.
struct BlockRegisters {
  Index3 Index;
  Index3 Size;
  Index3 GridSize;
  uint32_t Multiprocessor;
  uint32_t DynamicSharedBytes;
  uint32_t TotalSharedBytes;
  /// The two halves of the address of a cooperative launch's barrier.
  uint32_t WorkspaceHigh;
  uint32_t WorkspaceLow;
  char *Shared;
};

struct ThreadRegisters {
  Index3 Index;
  /// The thread's position in its block, with x varying fastest.
  uint32_t Rank;
  const BlockRegisters *Block;
};

/// Compiled code reads its registers through this. It is null outside kernels.
extern ThreadRegisters *RunningThread;

struct ByteRange {
  size_t Offset;
  size_t Size;
};

/// A kernel, compiled for one device.
struct Kernel {
  std::string Name;
  /// Runs the thread that RunningThread points at.
  void (*Entry)(const char *Arguments) = nullptr;
  std::vector<ByteRange> Parameters;
  size_t ArgumentBytes = 0;
  /// Offsets from BlockRegisters::Shared.
  std::vector<ByteRange> SharedVariables;
  size_t DynamicSharedOffset = 0;
  size_t StaticSharedBytes = 0;
  size_t MaxDynamicSharedBytes = 0;
  size_t LocalBytes = 0;
  unsigned MaxThreads = 0;
  /// For example 80 for sm_80.
  int Architecture = 0;
};

} // namespace cuclad::sim

#endif
