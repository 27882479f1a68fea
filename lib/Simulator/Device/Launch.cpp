#include "Device/Launch.h"

#include "Device/Block.h"
#include "Device/Signals.h"
#include "Machine/Memory.h"
#include "Support/Random.h"

#include <deque>
#include <numeric>

namespace cuclad::sim {

/// How many blocks take turns under a seed, and for how many switches at most.
constexpr size_t InterleavedBlocks = 3;
constexpr unsigned LongestTurn = 64;

namespace {
/// Hands out each block index once.
class BlockQueue {
public:
  explicit BlockQueue(uint64_t Count) : Count(Count), Left(Count) {
    if (!options().Seed)
      return;
    // A stride that is prime to the count visits every index.
    Next = randomBelow(Count);
    do
      Stride = 1 + randomBelow(Count);
    while (std::gcd(Stride, Count) != 1);
    Taken.resize(Count);
  }

  bool empty() const { return Left == 0; }

  uint64_t take() {
    while (!Taken.empty() && Taken[Next])
      Next = (Next + Stride) % Count;
    return Taken.empty() ? takeLowest() : mark(Next);
  }

  uint64_t takeLowest() {
    while (!Taken.empty() && Taken[Lowest])
      ++Lowest;
    return mark(Lowest++);
  }

private:
  uint64_t mark(uint64_t Index) {
    --Left;
    if (!Taken.empty())
      Taken[Index] = true;
    return Index;
  }

  uint64_t Count;
  uint64_t Left;
  uint64_t Stride = 1;
  uint64_t Next = 0;
  uint64_t Lowest = 0;
  /// Empty with no seed, when the order is the natural one.
  std::vector<bool> Taken;
};

class Grid {
public:
  Grid(const Launch &Config, const void *Workspace)
      : Config(Config), Workspace(Workspace), Queue(volume(Config.GridSize)) {}

  void run();

private:
  void admit(uint64_t Index);

  const Launch &Config;
  const void *Workspace;
  BlockQueue Queue;
  LaunchOrder Order;
  std::deque<Block> Storage;
  std::vector<Block *> Idle;
  std::deque<Block *> Resident;
};
} // namespace

void Grid::admit(uint64_t Index) {
  if (Idle.empty())
    Idle.push_back(&Storage.emplace_back(Config, Order, Workspace));
  Idle.back()->start(Index);
  Resident.push_back(Idle.back());
  Idle.pop_back();
}

void Grid::run() {
  const bool Seeded = options().Seed != 0;
  const size_t Usual = Seeded ? InterleavedBlocks : 1;
  const size_t Most = limits::Multiprocessors *
                      std::min<size_t>(limits::BlocksPerMultiprocessor,
                                       limits::ThreadsPerMultiprocessor /
                                           volume(Config.BlockSize));
  while (true) {
    while (Resident.size() < Usual && !Queue.empty())
      admit(Queue.take());
    if (Resident.empty())
      return;
    Block *Turn = Resident.front();
    Resident.pop_front();
    const Block::Status Status =
        Turn->run(Seeded ? 1 + randomBelow(LongestTurn) : UINT64_MAX);
    if (Status == Block::Status::Failed)
      return;
    if (Status == Block::Status::Done) {
      Idle.push_back(Turn);
      continue;
    }
    // A block that spins waits for another. Code such as CUB's scan counts on
    // the lower indices having started.
    if (Status == Block::Status::Spinning && !Queue.empty() &&
        Resident.size() + 1 < Most)
      admit(Queue.takeLowest());
    Resident.push_back(Turn);
  }
}

void runLaunch(const Launch &Config) {
  prepareThreadForSignals();
  // Cooperative groups keep a size and the grid's barrier in a workspace.
  constexpr size_t WorkspaceBytes = 2 * sizeof(uint32_t);
  Allocation *Workspace =
      Config.Cooperative
          ? allocate(MemoryKind::Variable, Config.Device, WorkspaceBytes)
          : nullptr;
  Grid(Config, Workspace ? Workspace->Base : nullptr).run();
  if (Workspace)
    deallocate(*Workspace);
}

} // namespace cuclad::sim
