#include "Device/Block.h"
#include "Device/Hooks.h"
#include "Machine/Memory.h"
#include "Machine/Textures.h"
#include "Support/Random.h"
#include "Support/Report.h"

#include <cstring>

namespace cuclad::sim {

/// A copy, because these hooks run at every access.
static const Options Settings = options();

/// Under a seed, a thread loses its turn before one write in this many. That
/// parts a read from the write that follows it, which is what loses updates.
constexpr uint64_t WritesPerTurn = 4;

static ReadWindow &windowOf(SiteId Site) {
  static std::array<ReadWindow, 256> Windows;
  return Windows[Site % Windows.size()];
}

[[noreturn]] static void reportAccess(const char *Fault, const Access &Attempt,
                                      const std::string &Place) {
  const Thread &Self = runningThread();
  constexpr std::array<const char *, 3> Verbs = {"read", "atomic access",
                                                 "write"};
  fail(concat(Fault, " in kernel '", Self.Owner->launch().Code->Name, "'"),
       {concat(Verbs[static_cast<size_t>(Attempt.Kind)], " of ", Attempt.Size,
               " bytes at ", describeSite(Attempt.Site), " by ",
               Self.describe()),
        Place});
}

static bool isReachable(const Allocation &Buffer, int From) {
  if (Buffer.Device == From || Buffer.isOnHost() ||
      Buffer.Kind == MemoryKind::Managed ||
      Buffer.Kind == MemoryKind::Reserved || Buffer.Kind == MemoryKind::Literal)
    return true;
  return Buffer.Kind == MemoryKind::Pooled ? (Buffer.Guests >> From & 1) != 0
                                           : device(From).Peers[Buffer.Device];
}

static void *checkGlobal(void *Address, Access &Attempt) {
  Allocation *Buffer = findAllocation(Address);
  if (!Buffer || !Buffer->contains(Address, Attempt.Size))
    reportAccess("bad address", Attempt, describeAddress(Address));
  if (Buffer->Freed)
    reportAccess("use of freed memory", Attempt, describeAddress(Address));
  if (!isReachable(*Buffer, runningThread().Owner->launch().Device))
    reportAccess("access to another device's memory without peer access",
                 Attempt, describeAddress(Address));
  if (Buffer->Kind == MemoryKind::Literal) {
    if (Attempt.Kind == AccessKind::Write)
      reportAccess("write to a constant", Attempt, describeAddress(Address));
    return Address;
  }
  Attempt.Offset = Buffer->offsetOf(Address);
  checkGlobalAccess(*Buffer, Attempt);
  if (Attempt.Kind == AccessKind::Read && Buffer->Kind != MemoryKind::Reserved)
    windowOf(Attempt.Site).open(*Buffer, Attempt.Size);
  return Buffer->dataAt(Address);
}

static void requireAligned(const void *Address, const Access &Attempt,
                           uint64_t Alignment) {
  // A type may claim more alignment than any instruction that moves it needs.
  Alignment =
      std::min({Alignment, Attempt.Size & -Attempt.Size, hooks::WidestAccess});
  if (reinterpret_cast<uintptr_t>(Address) & (Alignment - 1))
    reportAccess("misaligned address", Attempt,
                 concat("the address must be a multiple of ", Alignment));
}

/// Returns where the bytes are, once the access has passed every check.
static void *resolve(void *Address, Access &&Attempt, uint64_t Alignment) {
  const Thread &Self = runningThread();
  if (!Settings.Check)
    return Address;
  requireAligned(Address, Attempt, Alignment);
  if (Self.Stack->holds(Address))
    return Address;
  Block &Owner = *Self.Owner;
  Attempt.Block = &Owner.order();
  Attempt.Thread = Self.Rank;
  if (!Owner.isShared(Address))
    return checkGlobal(Address, Attempt);

  Attempt.Offset = Owner.sharedOffset(Address);
  if (!Owner.isSharedVariable(Attempt.Offset, Attempt.Size))
    reportAccess("bad address", Attempt,
                 "the address is in shared memory, but outside its variables");
  checkSharedAccess(Owner.sharedHistory(), Owner.shared(), Attempt);
  return Address;
}

static Access attempt(AccessKind Kind, size_t Size, SiteId Site,
                      const void *Stored = nullptr) {
  Access Attempt;
  Attempt.Kind = Kind;
  Attempt.Size = Size;
  Attempt.Site = Site;
  Attempt.Stored = static_cast<const char *>(Stored);
  return Attempt;
}

static void maybeYield() {
  if (Settings.Seed && randomBelow(WritesPerTurn) == 0)
    runningThread().Owner->yield();
}

void *hooks::read(void *Address, uint64_t Size, uint64_t Alignment,
                  SiteId Site) {
  if (char *Data = windowOf(Site).tryRead(Address, Size))
    return Data;
  return resolve(Address, attempt(AccessKind::Read, Size, Site), Alignment);
}

void *hooks::atomic(void *Address, uint64_t Size, uint32_t Use, SiteId Site) {
  // A lone store may be the second half of an update, which must not be split.
  if (Use & AtomicReads)
    maybeYield();
  if (!Settings.Check)
    return Address;
  const Thread &Self = runningThread();
  if (Use & AtomicReads)
    Self.Owner->order().atomicRead(Self.Rank, Address);
  void *Data = resolve(Address, attempt(AccessKind::Atomic, Size, Site), Size);
  if (Use & AtomicWrites)
    Self.Owner->order().atomicWrite(Self.Rank, Address);
  return Data;
}

static void store(void *Address, const void *Value, uint64_t Size,
                  uint64_t Alignment, SiteId Site) {
  std::memmove(resolve(Address, attempt(AccessKind::Write, Size, Site, Value),
                       Alignment),
               Value, Size);
}

void hooks::write(void *Address, const void *Value, uint64_t Size,
                  uint64_t Alignment, SiteId Site) {
  maybeYield();
  store(Address, Value, Size, Alignment, Site);
}

void hooks::copy(void *To, void *From, uint64_t Size, uint64_t ToAlignment,
                 uint64_t FromAlignment, SiteId Site) {
  maybeYield();
  if (Size != 0)
    store(To, read(From, Size, FromAlignment, Site), Size, ToAlignment, Site);
}

void hooks::fill(void *To, uint32_t Byte, uint64_t Size, uint64_t Alignment,
                 SiteId Site) {
  maybeYield();
  if (Size != 0)
    store(To, std::string(Size, static_cast<char>(Byte)).data(), Size,
          Alignment, Site);
}

void hooks::checkAlignment(const void *Address, uint64_t Size,
                           uint64_t Alignment, uint32_t Writes, SiteId Site) {
  if (Size != 0)
    requireAligned(
        Address,
        attempt(Writes ? AccessKind::Write : AccessKind::Read, Size, Site),
        Alignment);
}

void hooks::checkLocal(uint64_t Offset, uint64_t Size, uint64_t Limit,
                       SiteId Site) {
  if (Offset <= Limit && Size <= Limit - Offset)
    return;
  const Thread &Self = runningThread();
  fail(concat("bad address in kernel '", Self.Owner->launch().Code->Name, "'"),
       {concat("access of ", Size, " bytes at ", describeSite(Site), " by ",
               Self.describe()),
        concat("the address is at offset ", static_cast<int64_t>(Offset),
               " of a local variable of ", Limit, " bytes")});
}

uint32_t hooks::fetch(uint64_t Texture, uint32_t Index, uint32_t Channel,
                      SiteId Site) {
  uint32_t Word = 0;
  const auto Found = textures().find(Texture);
  if (Found == textures().end())
    reportAccess("bad texture", attempt(AccessKind::Read, sizeof(Word), Site),
                 "it was never made, or has been destroyed");
  const auto &[Base, Format, Bytes] = Found->second.res.linear;
  const uint64_t Channels = (Format.x + Format.y + Format.z + Format.w) / 32;
  if (Channel < Channels && Index < Bytes / sizeof(Word) / Channels)
    std::memcpy(&Word,
                read(static_cast<uint32_t *>(Base) + Index * Channels + Channel,
                     sizeof(Word), sizeof(Word), Site),
                sizeof(Word));
  return Word;
}

uint32_t hooks::spaceOf(const void *Address) {
  const Thread &Self = runningThread();
  if (Self.Stack->holds(Address))
    return Local;
  if (Self.Owner->isShared(Address))
    return Shared;
  const Allocation *Buffer = findAllocation(Address);
  return Buffer && Buffer->IsConstant ? Constant : Global;
}

void *hooks::heapAllocate(uint64_t Size, SiteId Site) {
  Allocation *Buffer =
      allocate(MemoryKind::Heap, runningThread().Owner->launch().Device,
               std::max<uint64_t>(Size, 1));
  if (!Buffer)
    return nullptr;
  Buffer->Label = describeSite(Site);
  poison(Buffer->Data, Buffer->Size);
  return Buffer->Base;
}

void hooks::heapFree(void *Address, SiteId Site) {
  if (!Address)
    return;
  Allocation *Buffer = findLive(Address);
  const Thread &Self = runningThread();
  if (!Buffer || Buffer->Kind != MemoryKind::Heap || Buffer->Base != Address)
    fail(concat("bad free in kernel '", Self.Owner->launch().Code->Name, "'"),
         {concat("at ", describeSite(Site), " by ", Self.describe()),
          describeAddress(Address)});
  deallocate(*Buffer);
}

} // namespace cuclad::sim
