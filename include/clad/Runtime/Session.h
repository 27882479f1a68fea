// The device side of one gradient call: what it tracks, and how it ends.
#pragma once

#include "History.h"
#include "KernelPlan.h"
#include "Logs.h"
#include "Releases.h"
#include "WideSums.h"

namespace clad::detail {

/// A launch whose pullback is yet to come.
struct Launched {
  struct Argument {
    char *primal, *adjoint;
    Allocation *primalIn, *adjointIn;
  };

  KernelPlan *plan = nullptr;
  LaunchConfig config;
  const char *where = nullptr;
  Variant variant = Neither; ///< Neither if the launch failed.
  bool tooLarge = false;     ///< The gradient cannot have such blocks.
  bool replayable = false;
  Track track = -1;
  size_t index = 0;
  List<Argument> arguments;
  Accesses reads;
};

/// A copy, or with no source a memset.
struct Write {
  /// In place of a size, for a region with gaps.
  static constexpr size_t Strided = ~size_t(0);

  const char *name;
  void *dst;
  const void *src;
  size_t bytes;
  cudaStream_t stream;
};

/// Makes no CUDA call unless the function does, so it works without a device.
class Session : Immovable {
public:
  static Session *&current() {
    static thread_local Session *innermost = nullptr;
    return innermost;
  }

  Session() : allocations(timeline), history(timeline), outer(current()) {
    current() = this;
  }

  ~Session() {
    abandon();
    for (const Launched *launch : launches)
      delete launch;
    current() = outer;
  }

  Meter meter;
  Timeline timeline;
  Allocations allocations;
  History history;
  Logs logs{timeline, history};
  WideSums wideSums;
  List<Launched *> launches;
  Releases releases;
  /// A pullback may read memory that is not among its arguments.
  bool followsPointers = false;
  /// Host code may write these addresses without further notice.
  Extent quiet{nullptr, ~size_t(0)};

  /// Call before any work on a device that may read the user's memory.
  void endHostWrites() {
    quiet = {};
    logs.close();
  }

  /// Issues one of the user's operations.
  cudaError_t perform(const char *name, Accesses &accesses, Track track,
                      bool replayable, Closure issue) {
    endHostWrites();
    for (const Access &access : accesses)
      replayable &= !access.of->isRegistered;
    history.prepare(accesses, track, replayable);
    const cudaError_t code = issue();
    const bool record =
        code == cudaSuccess && replayable && history.isRecording();
    history.commit(accesses, track, record ? history.addStep(issue) : nullptr);
    debugWait(timeline.lane(track), name);
    return code;
  }

  cudaError_t write(const Write &what, Closure issue) {
    const Site site;
    Allocation *to = what.bytes ? allocations.find(what.dst) : nullptr;
    Allocation *from = what.bytes ? allocations.find(what.src) : nullptr;
    if (!to && !from)
      return issue();
    const Track track = timeline.trackOf(what.stream, currentDevice());
    Accesses accesses;
    accesses.add(
        {to, true, to && what.dst == to->base && what.bytes == to->bytes});
    accesses.add({from});
    // The host refills a pinned buffer as it does any other.
    const bool isUpload =
        what.src && (!from || from->home.space == Space::Pinned);
    if (isUpload && to && !to->hostCanSee() && logs.suits(*to, what.bytes)) {
      endHostWrites();
      return logs.upload(*to, {bytesOf(what.dst), what.bytes}, from, track,
                         issue);
    }
    return perform(what.name, accesses, track, to && !isUpload, issue);
  }

  /// The function has freed \p allocation, on \p track or after a wait.
  void release(Allocation &allocation, Track track) {
    constexpr size_t remembered = 64;
    allocation.released = true;
    allocation.freedOn = track;
    if (allocation.origin != Allocation::Origin::Run || allocation.hostCanSee())
      return;
    spares.push(&allocation);
    if (spares.size() > remembered)
      spares.erase(0);
  }

  /// A freed buffer that CUDA too could give out now. Its old contents then
  /// become a snapshot, within the budget, and no new shadow is needed.
  Allocation *reuse(size_t bytes, Track track, cudaMemPool_t pool) {
    const int device =
        track < 0 ? currentDevice() : timeline.lane(track).device;
    for (size_t i = 0; i < spares.size() && !followsPointers; ++i) {
      Allocation &spare = *spares[i];
      if (spare.bytes != bytes || spare.home.device != device ||
          spare.pool != pool || spare.freedOn != track ||
          (spare.bornOn < 0) != (track < 0))
        continue;
      Accesses accesses;
      accesses.add({&spare, true, true});
      perform("reusing a buffer", accesses,
              track < 0 ? timeline.trackOf(nullptr, device) : track, true,
              Closure([] { return cudaSuccess; }));
      if (track < 0)
        timeline.waitOnHost(spare.byRuntime, "taking a snapshot");
      spares.erase(i);
      spare.released = spare.escaped = false;
      if (spare.shadow)
        spare.shadow->isReused = true;
      return &spare;
    }
    return nullptr;
  }

