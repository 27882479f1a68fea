#include "Machine/Memory.h"

#include "Machine/Devices.h"
#include "Support/Report.h"

#include <cstring>
#include <map>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utility>

namespace cuclad::sim {

/// Addresses are not reused until these run out, so stale pointers stay stale.
constexpr size_t LargestArena = size_t{1} << 38;
constexpr size_t MinHeapCharge = 128;
constexpr size_t RecentEntries = 256;

namespace {
struct Arena {
  Arena();

  size_t PageBytes;
  size_t Bytes = LargestArena;
  char *Storage = nullptr;
  /// The same as Storage outside checking mode.
  char *Facade = nullptr;
  /// The offsets between these two are free.
  size_t Cursor = 0, Limit = 0;
  uint64_t LastId = 0;
  std::map<const char *, Allocation> ByBase;
  /// Checking mode looks up each access of each thread.
  std::array<Allocation *, RecentEntries> Recent{};
};
} // namespace

/// Halves the arena until the system grants it. Under a limit, three quarters
/// stay for the program, the threads' stacks and the checks' history.
Arena::Arena() : PageBytes(sysconf(_SC_PAGESIZE)) {
  constexpr size_t SmallestArena = size_t{16} << 20;
  const size_t Ranges = options().Check ? 2 : 1;
  rlimit Allowed = {};
  getrlimit(RLIMIT_AS, &Allowed);
  for (; Bytes >= SmallestArena; Bytes /= 2) {
    if (Ranges * Bytes > Allowed.rlim_cur / 4)
      continue;
    void *Base = mmap(nullptr, Ranges * Bytes, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (Base == MAP_FAILED)
      continue;
    if (mprotect(Base, Bytes, PROT_READ | PROT_WRITE) == 0) {
      Storage = static_cast<char *>(Base);
      Facade = Storage + (Ranges - 1) * Bytes;
      Cursor = PageBytes;
      Limit = Bytes;
      return;
    }
    munmap(Base, Ranges * Bytes);
  }
  fail("cannot reserve address space for device memory; see 'ulimit -v'");
}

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

/// Moves the cursor to the first gap of \p Span bytes, if there is one.
static void recycleAddresses(size_t Span) {
  Arena &Space = arena();
  std::map<size_t, size_t> Taken = {{Space.Bytes, 0}};
  Space.Recent.fill(nullptr);
  for (auto It = Space.ByBase.begin(); It != Space.ByBase.end();) {
    const Allocation &Buffer = It->second;
    if (!Buffer.Freed && isSimulatedAddress(Buffer.Base))
      Taken[Buffer.Data - Space.Storage] = roundToPages(Buffer.Size);
    It = Buffer.Freed ? Space.ByBase.erase(It) : std::next(It);
  }
  size_t Start = Space.PageBytes;
  for (auto [Offset, Size] : Taken) {
    if (Offset >= Start + Span) {
      Space.Cursor = Start;
      Space.Limit = Offset;
      return;
    }
    Start = Offset + Size + Space.PageBytes;
  }
}

void reuseAddresses() { arena().Limit = arena().Cursor; }

/// Returns an offset into the arena, or zero if it is full.
static size_t takeAddresses(size_t Size, size_t Alignment) {
  Arena &Space = arena();
  // The spare page keeps a small overrun out of the next buffer.
  const size_t Span = roundToPages(Size + Alignment - 1) + Space.PageBytes;
  if (Span > Space.Limit - Space.Cursor)
    recycleAddresses(Span);
  if (Span > Space.Limit - Space.Cursor)
    return 0;
  const size_t Start = std::exchange(Space.Cursor, Space.Cursor + Span);
  return Start +
         (-reinterpret_cast<uintptr_t>(Space.Facade + Start) % Alignment);
}

static bool usesDeviceBudget(MemoryKind Kind) {
  return Kind == MemoryKind::Device || Kind == MemoryKind::Pooled;
}

static bool fits(MemoryKind Kind, const Device &Owner, size_t Size) {
  if (Size >= arena().Bytes)
    return false;
  if (Kind == MemoryKind::Reserved)
    return true;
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
  New.Id = ++arena().LastId;
  New.History.reset(Size);
  // A fiber's stack cannot be walked through compiled device code.
  if (Kind != MemoryKind::Heap && Kind != MemoryKind::Literal)
    New.AllocatedAt = HostTrace::capture();
  return New;
}

Allocation *allocate(MemoryKind Kind, int Device, size_t Size,
                     size_t Alignment) {
  const size_t Offset =
      fits(Kind, device(Device), Size) ? takeAddresses(Size, Alignment) : 0;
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
           arena().Bytes;
  };
  return IsIn(arena().Storage) || IsIn(arena().Facade);
}

bool Allocation::isMapped(size_t Offset, size_t Bytes) const {
  size_t Reached = Offset;
  for (auto [Start, Length] : Chunks)
    if (Start <= Reached)
      Reached = std::max(Reached, Start + Length);
  return Reached - Offset >= Bytes;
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
