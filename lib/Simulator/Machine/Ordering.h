// Which accesses of one launch come before which: barriers, warp barriers, and
// fences followed by atomics.

#ifndef CUCLAD_SIMULATOR_MACHINE_ORDERING_H
#define CUCLAD_SIMULATOR_MACHINE_ORDERING_H

#include "Machine/Devices.h"

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

namespace cuclad::sim {

/// For each block of the launch, the time before which its accesses are
/// visible. Shared between its holders, and null until a kernel has a fence.
using Knowledge = std::shared_ptr<const std::vector<uint32_t>>;

/// What the blocks of a launch have in common.
struct LaunchOrder {
  /// The serial number of the first block to start.
  uint32_t FirstBlock = 0;
  /// What an atomic read of each address learns.
  std::unordered_map<const void *, Knowledge> Published;
};

/// One block's view. Its time advances at each synchronisation.
class BlockOrder {
public:
  void start(LaunchOrder &Launch, uint32_t Serial, unsigned Threads);

  uint32_t serial() const { return Serial; }
  uint32_t now() const { return Now; }

  /// Whether \p Observer is ordered after what thread \p Thread of block
  /// \p Block, in the same launch, did at \p Time.
  bool sees(unsigned Observer, uint32_t Block, unsigned Thread,
            uint32_t Time) const {
    if (Block == Serial && (Thread == Observer || Time < LastBarrier))
      return true;
    return !Views.empty() && hasLearnt(Observer, Block, Thread, Time);
  }

  void barrier();
  void warpBarrier(unsigned Warp, uint32_t Lanes);
  /// A shuffle or a vote orders none of its lanes' own accesses, but passes on
  /// what they have acquired. Cooperative groups rely on that.
  void warpExchange(unsigned Warp, uint32_t Lanes);
  void fence(unsigned Thread);
  void atomicRead(unsigned Thread, const void *Address);
  void atomicWrite(unsigned Thread, const void *Address);

private:
  struct View {
    std::array<uint32_t, limits::WarpSize> LaneTimes{};
    Knowledge Acquired;
    Knowledge Fenced;
  };

  bool hasLearnt(unsigned Observer, uint32_t Block, unsigned Thread,
                 uint32_t Time) const;
  View &view(unsigned Thread);

  LaunchOrder *Launch = nullptr;
  uint32_t Serial = 0;
  unsigned Threads = 0;
  uint32_t Now = 0;
  uint32_t LastBarrier = 0;
  /// One for each thread, or none while barriers are the only order.
  std::vector<View> Views;
  /// What barriers have spread from single threads to the whole block.
  Knowledge Acquired;
  Knowledge Fenced;
};

} // namespace cuclad::sim

#endif
