#include "Api/Process.h"

#include "Api/Call.h"
#include "Device/Signals.h"
#include "Machine/Managed.h"

#include <cstdlib>

namespace cuclad::sim {

static bool Started = false;
static bool Ended = false;
static int ExitStatus = 0;

void startProcess() {
  if (Started)
    return;
  Started = true;
  installSignalHandlers();
  on_exit([](int Status, void * /*Context*/) { ExitStatus = Status; }, nullptr);
}

bool hasProgramEnded() { return Ended; }

static void reportLeaks() {
  constexpr size_t MaxListed = 10;
  std::vector<std::string> Notes;
  size_t Count = 0;
  for (const Allocation *Buffer : liveAllocations()) {
    const bool IsProgramsToFree = Buffer->Kind != MemoryKind::Variable &&
                                  Buffer->Kind != MemoryKind::Literal &&
                                  Buffer->Kind != MemoryKind::Registered;
    // A device that has failed refuses to free anything.
    if (IsProgramsToFree && device(Buffer->Device).StickyError == cudaSuccess &&
        ++Count <= MaxListed)
      Notes.push_back(Buffer->describe());
  }
  if (Count != 0)
    fail(concat("leak of ", Count, Count == 1 ? " allocation" : " allocations"),
         Notes);
}

// The loader finalises a library after everything that depends on it, so this
// runs after the program's static destructors and atexit handlers.
[[gnu::destructor]] static void endProcess() {
  const std::lock_guard<std::recursive_mutex> Lock(runtimeLock());
  Ended = true;
  if (!Started || ExitStatus != 0 || runningOperation())
    return;
  // Work that nothing waited for may still print, or fail a check.
  unlockManagedMemory();
  runUntil(allWork());
  if (options().Check)
    reportLeaks();
}

} // namespace cuclad::sim
