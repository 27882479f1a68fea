// What gradient calls use of the devices' memory.
#pragma once

#include "Config.h"

namespace clad {

/// What a gradient call used, in bytes over all devices.
struct MemoryUse {
  size_t peakBytes = 0;         ///< Shadows, snapshots, tapes and staging.
  size_t shadowBytes = 0;       ///< All shadows, pinned and managed too.
  size_t peakSnapshotBytes = 0; ///< The part that the budget bounds.
  size_t replayedOperations = 0;
  size_t peakHostBytes = 0; ///< Pinned memory for snapshots beyond the budget.
  size_t peakFileBytes = 0; ///< And the file for those beyond that.
};

/// What this thread's latest gradient call used.
MemoryUse last_call_memory();

/// Bounds the snapshots of later gradient calls; beyond it they recompute, or
/// use the host's memory. Zero restores the default: CUCLAD_MEMORY_BUDGET, or
/// 60% of free memory.
void set_memory_budget(size_t bytes);

/// Returns the pool's idle memory to the devices, after waiting for them.
void release_memory();

namespace detail {

struct SuballocationList;

/// A pool such as PyTorch's cuts many buffers out of one allocation. While this
/// lives, its thread takes each buffer for an allocation of its own, so that
/// they are told apart, and their neighbours are not copied or restored.
class Suballocations : Immovable {
public:
  Suballocations();
  ~Suballocations();

  void add(Extent buffer);

private:
  SuballocationList *list;
};

} // namespace detail
} // namespace clad
