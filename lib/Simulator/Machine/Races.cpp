#include "Machine/Races.h"

#include "Machine/Memory.h"
#include "Machine/Ordering.h"
#include "Machine/Streams.h"
#include "Support/Report.h"

#include <algorithm>
#include <cstring>

namespace cuclad::sim {

void Shadow::reset(size_t NewBytes) {
  ReadWindow::closeAll();
  Cells.reset();
  Bytes = NewBytes;
  Shift = WidestShift;
}

void Shadow::refine(size_t Boundaries) {
  const unsigned NewShift = __builtin_ctzll(Boundaries | cellBytes());
  const size_t Count = (Bytes >> NewShift) + 1;
  // calloc leaves the pages of an untouched part of a large buffer unmapped.
  std::unique_ptr<Cell, Free> Finer(
      static_cast<Cell *>(std::calloc(Count, sizeof(Cell))));
  if (!Finer)
    fail(concat("no memory to check a buffer of ", Bytes, " bytes"));
  for (size_t I = 0; Cells && I < Count; ++I) {
    const Cell &Old = Cells.get()[I >> (Shift - NewShift)];
    if (Old.Write.Block || Old.Uses[0].Block)
      Finer.get()[I] = Old;
  }
  ReadWindow::closeAll();
  Cells = std::move(Finer);
  Shift = NewShift;
}

namespace {
/// What a report needs of an operation that may be long over.
struct PastOperation {
  uint32_t FirstBlock;
  StreamPoint Point;
  std::string Name;
  std::string StreamName;
  int Device;
  HostTrace Origin;
};

struct Timeline {
  std::deque<PastOperation> Operations;
  /// For each stream's slot, the counts and first blocks of its operations.
  std::vector<std::vector<std::pair<uint64_t, uint32_t>>> BySlot;
  uint32_t NextBlock = 1;
  /// The running operation: its first block, and what precedes it.
  uint32_t FirstBlock = 1;
  const Clock *After = nullptr;
  /// Every block before this one precedes the running operation.
  uint32_t Horizon = 1;
  std::vector<std::array<uint32_t, 3>> BlockIndices;
  std::array<uint32_t, 3> BlockSize{};
};

/// Checks one access against the cells that it touches.
class Checker {
public:
  Checker(Timeline &Past, const Access &New, const Allocation *Buffer)
      : Past(Past), New(New), Buffer(Buffer),
        Self{New.Block ? New.Block->serial() : Past.FirstBlock,
             New.Block ? New.Block->now() : 0, New.Thread & 1023,
             New.Site & ((1U << SiteBits) - 1),
             static_cast<uint32_t>(New.Kind) & 3} {}

  void run(Shadow &History, const char *Data);

private:
  bool isOrdered(const AccessRecord &Old) const;
  void write(Cell &Word, size_t Done, size_t Width, const char *Data) const;
  void use(Cell &Word, size_t Done) const;
  [[noreturn, gnu::noinline]] void report(const AccessRecord &Old,
                                          size_t Done) const;

