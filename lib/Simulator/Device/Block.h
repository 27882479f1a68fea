// Runs the threads of a block, and makes them meet at barriers and in warp
// operations.
//
// A fiber runs one thread after another until one of them has to wait, so a
// kernel with no barrier costs no context switch for each thread.

#ifndef CUCLAD_SIMULATOR_DEVICE_BLOCK_H
#define CUCLAD_SIMULATOR_DEVICE_BLOCK_H

#include "Device/Fiber.h"
#include "Device/Launch.h"
#include "Device/Warp.h"
#include "Machine/Ordering.h"
#include "Machine/Races.h"

#include <deque>

namespace cuclad::sim {

class Block;

struct Thread : ThreadRegisters {
  sim::Block *Owner;
  /// Null before the thread starts and after it ends.
  Fiber *Stack;
  SiteId WaitsAt;
  uint32_t Polls;
  uint64_t Result;

  /// For example "thread (1,0,0) of block (2,0,0)".
  std::string describe() const;
};

inline Thread &runningThread() { return *static_cast<Thread *>(RunningThread); }

class Block {
public:
  enum class Status : uint8_t { Done, Paused, Spinning, Failed };

  Block(const Launch &Config, LaunchOrder &GridOrder, const void *Workspace);
  Block(const Block &) = delete;
  Block &operator=(const Block &) = delete;
  ~Block();

  /// Becomes the block with this linear index.
  void start(uint64_t Index);

  /// Switches to a thread at most \p Switches times.
  Status run(uint64_t Switches);

  /// \name Called by the running thread
  /// @{

  /// Waits for \p Expected threads, or for all that have not exited if that is
  /// zero. If \p Aligned, all must wait at the same instruction.
  /// Returns how many gave a true \p Vote, and above bit 32 how many came.
  uint64_t barrier(unsigned Id, unsigned Expected, bool Aligned, bool Vote,
                   SiteId Site);
  uint64_t warpOperation(const WarpRequest &Request, SiteId Site);
  /// Lets another thread run.
  void yield();
  /// Lets everything else run, other blocks included.
  void spin();
  /// Ends the whole launch.
  [[noreturn]] void abort(cudaError_t Error);
  /// @}

  const Launch &launch() const { return Config; }
  BlockOrder &order() { return Order; }
  Shadow &sharedHistory() { return SharedHistory; }
  char *shared() const { return Registers.Shared; }

  /// Wraps around for an address below shared memory.
  size_t sharedOffset(const void *Address) const {
    return reinterpret_cast<uintptr_t>(Address) -
           reinterpret_cast<uintptr_t>(Registers.Shared);
  }
  /// True for the padding around the variables too.
  bool isShared(const void *Address) const {
    return sharedOffset(Address) < SharedBytes;
  }
  bool isSharedVariable(size_t Offset, size_t Size) const;

private:
  struct Barrier {
    std::vector<Thread *> Waiting;
    unsigned Expected = 0;
    unsigned Votes = 0;
  };
  struct Warp {
    /// Lanes that have exited or lie beyond the end of the block.
    uint32_t Absent = 0;
    uint32_t Waiting = 0;
  };

  void runUnstarted();
  void retire(Thread &Ended);
  bool canRun() const { return Started < StartOrder.size() || !Ready.empty(); }
  Thread *takeReady();
  Fiber &nextFiber();
  void wait();
  void releaseIfComplete(Barrier &Meeting);
  void releaseIfComplete(unsigned WarpIndex, unsigned Lane);
  void releaseLanes(unsigned WarpIndex, uint32_t Lanes);
  bool releaseActiveMasks();
  [[noreturn]] void reportDeadlock() const;

  const bool Seeded = options().Seed != 0;
  const bool Checked = options().Check;
  const Launch &Config;
  LaunchOrder &GridOrder;
  BlockRegisters Registers{};
  BlockOrder Order;
  size_t SharedBytes;
  std::vector<char> SharedStorage;
  Shadow SharedHistory;

  std::vector<Thread> Threads;
  std::vector<WarpRequest> Requests;
  std::vector<Warp> Warps;
  std::array<Barrier, limits::Barriers> Barriers;

  std::vector<Thread *> StartOrder;
  size_t Started = 0;
  size_t Live = 0;
  size_t AtBarriers = 0;
  std::deque<Thread *> Ready;
  std::vector<Thread *> Spinners;
  Fiber *NewFiber = nullptr;
  uint64_t SwitchesLeft = 0;
  bool Failed = false;
};

} // namespace cuclad::sim

#endif
