// Streams. Work runs only once the host waits for something that needs it, on
// the host thread that waits.

#ifndef CUCLAD_SIMULATOR_MACHINE_STREAMS_H
#define CUCLAD_SIMULATOR_MACHINE_STREAMS_H

#include "Machine/Clock.h"
#include "Support/Locations.h"

#include <deque>
#include <functional>
#include <string>

namespace cuclad::sim {

struct Stream;

struct Operation {
  /// "kernel 'name'", or the runtime call.
  std::string Name;
  std::string StreamName;
  HostTrace Origin;
  int Device = 0;
  StreamPoint Point;
  /// Everything that must finish first.
  Clock After;
  /// What it lists for the slots below this one has finished.
  unsigned FirstUnfinished = 0;
  /// Counts operations in the order in which the host issued them.
  uint64_t Serial = 0;
  std::function<void()> Run;
};

enum class StreamKind : uint8_t { Legacy, PerThread, Internal, Created };

struct Stream {
  StreamKind Kind = StreamKind::Created;
  /// "default", "per-thread", "internal", or a number that counts created
  /// streams.
  std::string Name;
  uint64_t Id = 0;
  int Device = 0;
  unsigned Flags = 0;
  int Priority = 0;
  bool Destroyed = false;
  unsigned Slot = 0;
  /// The last operation issued, and all that precedes it.
  Clock Tail;
  std::deque<Operation> Pending;
};

Stream &createStream(StreamKind Kind, int Device, unsigned Flags);
Stream &legacyStream(int Device);

/// Returns the live stream with this id, or null.
Stream *findStream(uint64_t Id);

/// Destroys the streams that the program made on \p Device.
void destroyStreams(int Device);

/// Appends work to \p Target, to run after \p After too.
StreamPoint enqueue(Stream &Target, std::string Name, std::function<void()> Run,
                    const Clock &After = {});

/// What the host waits for when it waits for a stream, or for a device.
Clock workOf(const Stream &Target);
Clock workOf(int Device);
Clock allWork();

/// Runs \p Work. Whatever the host issues later is ordered after it.
void waitFor(const Clock &Work);

bool wasAwaited(const Clock &Work);

/// Returns whether \p Work is done. If not, it advances a little, so that a
/// loop of queries ends.
bool pollFor(const Clock &Work);

/// Runs \p Work, and orders nothing by doing so. Like every clock here, it must
/// include whatever its operations wait for.
void runUntil(const Clock &Work);

/// Returns null while only host code runs.
const Operation *runningOperation();

} // namespace cuclad::sim

#endif