  /// The function must not take another path because of memory that we hold.
  void blameShortage(cudaError_t code, size_t bytes) const {
    size_t free = 0, total = 0, held = Meter::counts().heldBytes;
    if (code != cudaErrorMemoryAllocation ||
        cudaMemGetInfo(&free, &total) != cudaSuccess)
      return;
    for (const Allocation *allocation : allocations.everMet())
      held += allocation->released && !allocation->hostCanSee()
                  ? allocation->bytes
                  : 0;
    if (bytes > free && bytes <= free + held)
      check(code, "making room for the function's own allocation");
  }

  /// Returns false if one of \p pointers is to memory that is not tracked.
  bool addArguments(Accesses &accesses,
                    std::initializer_list<const volatile void *> pointers,
                    bool written) {
    bool tracked = true;
    for (const volatile void *p : pointers) {
      Allocation *allocation = allocations.findArgument(p);
      accesses.add({allocation, written});
      tracked &= allocation || !p;
    }
    return tracked;
  }

  /// For a kernel that could write any buffer.
  void addAllAsWritten(Accesses &accesses) const {
    for (Allocation *allocation : allocations.everMet())
      if (allocation->current && !allocation->released &&
          Allocations::isStillThere(*allocation))
        accesses.add({allocation, true});
  }

  /// Decides now which variant the pullback will be, and so what it will read.
  Launched &addLaunch(KernelPlan &plan, const LaunchConfig &config,
                      std::initializer_list<Buffer> buffers, Integers integers,
                      Accesses &accesses) {
    checkBufferCount(plan, buffers.size());
    const int device = currentDevice();
    const KernelFacts &facts = plan.on(device);
    const KernelNeeds &needs = facts.needs;
    launches.makeRoom();
    Launched &launch = *launches.push(new Launched);
    launch.plan = &plan;
    launch.config = config;
    launch.where = Site::current();
    launch.track = timeline.trackOf(config.stream, device);
    launch.index = history.now();

    AliasTest aliases;
    for (const Buffer &buffer : buffers) {
      const bool written = needs.writes >> launch.arguments.size() & 1;
      const bool unused = needs.unused >> launch.arguments.size() & 1;
      const Launched::Argument argument =
          launch.arguments.push(resolve(unused ? Buffer{} : buffer));
      if (argument.primal)
        aliases.add(argument.primalIn, written);
      if (argument.adjoint)
        aliases.add(argument.adjointIn, true);
    }
    if (!isValid(config, facts))
      return launch;
    launch.variant = chooseVariant(config, facts, aliases.passed(), integers);
    launch.tooLarge = launch.variant == Neither;
    launch.replayable = !needs.hasSideEffects;
    followsPointers |= needs.hasSideEffects;
    if (needs.writesElsewhere)
      addAllAsWritten(accesses);
    const Variant variant = launch.tooLarge ? General : launch.variant;
    const auto pulled = needs.reads[variant] | needs.clobbers[variant];
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
      const Launched::Argument &argument = launch.arguments[i];
      const bool isPulled = pulled >> i & 1;
      // If the kernel read it, the original would fault. A device that can
      // reach such memory cannot have it snapshotted.
      const bool isOnHost = argument.primal && !argument.primalIn;
      if (isOnHost && buffers.begin()[i].isField && !facts.reachesPageable)
        continue;
      if (isOnHost && isPulled)
        failOnHostPointer(plan, i, false);
      if (argument.adjoint && !argument.adjointIn)
        failOnHostPointer(plan, i, true);
      launch.replayable &= argument.primalIn || !argument.primal;
      accesses.add(
          {argument.primalIn, bool(needs.writes >> i & 1), false, isPulled});
    }
    return launch;
  }

  static void settleLaunch(Launched &launch, const Accesses &accesses,
                           bool succeeded) {
    for (const Access &access : accesses)
      if (access.pulled)
        launch.reads.push(access);
    if (!succeeded)
      launch.variant = Neither;
    else if (launch.tooLarge)
      failOnBlock(*launch.plan, launch.config,
                  launch.plan->on(currentDevice()));
  }

  /// Gets an adjoint ready for \p track to update.
  void acquireAdjoint(Allocation &adjoint, Track track) {
    // It may share an allocation with a primal that a replay has displaced.
    history.replayer.putBack(adjoint);
    allocations.acquire(adjoint, track);
  }