  const Timeline &Past;
  const Access &New;
  /// Null for shared memory.
  const Allocation *Buffer;
  AccessRecord Self;
};
} // namespace

static Timeline &timeline() {
  static auto *Instance = new Timeline;
  return *Instance;
}

static const PastOperation &operationOf(uint32_t Block) {
  const std::deque<PastOperation> &All = timeline().Operations;
  return *--std::partition_point(
      All.begin(), All.end(),
      [&](const PastOperation &Old) { return Old.FirstBlock <= Block; });
}

static AccessKind kindOf(const AccessRecord &Record) {
  return static_cast<AccessKind>(Record.Kind);
}

void ReadWindow::open(Allocation &Buffer, size_t ReadSize) {
  if (ReadSize & (ReadSize - 1))
    return;
  Cells = Buffer.History.cellsAt(0, ReadSize);
  Shift = __builtin_ctzll(Buffer.History.cellBytes());
  OpenedIn = Generation;
  Base = reinterpret_cast<uintptr_t>(Buffer.Base);
  End = Buffer.Size - ReadSize + 1;
  Size = ReadSize;
  Data = Buffer.Data;
  Horizon = timeline().Horizon;
  FirstBlock = timeline().FirstBlock;
}

void beginOperation(const Operation &Started) {
  ReadWindow::closeAll();
  Timeline &Past = timeline();
  Past.Horizon = Past.FirstBlock = Past.NextBlock++;
  Past.After = &Started.After;
  Past.BlockIndices.clear();
  for (unsigned Slot = 0; Slot < Past.BySlot.size(); ++Slot) {
    const auto &Earlier = Past.BySlot[Slot];
    auto Unordered = std::partition_point(
        Earlier.begin(), Earlier.end(),
        [&](const auto &Old) { return Old.first <= Started.After.at(Slot); });
    if (Unordered != Earlier.end())
      Past.Horizon = std::min(Past.Horizon, Unordered->second);
  }

  if (Started.Point.Slot >= Past.BySlot.size())
    Past.BySlot.resize(Started.Point.Slot + 1);
  Past.BySlot[Started.Point.Slot].emplace_back(Started.Point.Count,
                                               Past.FirstBlock);
  Past.Operations.push_back({Past.FirstBlock, Started.Point, Started.Name,
                             Started.StreamName, Started.Device,
                             Started.Origin});
}

uint32_t beginBlock(const std::array<uint32_t, 3> &Index,
                    const std::array<uint32_t, 3> &Size) {
  Timeline &Past = timeline();
  if (Past.NextBlock == UINT32_MAX)
    fail("checking mode cannot follow more than 2^32 blocks");
  Past.BlockIndices.push_back(Index);
  Past.BlockSize = Size;
  return Past.NextBlock++;
}

inline bool Checker::isOrdered(const AccessRecord &Old) const {
  if (Old.Block < Past.Horizon)
    return true;
  // Shared memory's history outlives the block that it belonged to.
  if (!Buffer && Old.Block != Self.Block)
    return true;
  if (Old.Block < Past.FirstBlock)
    return Past.After->includes(operationOf(Old.Block).Point);
  return !New.Block ||
         New.Block->sees(New.Thread, Old.Block, Old.Thread, Old.Time);
}

inline void Checker::write(Cell &Word, size_t Done, size_t Width,
                           const char *Data) const {
  const bool Ordered = isOrdered(Word.Write);
  if (!Ordered || kindOf(Word.Write) == AccessKind::AgreedWrite) {
    const bool Agrees =
        New.Stored && std::memcmp(Data + Done, New.Stored + Done, Width) == 0;
    if (Agrees) {
      // Keep the earlier writer in sight of whoever stores another value.
      if (!Ordered)
        Word.Uses[1] = Word.Write;
      Word.Write = Self;
      Word.Write.Kind = static_cast<uint32_t>(isOrdered(Word.Uses[1])
                                                  ? AccessKind::Write
                                                  : AccessKind::AgreedWrite);
      return;
    }
    if (!Ordered)
      report(Word.Write, Done);
  }
  for (const AccessRecord &Old : Word.Uses)
    if (!isOrdered(Old))
      report(Old, Done);
  Word = {Self, {}};
}

inline void Checker::use(Cell &Word, size_t Done) const {
  // The reader may be one of the threads that agreed, which are not all kept.
  const bool MayBeOwn = kindOf(Word.Write) == AccessKind::AgreedWrite &&
                        Word.Write.Block >= Past.FirstBlock &&
                        New.Kind == AccessKind::Read;
  if (!MayBeOwn && !isOrdered(Word.Write))
    report(Word.Write, Done);

  // A kernel may read beside its own atomics, but not beside another stream's.
  if (Past.Horizon != Past.FirstBlock)
    for (const AccessRecord &Old : Word.Uses)
      if (Old.Block < Past.FirstBlock && Old.Kind != Self.Kind &&
          kindOf(Old) < AccessKind::Write && !isOrdered(Old))
        report(Old, Done);

  // Keep second the access that a later write is least likely to follow.
  auto &[Latest, Kept] = Word.Uses;
  auto Distance = [&](const AccessRecord &Old) {
    if (Old.Block != Self.Block)
      return Old.Block < Past.FirstBlock ? 3 : 2;
    return Old.Thread / limits::WarpSize != Self.Thread / limits::WarpSize ? 1
                                                                           : 0;
  };
  if (!isOrdered(Latest) &&
      (isOrdered(Kept) || Distance(Latest) > Distance(Kept)))
    Kept = Latest;
  Latest = Self;
}

inline void Checker::run(Shadow &History, const char *Data) {
  Cell *Word = History.cellsAt(New.Offset, New.Size);
  const size_t Width = History.cellBytes();
  for (size_t Done = 0; Done < New.Size; Done += Width, ++Word) {
    if (New.Kind == AccessKind::Write)
      write(*Word, Done, std::min(Width, New.Size - Done), Data + New.Offset);
    else
      use(*Word, Done);
  }
}

static std::string describeAction(const AccessRecord &Record) {
  constexpr std::array<const char *, 4> Verbs = {"read", "atomic access",
                                                 "write", "write"};
  const bool InKernel = Record.Block != operationOf(Record.Block).FirstBlock;
  return Verbs[Record.Kind] +
         (InKernel ? " at " + describeSite(Record.Site) : "");
}

static std::string describeWithStream(const AccessRecord &Record) {
  const PastOperation &Owner = operationOf(Record.Block);
  return concat(describeAction(Record), " by ", Owner.Name, " on stream ",
                Owner.StreamName, " of device ", Owner.Device, ", issued at ",
                Owner.Origin.describe());
}

static std::string describeWithThread(const AccessRecord &Record) {
  const Timeline &Past = timeline();
  const auto &Block = Past.BlockIndices[Record.Block - Past.FirstBlock - 1];
  const auto &Size = Past.BlockSize;
  return concat(describeAction(Record), " by thread (", Record.Thread % Size[0],
                ',', Record.Thread / Size[0] % Size[1], ',',
                Record.Thread / Size[0] / Size[1], ") of block (", Block[0],
                ',', Block[1], ',', Block[2], ')');
}

void Checker::report(const AccessRecord &Old, size_t Done) const {
  std::vector<std::string> Notes;
  const bool TwoStreams = Old.Block < Past.FirstBlock;
  for (const AccessRecord &Record : {Self, Old})
    Notes.push_back(TwoStreams ? describeWithStream(Record)
                               : describeWithThread(Record));
  if (Buffer)
    Notes.push_back(describeAddress(Buffer->Base + New.Offset + Done));
  fail(TwoStreams ? "unordered use of a buffer by two streams"
                  : concat("race in ", Buffer ? "global" : "shared",
                           " memory in ", Past.Operations.back().Name),
       Notes);
}

[[gnu::flatten]] void checkGlobalAccess(Allocation &Buffer, const Access &New) {
  Timeline &Past = timeline();
  if (!Past.After->includes(Buffer.Birth)) {
    const PastOperation &User = Past.Operations.back();
    fail("unordered use of a buffer by two streams",
         {concat(User.Name, " on stream ", User.StreamName, ", issued at ",
                 User.Origin.describe(), ", does not wait for the allocation"),
          "the buffer is " + Buffer.describe()});
  }
  // A free leaves no history, so it matters only beside unordered work.
  const bool IsFree = New.Kind == AccessKind::Write && !New.Stored;
  if (IsFree && (Past.Horizon == Past.FirstBlock || Buffer.History.isBlank()))
    return;
  Checker(Past, New, &Buffer).run(Buffer.History, Buffer.Data);
}

[[gnu::flatten]] void checkSharedAccess(Shadow &History, const char *Data,
                                        const Access &New) {
  Checker(timeline(), New, nullptr).run(History, Data);
}

} // namespace cuclad::sim
