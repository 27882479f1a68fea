// The allocations that a gradient call has met, and their shadows.
#pragma once

#include "Pool.h"
#include "Timeline.h"

#include <cstring>

namespace clad::detail {

struct Version;

/// Device, managed or pinned memory: a primal, a shadow or a user's adjoint.
struct Allocation : Extent {
  enum class Origin : unsigned char {
    Caller, ///< Found through the driver.
    Symbol,
    Run, ///< Allocated by the function, so freed if that throws.
    Shadow
  };

  Location location;
  Origin origin = Origin::Caller;
  /// For a stream-ordered allocation.
  StreamId bornOn = -1, freedOn = -1;
  cudaMemPool_t pool = nullptr;
  bool escaped = false, released = false;
  /// An unknown call may have freed it.
  bool suspect = false;
  bool isRegistered = false; ///< By the function, which may unregister it.
  bool mayGrow = false;      ///< It is made of chunks, from cuMemMap.

  Allocation *shadow = nullptr;
  Block block;            ///< A shadow's memory.
  bool needsZero = false; ///< Left to the first stream that uses the shadow.
  /// A shadow whose primal was freed and given out again.
  bool isReused = false;

  /// The user orders their own operations, so those wait only for ours.
  Uses byUser, byRuntime;
  Stamp rewritten; ///< Our latest write.

  // History's part.
  /// What the program last left here, where that matters, by address.
  std::map<char *, Version *> live;
  size_t lastWrite = 0;
  /// How many of the host's stores have met a version since then.
  size_t hostStores = 0;

  bool isRecent = false;
  Allocation *nextRecent = nullptr;

  bool hostCanSee() const { return location.space != Space::Device; }
  bool needsFreeHost() const {
    return location.space == Space::Pinned && bornOn < 0;
  }

  /// Adjoints count too: one may share its allocation with a primal.
  void noteOurWrite(Stamp done) {
    byRuntime.note(done);
    rewritten = done;
  }
};

class Allocations : Immovable {
public:
  explicit Allocations(Timeline &order) : timeline(order) {}

  std::deque<Allocation> &everMet() { return all; }

  /// Without shadows, and without those that have been released.
  const std::vector<Allocation *> &visibleToHost();

  /// Gives in turn each allocation that has been added or looked up since it
  /// was last given, and then null.
  Allocation *takeRecent();

  /// Replaces whatever was known about these addresses.
  Allocation &add(Extent extent, Location location, Allocation::Origin origin);

  /// For memory that is about to be freed for good. Returns its address.
  void *forget(Allocation &allocation);

  /// Asks only the table.
  Allocation *known(const volatile void *p) const;

  /// The addresses around \p p that are in no known allocation, if it is in
  /// none.
  Extent gapAround(const volatile void *p) const;

  /// Null for ordinary host memory.
  Allocation *find(const volatile void *p);

  /// For a kernel's argument, which may be the end of a range.
  Allocation *findArgument(const volatile void *p) {
    Allocation *found = SuballocationList::isEnd(p) ? nullptr : find(p);
    return found || !p ? found : find(bytesOf(p) - 1);
  }

  static bool isStillThere(Allocation &allocation);

  /// The address in \p primal's shadow that mirrors \p p.
  char *shadowAt(Allocation &primal, const volatile void *p);

  /// Gets an adjoint ready for \p streamId to update. The caller then notes the
  /// use.
  void acquire(Allocation &adjoint, StreamId streamId);

  /// For code that uses shadows behind our back.
  void zeroAllShadows();

  /// The timeline must have been joined or drained.
  cudaError_t freeShadows() noexcept;

private:
  static size_t address(const volatile void *p) {
    return reinterpret_cast<size_t>(p);
  }

  Allocation *noteRecent(Allocation *allocation) const;

  void place(Allocation &added, Extent extent, Location location);

  Allocation &makeShadow(const Allocation &primal);

  void zero(Allocation &shadow, StreamId streamId);

  Timeline &timeline;
  std::deque<Allocation> all;
  std::map<size_t, Allocation *> byAddress;
  std::vector<Allocation *> visible;
  mutable Allocation *recent = nullptr;
};

} // namespace clad::detail