  /// \p bytes is zero if it is not known.
  __attribute__((noinline)) void willWrite(const volatile void *p,
                                           size_t bytes) {
    Allocation *allocation = allocations.known(p);
    if (!allocation) {
      quiet = allocations.gapAround(p);
      return;
    }
    quiet = bytes && allocation->hostCanSee() && !allocation->isRegistered
                ? logs.store(*allocation, {bytesOf(p), bytes})
                : Extent();
    if (!quiet.bytes) {
      expose(*allocation);
      quiet = *allocation;
    }
  }

  void willWriteAll() {
    if (quiet.bytes == ~size_t(0))
      return;
    for (Allocation *allocation : allocations.everMet())
      if (!allocation->released &&
          allocation->origin != Allocation::Origin::Shadow)
        expose(*allocation);
    quiet = {nullptr, ~size_t(0)};
  }

  void willWriteOnHost() {
    for (Allocation *allocation : allocations.visibleToHost())
      if (!allocation->released)
        expose(*allocation);
  }

  /// The program is about to map \p range, which it may have unmapped as far as
  /// it knows. Pullbacks get snapshots of what lies there.
  void reclaim(Extent range) {
    for (Extent old; (old = releases.unmappedIn(range)).bytes;) {
      if (Allocation *allocation = allocations.known(old.base)) {
        if (allocation->shadow && !allocation->mayGrow && !old.isSameAs(range))
          failAtSite({}, "registering memory", nullptr,
                     "it overlaps another range that carried a derivative; "
                     "register one range for the whole call");
        expose(*allocation);
      }
      releases.unmapNow(old);
    }
  }

  /// Keeps what pullbacks need of \p allocation, which may then change or go.
  void expose(Allocation &allocation) {
    logs.cancel(allocation);
    history.prepareUnseenWrite(allocation);
    allocation.suspect =
        allocation.origin == Allocation::Origin::Caller || allocation.escaped;
  }

  void synchronize() {
    history.replayer.putBackAll();
    allocations.zeroAllShadows();
    timeline.waitOnHost(timeline.join(), "waiting for the reverse sweep");
  }

  void finish() {
    if (closed)
      return;
    history.replayer.putBackAll();
    const Stamp end = timeline.join();
    if (releases.waits())
      timeline.waitOnHost(end, "waiting for the reverse sweep");
    check(close(), "releasing the memory and streams of a gradient");
  }

  void abandon() noexcept {
    if (closed)
      return;
#ifdef __cpp_exceptions
    try {
      history.replayer.putBackAll();
    } catch (...) { // NOLINT(bugprone-empty-catch): another is on its way out.
    }
#endif
    timeline.drain();
    for (const Allocation *lost : allocations.everMet())
      if (lost->origin == Allocation::Origin::Run && !lost->released &&
          !lost->escaped) {
        const OnDevice on(lost->home.device);
        lost->needsFreeHost() ? cudaFreeHost(lost->base) : cudaFree(lost->base);
      }
    close();
  }

private:
  Launched::Argument resolve(const Buffer &buffer) {
    Launched::Argument argument{bytesOf(buffer.primal), bytesOf(buffer.adjoint),
                                allocations.findArgument(buffer.primal),
                                nullptr};
    if (argument.adjoint != argument.primal) {
      argument.adjointIn = allocations.findArgument(argument.adjoint);
      if (argument.adjoint && !argument.adjointIn && argument.primalIn &&
          argument.primalIn->isRegistered)
        argument.adjointIn = registerAdjoint(argument);
    } else if (argument.primalIn) {
      argument.adjoint =
          allocations.shadowAt(*argument.primalIn, buffer.primal);
      argument.adjointIn = argument.primalIn->shadow;
    } else {
      argument.adjoint = nullptr;
    }
    return argument;
  }

  /// The function has let kernels reach host memory, so pullbacks must reach
  /// its adjoint.
  Allocation *registerAdjoint(const Launched::Argument &argument) {
    char *base = argument.adjoint - (argument.primal - argument.primalIn->base);
    check(cudaHostRegister(base, argument.primalIn->bytes,
                           cudaHostRegisterPortable | cudaHostRegisterMapped),
          "registering the adjoint of registered memory");
    releases.add([base] { return cudaHostUnregister(base); }, currentDevice(),
                 Releases::Waits::Yes);
    return allocations.find(base);
  }

  cudaError_t close() noexcept {
    closed = true;
    cudaError_t result = history.freeAll();
    auto keep = [&](cudaError_t code) { result = result ? result : code; };
    keep(allocations.freeShadows());
    keep(wideSums.giveAll(
        [&](int device) { return timeline.lastLane(device); }));
    keep(releases.performAll());
    return result;
  }

  List<Allocation *> spares;
  Session *outer;
  bool closed = false;
};

} // namespace clad::detail
