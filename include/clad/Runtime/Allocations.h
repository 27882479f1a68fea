// The allocations that a gradient call has met, and their shadows.
#pragma once

#include "Pool.h"
#include "Timeline.h"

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

  Home home;
  Origin origin = Origin::Caller;
  /// For a stream-ordered allocation.
  Track bornOn = -1, freedOn = -1;
  cudaMemPool_t pool = nullptr;
  bool escaped = false, released = false;
  /// An unknown call may have freed it.
  bool suspect = false;
  bool isRegistered = false; ///< By the function, which may unregister it.
  bool mayGrow = false;      ///< It is made of chunks, from cuMemMap.

  Allocation *shadow = nullptr;
  Block block;            ///< A shadow's memory.
  bool needsZero = false; ///< Left to the first stream that uses the shadow.
  bool isReused =
      false; ///< A shadow whose primal was freed and given out again.

  /// The user orders their own operations, so those wait only for ours.
  Uses byUser, byRuntime;
  Stamp rewritten; ///< Our latest write.

  // History's part.
  Version *current = nullptr;  ///< What the program last left here, if known.
  Version *resident = nullptr; ///< What a replay has put in its place, if any.
  size_t lastWrite = 0;

  bool hostCanSee() const { return home.space != Space::Device; }
  bool needsFreeHost() const {
    return home.space == Space::Pinned && bornOn < 0;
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
  ~Allocations() {
    for (const Allocation *allocation : all)
      delete allocation;
  }

  const List<Allocation *> &everMet() const { return all; }

  /// Without shadows.
  const List<Allocation *> &visibleToHost() const { return visible; }

  /// Replaces whatever was known about these addresses.
  Allocation &add(Extent extent, Home home, Allocation::Origin origin) {
    visible.makeRoom();
    Allocation &added = place(blank(), extent, home, origin);
    if (added.hostCanSee())
      visible.push(&added);
    return added;
  }

  /// Asks only the table.
  Allocation *known(const volatile void *p) const {
    const size_t above = firstAbove(p);
    return above && sorted[above - 1]->contains(p) ? sorted[above - 1]
                                                   : nullptr;
  }

  /// The addresses around \p p that are in no known allocation, if it is in
  /// none.
  Extent gapAround(const volatile void *p) const {
    const size_t above = firstAbove(p);
    const size_t from =
        above ? address(sorted[above - 1]->base) + sorted[above - 1]->bytes : 0;
    const size_t to =
        above < sorted.size() ? address(sorted[above]->base) : ~size_t(0);
    return {reinterpret_cast<char *>(from), to - from};
  }

  /// Null for ordinary host memory.
  Allocation *find(const volatile void *p) {
    if (!p)
      return nullptr;
    Allocation *found = known(p);
    if (found && found->mayGrow && !found->isSameAs(extentOf(p)))
      failAtSite({}, "using a buffer", nullptr,
                 "its mapped size has changed during the call; call cuMemMap "
                 "before it");
    if (found && isStillThere(*found))
      return found;
    if (found)
      sorted.erase(firstAbove(p) - 1);
    const Home home = homeOf(p);
    if (home.space == Space::Pageable)
      return nullptr;
    const Extent extent = anyExtentOf(p);
    if (!extent.base)
      failAtSite(cudaErrorInvalidValue, "cuMemGetAddressRange", nullptr,
                 "the driver cannot tell the size of a buffer");
    Allocation &added = add(extent, home, Allocation::Origin::Caller);
    added.mayGrow = isFromMemMap(extent);
    return &added;
  }

  /// For a kernel's argument, which may be the end of a range.
  Allocation *findArgument(const volatile void *p) {
    Allocation *found = Suballocations::isEnd(p) ? nullptr : find(p);
    return found || !p ? found : find(bytesOf(p) - 1);
  }

  static bool isStillThere(Allocation &allocation) {
    if (allocation.suspect) {
      // The driver may have rounded up the size that the function asked for.
      const Extent now = anyExtentOf(allocation.base);
      allocation.suspect =
          allocation.origin == Allocation::Origin::Run
              ? now.base != allocation.base || now.bytes < allocation.bytes
              : !allocation.isSameAs(now);
    }
    return !allocation.suspect;
  }

  /// The address in \p primal's shadow that mirrors \p p.
  char *shadowAt(Allocation &primal, const volatile void *p) {
    if (!primal.shadow)
      primal.shadow = &makeShadow(primal);
    return primal.shadow->base + (bytesOf(p) - primal.base);
  }

  /// Gets an adjoint ready for \p track to update. The caller then notes the
  /// use.
  void acquire(Allocation &adjoint, Track track) {
    if (adjoint.needsZero)
      zero(adjoint, timeline.lane(track).device == adjoint.home.device
                        ? track
                        : timeline.privateTrack(adjoint.home.device));
    timeline.wait(track, adjoint.byUser);
    timeline.wait(track, adjoint.byRuntime);
  }

  /// For code that uses shadows behind our back.
  void zeroAllShadows() {
    for (Allocation *allocation : all)
      if (allocation->needsZero)
        zero(*allocation, timeline.privateTrack(allocation->home.device));
  }

  /// The timeline must have been joined or drained.
  cudaError_t freeShadows() noexcept {
    cudaError_t result = cudaSuccess;
    for (Allocation *allocation : all)
      if (const cudaError_t code = Pool::instance().give(
              allocation->block, timeline.lastLane(allocation->home.device)))
        result = code;
    return result;
  }

private:
  static size_t address(const volatile void *p) {
    return reinterpret_cast<size_t>(p);
  }

  size_t firstAbove(const volatile void *p) const {
    return sorted.countWhile([&](const Allocation *each) {
      return address(each->base) <= address(p);
    });
  }

  Allocation &blank() {
    sorted.makeRoom();
    all.makeRoom();
    return *all.push(new Allocation);
  }

  Allocation &place(Allocation &added, Extent extent, Home home,
                    Allocation::Origin origin) {
    static_cast<Extent &>(added) = extent;
    added.home = home;
    added.origin = origin;
    size_t at = firstAbove(extent.base);
    if (at && sorted[at - 1]->contains(extent.base))
      sorted.erase(--at);
    while (at < sorted.size() && extent.contains(sorted[at]->base))
      sorted.erase(at);
    sorted.insert(at, &added);
    return added;
  }

  Allocation &makeShadow(const Allocation &primal) {
    Allocation &shadow = blank();
    const Home home = primal.home;
    if (primal.hostCanSee()) {
      if (home.space == Space::Managed && locksManagedMemory(home.device))
        check(timeline.waitForDevice(home.device), "zeroing a shadow");
      shadow.block =
          Pool::instance().takeHostVisible(home, primal.bytes, "a shadow");
      std::memset(shadow.block.base, 0, primal.bytes);
    } else {
      const Track track = primal.bornOn >= 0
                              ? primal.bornOn
                              : timeline.privateTrack(home.device);
      shadow.block = Pool::instance().take(home.device, primal.bytes,
                                           timeline.lane(track), "a shadow");
      shadow.byRuntime.note(timeline.stamp(track));
      shadow.needsZero = true;
    }
    Meter::counts().use.shadowBytes += primal.bytes;
    return place(shadow, {shadow.block.base, primal.bytes}, home,
                 Allocation::Origin::Shadow);
  }

  void zero(Allocation &shadow, Track track) {
    const Lane lane = timeline.lane(track);
    const OnDevice on(lane.device);
    timeline.wait(track, shadow.byRuntime);
    check(cudaMemsetAsync(shadow.base, 0, shadow.bytes, lane.stream),
          "zeroing a shadow");
    shadow.needsZero = false;
    shadow.byRuntime.note(timeline.stamp(track));
  }

  Timeline &timeline;
  List<Allocation *> all, sorted, visible;
};

} // namespace clad::detail
