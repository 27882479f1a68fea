#include "Machine/Ordering.h"

#include <algorithm>

namespace cuclad::sim {

using limits::WarpSize;

static bool covers(const Knowledge &Whole, const Knowledge &Part) {
  if (!Part || Whole == Part)
    return true;
  return Whole && Whole->size() >= Part->size() &&
         std::equal(Part->begin(), Part->end(), Whole->begin(),
                    std::less_equal<>());
}

static Knowledge join(const Knowledge &Left, const Knowledge &Right) {
  if (covers(Left, Right))
    return Left;
  if (covers(Right, Left))
    return Right;
  std::vector<uint32_t> Times = *Left;
  Times.resize(std::max(Left->size(), Right->size()));
  for (size_t I = 0; I < Right->size(); ++I)
    Times[I] = std::max(Times[I], (*Right)[I]);
  return std::make_shared<std::vector<uint32_t>>(std::move(Times));
}

void BlockOrder::start(LaunchOrder &NewLaunch, uint32_t NewSerial,
                       unsigned NewThreads) {
  Launch = &NewLaunch;
  Serial = NewSerial;
  Threads = NewThreads;
  Now = LastBarrier = 0;
  Views.clear();
  Acquired = Fenced = nullptr;
}

BlockOrder::View &BlockOrder::view(unsigned Thread) {
  Views.resize(Threads);
  return Views[Thread];
}

bool BlockOrder::hasLearnt(unsigned Observer, uint32_t Block, unsigned Thread,
                           uint32_t Time) const {
  const View &Own = Views[Observer];
  if (Block == Serial && Thread / WarpSize == Observer / WarpSize &&
      Time < Own.LaneTimes[Thread % WarpSize])
    return true;
  const size_t Index = Block - Launch->FirstBlock;
  auto Knows = [&](const Knowledge &Times) {
    return Times && Index < Times->size() && Time < (*Times)[Index];
  };
  return Knows(Own.Acquired) || Knows(Acquired);
}

void BlockOrder::barrier() {
  LastBarrier = ++Now;
  for (View &Own : Views) {
    Acquired = join(Acquired, Own.Acquired);
    Fenced = join(Fenced, Own.Fenced);
    Own.Acquired = Own.Fenced = nullptr;
  }
}

void BlockOrder::warpBarrier(unsigned Warp, uint32_t Lanes) {
  ++Now;
  View Merged;
  for (unsigned Lane = 0; Lane < WarpSize; ++Lane) {
    if (!(Lanes >> Lane & 1))
      continue;
    const View &Own = view((Warp * WarpSize) + Lane);
    for (unsigned I = 0; I < WarpSize; ++I)
      Merged.LaneTimes[I] = std::max(Merged.LaneTimes[I], Own.LaneTimes[I]);
    Merged.LaneTimes[Lane] = Now;
    Merged.Acquired = join(Merged.Acquired, Own.Acquired);
    Merged.Fenced = join(Merged.Fenced, Own.Fenced);
  }
  for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
    if (Lanes >> Lane & 1)
      view((Warp * WarpSize) + Lane) = Merged;
}

void BlockOrder::warpExchange(unsigned Warp, uint32_t Lanes) {
  if (Launch->Published.empty())
    return;
  Knowledge Merged;
  for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
    if (Lanes >> Lane & 1)
      Merged = join(Merged, view((Warp * WarpSize) + Lane).Acquired);
  for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
    if (Lanes >> Lane & 1)
      view((Warp * WarpSize) + Lane).Acquired = Merged;
}

// A fence covers all that its block has done so far. That is more than CUDA
// promises, but keeps a clock as short as the grid, and invents no race.
void BlockOrder::fence(unsigned Thread) {
  View &Own = view(Thread);
  std::vector<uint32_t> Times(Serial - Launch->FirstBlock + 1);
  Times.back() = ++Now;
  Own.Fenced = join(join(Own.Acquired, Acquired),
                    std::make_shared<std::vector<uint32_t>>(std::move(Times)));
}

void BlockOrder::atomicRead(unsigned Thread, const void *Address) {
  if (Launch->Published.empty())
    return;
  auto It = Launch->Published.find(Address);
  if (It != Launch->Published.end())
    view(Thread).Acquired = join(view(Thread).Acquired, It->second);
}

void BlockOrder::atomicWrite(unsigned Thread, const void *Address) {
  if (Views.empty())
    return;
  if (const Knowledge Released = join(Views[Thread].Fenced, Fenced)) {
    Knowledge &Place = Launch->Published[Address];
    Place = join(Place, Released);
  }
}

} // namespace cuclad::sim
