#include "Machine/Managed.h"

#include "Machine/Memory.h"
#include "Machine/Streams.h"
#include "Support/Options.h"

#include <sys/mman.h>

namespace cuclad::sim {

static bool IsLocked = false;

static Clock &launches() {
  static auto *All = new Clock;
  return *All;
}

static void setLocked(bool Locked) {
  if (Locked == IsLocked)
    return;
  IsLocked = Locked;
  for (const Allocation *Buffer : liveAllocations())
    if (Buffer->Kind == MemoryKind::Managed && isSimulatedAddress(Buffer->Base))
      mprotect(Buffer->Data, Buffer->Size,
               Locked ? PROT_NONE : PROT_READ | PROT_WRITE);
}

void noteLaunch(StreamPoint Launch) {
  if (!options().ConcurrentManagedAccess)
    launches().add(Launch);
}

void unlockManagedMemory() { setLocked(false); }

void lockManagedMemory() { setLocked(!wasAwaited(launches())); }

} // namespace cuclad::sim
