#include "Machine/Memory.h"

#include "Machine/Devices.h"
#include "Support/Report.h"

#include <cstring>
#include <map>
#include <sys/mman.h>
#include <unistd.h>

namespace cuclad::sim {

/// Addresses are not reused until these run out, so stale pointers stay stale.
constexpr size_t ArenaBytes = size_t{1} << 38;
constexpr size_t MinHeapCharge = 128;
constexpr size_t RecentEntries = 256;

namespace {
struct Arena {
  Arena();

  size_t PageBytes;
  char *Storage;
  /// The same as Storage outside checking mode.
  char *Facade;
  size_t Cursor;
  std::map<const char *, Allocation> ByBase;
  /// Checking mode looks up each access of each thread.
  std::array<Allocation *, RecentEntries> Recent{};
};
} // namespace

static char *reserve(int Protection) {
  void *Base = mmap(nullptr, ArenaBytes, Protection,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (Base == MAP_FAILED)
    fail(concat("cannot reserve ", ArenaBytes >> 30,
                " GiB of address space for device memory; see 'ulimit -v'"));
  return static_cast<char *>(Base);
}

Arena::Arena()
    : PageBytes(sysconf(_SC_PAGESIZE)),
      Storage(reserve(PROT_READ | PROT_WRITE)),
      Facade(options().Check ? reserve(PROT_NONE) : Storage),
      Cursor(PageBytes) {}

static Arena &arena() {
  static auto *Instance = new Arena;
  return *Instance;
}

static size_t roundToPages(size_t Size) {
  const size_t Page = arena().PageBytes;
  return (Size + Page - 1) / Page * Page;
}

static void forget(const Allocation &Buffer) {
  arena().Recent.fill(nullptr);
  const char *Base = Buffer.Base;
  arena().ByBase.erase(Base);
}

/// Moves the cursor to the start of the arena's widest gap.
static size_t recycleAddresses() {
  Arena &Space = arena();
  std::map<size_t, size_t> Taken = {{ArenaBytes, 0}};
  Space.Recent.fill(nullptr);
  for (auto It = Space.ByBase.begin(); It != Space.ByBase.end();) {
    const Allocation &Buffer = It->second;
    if (!Buffer.Freed && isSimulatedAddress(Buffer.Base))
      Taken[Buffer.Data - Space.Storage] = roundToPages(Buffer.Size);
    It = Buffer.Freed ? Space.ByBase.erase(It) : std::next(It);
  }
  size_t Start = Space.PageBytes;
  size_t Widest = 0;
  for (auto [Offset, Size] : Taken) {
    if (Offset > Start && Offset - Start > Widest) {
      Widest = Offset - Start;
      Space.Cursor = Start;
    }
    Start = Offset + Size + Space.PageBytes;
  }
  return Space.Cursor + Widest;
}

/// Returns an offset into the arena, or zero if it is full.
static size_t takeAddresses(size_t Size) {
  static size_t Limit = ArenaBytes;
  Arena &Space = arena();
  // The spare page keeps a small overrun out of the next buffer.
  const size_t Span = roundToPages(Size) + Space.PageBytes;
  if (Span > Limit - Space.Cursor)
    Limit = recycleAddresses();
  if (Span > Limit - Space.Cursor)
    return 0;
  Space.Cursor += Span;
  return Space.Cursor - Span;
}

static bool usesDeviceBudget(MemoryKind Kind) {
  return Kind == MemoryKind::Device || Kind == MemoryKind::Pooled;
}

static bool fits(MemoryKind Kind, const Device &Owner, size_t Size) {
  if (Size >= ArenaBytes)
    return false;
  if (usesDeviceBudget(Kind))
    return Owner.UsedBytes + Size <= options().MemoryBytes;
  if (Kind == MemoryKind::Heap)
    return Owner.HeapUsedBytes + std::max(Size, MinHeapCharge) <=
           Owner.HeapBytes;
  return Size / arena().PageBytes <
         static_cast<size_t>(sysconf(_SC_PHYS_PAGES));
}

Allocation &adopt(MemoryKind Kind, int Device, void *Base, size_t Size) {
  Allocation &New = arena().ByBase[static_cast<char *>(Base)];
  New.Kind = Kind;
  New.Device = Device;
  New.Base = New.Data = static_cast<char *>(Base);
  New.Size = Size;
  New.History.reset(Size);
  // A fiber's stack cannot be walked through compiled device code.
  if (Kind != MemoryKind::Heap && Kind != MemoryKind::Literal)
    New.AllocatedAt = HostTrace::capture();
  return New;
}

Allocation *allocate(MemoryKind Kind, int Device, size_t Size) {
  const size_t Offset =
      fits(Kind, device(Device), Size) ? takeAddresses(Size) : 0;
  if (Offset == 0)
    return nullptr;
  if (usesDeviceBudget(Kind))
    device(Device).UsedBytes += Size;
  if (Kind == MemoryKind::Heap)
    device(Device).HeapUsedBytes += std::max(Size, MinHeapCharge);

  const bool HostMayTouch =
      Kind == MemoryKind::Managed || Kind == MemoryKind::Pinned;
  char *Range = HostMayTouch ? arena().Storage : arena().Facade;
  Allocation &New = adopt(Kind, Device, Range + Offset, Size);
  New.Data = arena().Storage + Offset;
  return &New;
}

void poison(void *Data, size_t Size) { std::memset(Data, 0xff, Size); }

void release(Allocation &Buffer) {
  Buffer.Released = true;
  if (Buffer.PoolBytes)
    *Buffer.PoolBytes -= Buffer.Size;
  if (usesDeviceBudget(Buffer.Kind))
    device(Buffer.Device).UsedBytes -= Buffer.Size;
  if (Buffer.Kind == MemoryKind::Heap)
    device(Buffer.Device).HeapUsedBytes -= std::max(Buffer.Size, MinHeapCharge);
  else
    Buffer.ReleasedAt = HostTrace::capture();
}

void deallocate(Allocation &Buffer) {
  if (!Buffer.Released)
    release(Buffer);
  const bool Owned =
      isSimulatedAddress(Buffer.Base) && Buffer.Kind != MemoryKind::Registered;
  if (Owned)
    madvise(Buffer.Data, roundToPages(Buffer.Size), MADV_DONTNEED);
  Buffer.Freed = true;
  Buffer.History.reset(0);
  if (!Owned || !options().Check)
    forget(Buffer);
}

Allocation *findAllocation(const void *Address) {
  Arena &Space = arena();
  constexpr unsigned RecentShift = 12;
  Allocation *&Recent =
      Space.Recent[(reinterpret_cast<uintptr_t>(Address) >> RecentShift) %
                   RecentEntries];
  if (Recent && Recent->contains(Address, 1))
    return Recent;
  auto It = Space.ByBase.upper_bound(static_cast<const char *>(Address));
  if (It == Space.ByBase.begin() || !std::prev(It)->second.contains(Address, 1))
    return nullptr;
  Recent = &std::prev(It)->second;
  return Recent;
}

Allocation *findLive(const void *Address) {
  Allocation *Buffer = findAllocation(Address);
  return Buffer && !Buffer->Released ? Buffer : nullptr;
}

std::vector<Allocation *> liveAllocations() {
  std::vector<Allocation *> Live;
  for (auto &[Base, Buffer] : arena().ByBase)
    if (!Buffer.Released)
      Live.push_back(&Buffer);
  return Live;
}

bool isSimulatedAddress(const void *Address) {
  auto IsIn = [&](const char *Range) {
    return reinterpret_cast<uintptr_t>(Address) -
               reinterpret_cast<uintptr_t>(Range) <
           ArenaBytes;
  };
  return IsIn(arena().Storage) || IsIn(arena().Facade);
}

std::string Allocation::describe() const {
  if (Kind == MemoryKind::Variable)
    return concat("variable '", Label, "' of ", Size, " bytes");
  if (Kind == MemoryKind::Literal)
    return concat("a constant of ", Size, " bytes");
  if (Kind == MemoryKind::Heap)
    return concat(Size, " bytes of the device heap allocated at ", Label);
  const char *Where = Kind == MemoryKind::Managed ? "managed" : "device";
  std::string Text = concat(Size, " bytes of ", isOnHost() ? "pinned" : Where,
                            " memory allocated at ", AllocatedAt.describe());
  return Released ? concat(Text, " and freed at ", ReleasedAt.describe())
                  : Text;
}

std::string describeAddress(const void *Address) {
  const Allocation *Nearest = nullptr;
  size_t Distance = 16 * arena().PageBytes;
  for (const auto &[Base, Buffer] : arena().ByBase) {
    const size_t Offset = Buffer.offsetOf(Address);
    const size_t Gap =
        Offset < Buffer.Size ? 0 : std::min(Offset - Buffer.Size + 1, -Offset);
    if (Gap < Distance && (Gap == 0 || isSimulatedAddress(Base))) {
      Distance = Gap;
      Nearest = &Buffer;
    }
  }
  if (!Nearest)
    return concat("address ", Address, " is in no CUDA allocation");
  return concat("the address is at offset ",
                static_cast<ptrdiff_t>(Nearest->offsetOf(Address)), " of ",
                Nearest->describe());
}

} // namespace cuclad::sim
