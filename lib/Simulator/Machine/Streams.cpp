#include "Machine/Streams.h"

#include "Machine/Devices.h"
#include "Machine/Races.h"
#include "Support/Random.h"

#include <cassert>

namespace cuclad::sim {

/// A GPU's queue is finite too. This bounds the memory of staged copies.
constexpr size_t MaxPending = 1024;

namespace {
struct StreamTable {
  std::deque<Stream> Slots;
  std::array<Stream *, MaxDevices> Legacy{};
  Clock Finished;
  /// What the host has waited for. Host threads share it, because their own
  /// locks and joins cannot be seen from here.
  Clock Awaited;
  uint64_t LastId = 0;
  uint64_t Created = 0;
  uint64_t Issued = 0;
  const Operation *Running = nullptr;
};
} // namespace

static StreamTable &table() {
  static auto *Table = new StreamTable;
  return *Table;
}

/// Reusing the slots of dead streams keeps clocks short.
static Stream &freeSlot() {
  StreamTable &Table = table();
  for (Stream &Old : Table.Slots)
    if (Old.Destroyed && Table.Awaited.includes(Old.Tail))
      return Old;
  Table.Slots.emplace_back();
  Table.Slots.back().Slot = Table.Slots.size() - 1;
  return Table.Slots.back();
}

Stream &createStream(StreamKind Kind, int Device, unsigned Flags) {
  Stream &New = freeSlot();
  New.Kind = Kind;
  constexpr std::array<const char *, 3> Names = {"default", "per-thread",
                                                 "internal"};
  New.Name = Kind == StreamKind::Created ? std::to_string(++table().Created)
                                         : Names[static_cast<size_t>(Kind)];
  New.Id = ++table().LastId;
  New.Device = Device;
  New.Flags = Flags;
  New.Priority = 0;
  New.Destroyed = false;
  return New;
}

Stream &legacyStream(int Device) {
  Stream *&Legacy = table().Legacy[Device];
  if (!Legacy)
    Legacy = &createStream(StreamKind::Legacy, Device, 0);
  return *Legacy;
}

Stream *findStream(uint64_t Id) {
  for (Stream &Candidate : table().Slots)
    if (Candidate.Id == Id && !Candidate.Destroyed)
      return &Candidate;
  return nullptr;
}

void destroyStreams(int Device) {
  for (Stream &Candidate : table().Slots)
    if (Candidate.Device == Device && Candidate.Kind == StreamKind::Created)
      Candidate.Destroyed = true;
}

static bool isBlocking(const Stream &Target) {
  return !(Target.Flags & cudaStreamNonBlocking);
}

/// Leaves out what the host has waited for, which all later work follows
/// anyway.
static void addWork(Clock &Work, const Stream &Other) {
  const StreamPoint Last = {Other.Slot, Other.Tail.at(Other.Slot)};
  if (!Work.includes(Last) && !table().Awaited.includes(Last))
    Work.add(Other.Tail);
}

Clock workOf(const Stream &Target) {
  Clock Work = Target.Tail;
  if (Target.Kind == StreamKind::Legacy)
    for (const Stream &Other : table().Slots)
      if (Other.Device == Target.Device && isBlocking(Other))
        addWork(Work, Other);
  return Work;
}

Clock workOf(int Device) {
  Clock Work;
  for (const Stream &Other : table().Slots)
    if (Other.Device == Device)
      addWork(Work, Other);
  return Work;
}

Clock allWork() {
  Clock Work;
  for (const Stream &Other : table().Slots)
    addWork(Work, Other);
  return Work;
}

/// With no seed the newest operation goes first, which is the order that a
/// program with a missing wait expects least.
static Stream &chooseStream(const Clock &Work) {
  StreamTable &Table = table();
  Stream *Chosen = nullptr;
  uint64_t Candidates = 0;
  for (Stream &Candidate : Table.Slots) {
    if (Candidate.Pending.empty())
      continue;
    Operation &Next = Candidate.Pending.front();
    if (!Work.includes(Next.Point) ||
        !Table.Finished.includes(Next.After, Next.FirstUnfinished))
      continue;
    ++Candidates;
    if (!Chosen ||
        (options().Seed ? randomBelow(Candidates) == 0
                        : Next.Serial > Chosen->Pending.front().Serial))
      Chosen = &Candidate;
  }
  assert(Chosen && "an operation depends only on earlier ones");
  return *Chosen;
}

static void runOne(const Clock &Work) {
  Stream &Chosen = chooseStream(Work);
  const Operation Next = std::move(Chosen.Pending.front());
  Chosen.Pending.pop_front();
  if (Next.Run && device(Next.Device).StickyError == cudaSuccess) {
    table().Running = &Next;
    if (options().Check)
      beginOperation(Next);
    Next.Run();
    table().Running = nullptr;
  }
  table().Finished.add(Next.Point);
}

void runUntil(const Clock &Work) {
  for (unsigned Slot = 0; !table().Finished.includes(Work, Slot);)
    runOne(Work);
}

StreamPoint enqueue(Stream &Target, std::string Name, std::function<void()> Run,
                    const Clock &After) {
  if (Target.Pending.size() >= MaxPending) {
    Clock Oldest = Target.Pending.front().After;
    Oldest.add(Target.Pending.front().Point);
    runUntil(Oldest);
  }

  Operation New;
  New.Name = std::move(Name);
  New.StreamName = Target.Name;
  if (Run)
    New.Origin = HostTrace::capture();
  New.Run = std::move(Run);
  New.Device = Target.Device;
  New.Serial = ++table().Issued;
  New.Point = {Target.Slot, Target.Tail.at(Target.Slot) + 1};
  New.After = workOf(Target);
  New.After.add(After);
  New.After.add(table().Awaited);
  if (isBlocking(Target))
    New.After.add(legacyStream(Target.Device).Tail);

  Target.Tail = New.After;
  Target.Tail.add(New.Point);
  return Target.Pending.emplace_back(std::move(New)).Point;
}

void waitFor(const Clock &Work) {
  runUntil(Work);
  table().Awaited.add(Work);
}

bool wasAwaited(const Clock &Work) { return table().Awaited.includes(Work); }

bool pollFor(const Clock &Work) {
  if (!table().Finished.includes(Work)) {
    runOne(Work);
    return false;
  }
  table().Awaited.add(Work);
  return true;
}

const Operation *runningOperation() { return table().Running; }

} // namespace cuclad::sim
