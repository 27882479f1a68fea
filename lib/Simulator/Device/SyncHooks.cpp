#include "Device/Block.h"
#include "Device/Hooks.h"

#include <chrono>

namespace cuclad::sim {

uint64_t hooks::barrier(uint32_t Id, uint32_t Expected, uint32_t Aligned,
                        uint32_t Vote, SiteId Site) {
  return runningThread().Owner->barrier(Id, Expected, Aligned != 0, Vote != 0,
                                        Site);
}

uint64_t hooks::warp(uint32_t Op, uint32_t Mask, int64_t Value, uint32_t Source,
                     uint32_t Bounds, SiteId Site) {
  return runningThread().Owner->warpOperation(
      {static_cast<WarpOp>(Op), Mask, Value, Source, Bounds}, Site);
}

void hooks::fence() {
  if (options().Check)
    runningThread().Owner->order().fence(runningThread().Rank);
}

void hooks::poll() {
  constexpr uint32_t PollsPerTurn = 32;
  Thread &Self = runningThread();
  if (++Self.Polls % PollsPerTurn == 0)
    Self.Owner->spin();
}

uint64_t hooks::nanoseconds() {
  const auto Now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(Now).count();
}

} // namespace cuclad::sim
