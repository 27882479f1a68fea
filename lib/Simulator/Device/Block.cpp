#include "Device/Block.h"

#include "Machine/Memory.h"
#include "Support/Random.h"
#include "Support/Report.h"

#include <algorithm>
#include <map>

namespace cuclad::sim {

using limits::WarpSize;

ThreadRegisters *RunningThread = nullptr;

/// Also the padding after dynamic shared memory, where an overrun lands.
constexpr size_t SharedAlignment = 1024;

static Index3 unflatten(uint64_t Index, const Index3 &Size) {
  return {static_cast<uint32_t>(Index % Size[0]),
          static_cast<uint32_t>(Index / Size[0] % Size[1]),
          static_cast<uint32_t>(Index / Size[0] / Size[1])};
}

std::string Thread::describe() const {
  return concat("thread (", Index[0], ',', Index[1], ',', Index[2],
                ") of block (", Block->Index[0], ',', Block->Index[1], ',',
                Block->Index[2], ')');
}

Block::Block(const Launch &Config, LaunchOrder &GridOrder,
             const void *Workspace)
    : Config(Config), GridOrder(GridOrder),
      SharedBytes(Config.Code->DynamicSharedOffset + Config.DynamicSharedBytes +
                  SharedAlignment),
      SharedStorage(SharedBytes + SharedAlignment),
      Threads(volume(Config.BlockSize)), Requests(Threads.size()),
      Warps((Threads.size() + WarpSize - 1) / WarpSize) {
  Registers.Size = Config.BlockSize;
  Registers.GridSize = Config.GridSize;
  Registers.DynamicSharedBytes = Config.DynamicSharedBytes;
  Registers.TotalSharedBytes =
      Config.Code->StaticSharedBytes + Config.DynamicSharedBytes;
  Registers.WorkspaceHigh = reinterpret_cast<uintptr_t>(Workspace) >> 32;
  Registers.WorkspaceLow = reinterpret_cast<uintptr_t>(Workspace);
  Registers.Shared =
      SharedStorage.data() +
      (-reinterpret_cast<uintptr_t>(SharedStorage.data()) % SharedAlignment);
  SharedHistory.reset(SharedBytes);

  for (Thread &Member : Threads) {
    Member.Rank = StartOrder.size();
    Member.Index = unflatten(Member.Rank, Config.BlockSize);
    Member.Block = &Registers;
    Member.Owner = this;
    StartOrder.push_back(&Member);
  }
}

Block::~Block() {
  for (const Thread &Member : Threads)
    if (Member.Stack)
      Member.Stack->abandon();
}

void Block::start(uint64_t Index) {
  Registers.Index = unflatten(Index, Config.GridSize);
  Registers.Multiprocessor = Index % limits::Multiprocessors;
  if (Registers.TotalSharedBytes != 0)
    poison(Registers.Shared, SharedBytes);
  Started = 0;
  Live = Threads.size();
  std::fill(Warps.begin(), Warps.end(), Warp());
  if (Live % WarpSize != 0)
    Warps.back().Absent = UINT32_MAX << Live % WarpSize;

  if (Seeded)
    for (size_t I = 1; I < StartOrder.size(); ++I)
      std::swap(StartOrder[I], StartOrder[randomBelow(I + 1)]);
  if (Checked) {
    const uint32_t Serial = beginBlock(Registers.Index, Registers.Size);
    if (GridOrder.FirstBlock == 0)
      GridOrder.FirstBlock = Serial;
    Order.start(GridOrder, Serial, Threads.size());
  }
}

bool Block::isSharedVariable(size_t Offset, size_t Size) const {
  auto Holds = [&](const ByteRange &Range) {
    return Offset >= Range.Offset && Offset + Size <= Range.Offset + Range.Size;
  };
  const Kernel &Code = *Config.Code;
  return Holds({Code.DynamicSharedOffset, Config.DynamicSharedBytes}) ||
         std::any_of(Code.SharedVariables.begin(), Code.SharedVariables.end(),
                     Holds) ||
         Holds({0, limits::ReservedShared});
}

void Block::runUnstarted() {
  Fiber *Stack = NewFiber;
  const auto Entry = Config.Code->Entry;
  const char *Arguments = Config.Arguments.data();
  while (Started < StartOrder.size()) {
    Thread &Next = *StartOrder[Started++];
    Next.Stack = Stack;
    Next.Polls = 0;
    RunningThread = &Next;
    Entry(Arguments);
    retire(Next);
  }
}

inline void Block::retire(Thread &Ended) {
  Ended.Stack = nullptr;
  --Live;
  Warp &Own = Warps[Ended.Rank / WarpSize];
  Own.Absent |= 1U << Ended.Rank % WarpSize;
  // The others no longer wait for this thread.
  for (uint32_t Rest = Own.Waiting; Rest; Rest &= (Rest - 1) & Own.Waiting)
    releaseIfComplete(Ended.Rank / WarpSize, firstLane(Rest));
  if (AtBarriers != 0 && AtBarriers == Live)
    for (Barrier &Meeting : Barriers)
      releaseIfComplete(Meeting);
}

/// Returns null if a thread that has not started should go next. Call this
/// only if some thread can run.
inline Thread *Block::takeReady() {
  --SwitchesLeft;
  const size_t Unstarted = StartOrder.size() - Started;
  const size_t Choice = Seeded ? randomBelow(Unstarted + Ready.size()) : 0;
  if (Choice < Unstarted)
    return nullptr;
  if (Choice != Unstarted)
    std::swap(Ready.front(), Ready[Choice - Unstarted]);
  Thread *Next = Ready.front();
  Ready.pop_front();
  return Next;
}

Fiber &Block::nextFiber() {
  if (Thread *Next = takeReady()) {
    RunningThread = Next;
    return *Next->Stack;
  }
  NewFiber = &Fiber::take(
      [](void *Self) { static_cast<Block *>(Self)->runUnstarted(); }, this);
  return *NewFiber;
}

Block::Status Block::run(uint64_t Switches) {
  SwitchesLeft = Switches;
  while (SwitchesLeft != 0 && Live != 0) {
    if (!canRun() && !releaseActiveMasks()) {
      if (Spinners.empty())
        reportDeadlock();
      Ready.assign(Spinners.begin(), Spinners.end());
      Spinners.clear();
      return Status::Spinning;
    }
    nextFiber().resume();
    RunningThread = nullptr;
  }
  if (Failed)
    return Status::Failed;
  return Live == 0 ? Status::Done : Status::Paused;
}

void Block::wait() {
  Fiber &Own = *runningThread().Stack;
  if (SwitchesLeft != 0 && canRun())
    Own.switchTo(nextFiber());
  else
    Own.suspend();
}

void Block::yield() {
  Ready.push_back(&runningThread());
  wait();
}

void Block::spin() {
  Spinners.push_back(&runningThread());
  wait();
}

void Block::abort(cudaError_t Error) {
  device(Config.Device).StickyError = Error;
  Failed = true;
  SwitchesLeft = 0;
  wait();
  __builtin_unreachable();
}

uint64_t Block::barrier(unsigned Id, unsigned Expected, bool Aligned, bool Vote,
                        SiteId Site) {
  Thread &Self = runningThread();
  Barrier &Meeting = Barriers[Id % limits::Barriers];
  if (Checked && Aligned && !Meeting.Waiting.empty()) {
    const Thread &First = *Meeting.Waiting.front();
    if (First.WaitsAt != Site)
      fail(concat("divergent barrier in kernel '", Config.Code->Name, "'"),
           {concat(Self.describe(), " waits at ", describeSite(Site)),
            concat(First.describe(), " waits at ",
                   describeSite(First.WaitsAt))});
  }
  Self.WaitsAt = Site;
  Meeting.Waiting.push_back(&Self);
  Meeting.Expected = Expected;
  Meeting.Votes += Vote ? 1 : 0;
  ++AtBarriers;
  releaseIfComplete(Meeting);
  wait();
  return Self.Result;
}

void Block::releaseIfComplete(Barrier &Meeting) {
  const size_t Arrived = Meeting.Waiting.size();
  if (Arrived == 0 || (Arrived != Live && Arrived != Meeting.Expected))
    return;
  for (Thread *Member : Meeting.Waiting) {
    Member->Result = Arrived << 32 | Meeting.Votes;
    Ready.push_back(Member);
  }
  AtBarriers -= Arrived;
  Meeting.Waiting.clear();
  Meeting.Votes = 0;
  if (Checked)
    Order.barrier();
}

uint64_t Block::warpOperation(const WarpRequest &Request, SiteId Site) {
  Thread &Self = runningThread();
  const unsigned Lane = Self.Rank % WarpSize;
  Requests[Self.Rank] = Request;
  if (!(Request.Mask >> Lane & 1)) {
    if (Checked)
      fail(concat("a lane is missing from its own mask in kernel '",
                  Config.Code->Name, "'"),
           {concat(Self.describe(), " passes mask 0x", std::hex, Request.Mask,
                   " at ", describeSite(Site))});
    Requests[Self.Rank].Mask = 1U << Lane;
  }
  Self.WaitsAt = Site;
  Warps[Self.Rank / WarpSize].Waiting |= 1U << Lane;
  releaseIfComplete(Self.Rank / WarpSize, Lane);
  wait();
  return Self.Result;
}

void Block::releaseIfComplete(unsigned WarpIndex, unsigned Lane) {
  const WarpRequest *Lanes = &Requests[size_t{WarpIndex} * WarpSize];
  const WarpRequest &Own = Lanes[Lane];
  const uint32_t Needed = Own.Mask & ~Warps[WarpIndex].Absent;
  if (Own.Op == WarpOp::ActiveMask || (Needed & ~Warps[WarpIndex].Waiting))
    return;
  for (uint32_t Rest = Needed; Rest; Rest &= Rest - 1) {
    const WarpRequest &Other = Lanes[firstLane(Rest)];
    if (Other.Op != Own.Op || (Other.Mask & ~Warps[WarpIndex].Absent) != Needed)
      return;
  }
  if (Checked) {
    if (Own.Op == WarpOp::Barrier)
      Order.warpBarrier(WarpIndex, Needed);
    else
      Order.warpExchange(WarpIndex, Needed);
  }
  releaseLanes(WarpIndex, Needed);
}

void Block::releaseLanes(unsigned WarpIndex, uint32_t Lanes) {
  const size_t First = size_t{WarpIndex} * WarpSize;
  for (uint32_t Rest = Lanes; Rest; Rest &= Rest - 1) {
    Thread &Member = Threads[First + firstLane(Rest)];
    Member.Result = warpResult(&Requests[First], Lanes, firstLane(Rest));
    Ready.push_back(&Member);
  }
  Warps[WarpIndex].Waiting &= ~Lanes;
}

// Once nothing else can run, the lanes at one same call are as converged as
// they can be. The earliest call goes first, so that its lanes may catch up.
bool Block::releaseActiveMasks() {
  for (unsigned WarpIndex = 0; WarpIndex < Warps.size(); ++WarpIndex) {
    SiteId Earliest = UINT32_MAX;
    uint32_t Lanes = 0;
    for (uint32_t Rest = Warps[WarpIndex].Waiting; Rest; Rest &= Rest - 1) {
      const unsigned Rank = (WarpIndex * WarpSize) + firstLane(Rest);
      const SiteId Site = Threads[Rank].WaitsAt;
      if (Requests[Rank].Op != WarpOp::ActiveMask || Site > Earliest)
        continue;
      Lanes = (Site == Earliest ? Lanes : 0) | 1U << firstLane(Rest);
      Earliest = Site;
    }
    releaseLanes(WarpIndex, Lanes);
  }
  return !Ready.empty();
}

void Block::reportDeadlock() const {
  std::map<SiteId, std::vector<const Thread *>> BySite;
  for (const Thread &Member : Threads)
    if (Member.Stack)
      BySite[Member.WaitsAt].push_back(&Member);
  std::vector<std::string> Notes;
  Notes.reserve(BySite.size());
  for (const auto &[Site, Members] : BySite)
    Notes.push_back(concat(Members.front()->describe(), " and ",
                           Members.size() - 1, " more wait at ",
                           describeSite(Site)));
  fail(concat("deadlock in kernel '", Config.Code->Name, "'"), Notes);
}

} // namespace cuclad::sim
