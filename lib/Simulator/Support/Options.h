// The CUCLAD_SIM_* environment variables.

#ifndef CUCLAD_SIMULATOR_SUPPORT_OPTIONS_H
#define CUCLAD_SIMULATOR_SUPPORT_OPTIONS_H

#include <cstddef>
#include <cstdint>

namespace cuclad::sim {

constexpr int MaxDevices = 16;

struct Options {
  bool Check = false;
  bool Trace = false;
  bool PlainAtomics = false;
  /// Local and shared variables get no more alignment than they declare.
  bool LeastAlignment = false;
  bool ConcurrentManagedAccess = true;
  /// Zero keeps threads and blocks in the order of their indices.
  uint64_t Seed = 0;
  /// The allocation that fails, counted from one. Zero means none.
  uint64_t FailingAllocation = 0;
  int Devices = 1;
  size_t MemoryBytes = 0;

  /// Whether kernels call the simulator at each memory access.
  bool watchesAccesses() const { return Check || Seed != 0; }
};

const Options &options();

} // namespace cuclad::sim

#endif
