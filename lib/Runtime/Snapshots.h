// Copies of versions, and the budget that bounds them on the devices. The
// oldest make room by moving to the host, as the reverse sweep needs them last.
#pragma once

#include "HostStore.h"
#include "Versions.h"

#include <tuple>
#include <utility>

namespace clad::detail {

inline std::atomic<size_t> chosenBudget;

class Snapshots : Immovable {
public:
  explicit Snapshots(Timeline &order) : timeline(order), host(order) {}

  /// What snapshots may take on the devices, given that \p more bytes are
  /// about to be needed.
  size_t budget(size_t more, int device);

  /// The part of that which is left to recomputable and displaced versions.
  size_t budgetForReplays(size_t more, int device);

  /// Counts memory against the budget that is held for another reason.
  void reserve(size_t bytes) { reserved = bytes; }

  /// On the devices and on the host.
  size_t storedBytes(Snapshot::Kind kind) const { return stored[kind]; }
  std::vector<Version *> recomputable() const;

  /// Copies \p version, which its allocation holds now.
  void take(Version &version, StreamId streamId);

  /// Copies \p part of \p version from its snapshot to \p to.
  void copy(Version &version, Extent part, char *to, Location location,
            StreamId streamId);

  /// Puts \p version back into its allocation.
  void load(Version &version, StreamId streamId);

  void drop(Version &version);

  /// Drops what only operations from \p index on have used.
  void dropFrom(size_t index);

  /// Starts to fetch from the host what the reverse sweep will need next.
  void prefetch(StreamId streamId);

  /// The device lacks \p bytes for something else. Lowers the budget for the
  /// rest of the call, and returns whether that has freed any memory.
  bool giveWay(size_t bytes);

  /// The timeline must have been joined or drained.
  cudaError_t freeAll() noexcept;

  /// The unused bytes before a copy of \p p, which keep it as aligned.
  static size_t paddingFor(const Allocation &allocation, const char *p) {
    return (p - allocation.base) % 128;
  }

private:
  /// In the order of leaving the device.
  using Rank = std::tuple<Snapshot::Kind, size_t, Version *>;
  static Rank rankOf(Version &version) {
    return {version.snapshot.kind, version.dies, &version};
  }

  cudaError_t freeBlock(Snapshot &snapshot, Stream stream) noexcept;
  void allocate(Version &version, StreamId streamId);
  void release(Version &version, StreamId streamId);
  bool shrinkTo(size_t bytes, StreamId streamId);
  void copyToHost(Version &version);
  void copyAhead(size_t bytes, size_t allowed);

  Timeline &timeline;
  HostStore host;
  size_t limit = 0, reserved = 0;
  size_t held = 0, heldUnique = 0; ///< On the devices.
  size_t stored[3] = {};
  std::set<Rank> onDevice;
  std::set<Rank> uniqueOnHost; ///< And not on a device.
  std::set<std::pair<size_t, Version *>> byLastUse;
};

} // namespace clad::detail
