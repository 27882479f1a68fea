// The reverse of a launch.
#pragma once

#include "KernelLaunch.h"
#include "Run.h"

namespace clad {

/// Reverses the latest launch of a Run that has not been reversed yet:
///
///   clad::Pullback p(_run);
///   if (p.fast())
///     p.start(k_pullback, p.primal<double>(0), a, p.adjoint<double>(0),
///             p.sum<double>(0));
///   else if (p.general())
///     ...
///   p.finish();
///   _d_a += p.result<double>(0);
///
/// Neither variant runs if the launch itself failed.
class Pullback : public detail::GeneratedLaunch {
public:
  explicit Pullback(Run &run) : session(run.session), owner(session) {
    using namespace detail;
    const Launched &launch = *owner.launch;
    Site::current() = launch.where;
    config = launch.config;
    lane = session.timeline.lane(launch.track);
    if (launch.variant == Neither)
      return;
    device.enter(lane.device);
    variant = launch.variant;
    const KernelFacts &facts = launch.plan->on(lane.device);
    session.endHostWrites();
    session.history.recall(launch.reads, launch.index);
    for (const Launched::Argument &argument : launch.arguments)
      if (Allocation *adjoint = argument.adjointIn) {
        session.acquireAdjoint(*adjoint, launch.track);
        if (adjoint->block.base)
          Pool::instance().share(adjoint->block, lane.device);
      }
    for (const Access &read : launch.reads)
      providePrimal(*read.before, facts.needs.clobbers[variant]);
    prepare(*launch.plan, facts, lane.device);
  }

  /// Buffer i as it was before the launch.
  template <class T> T *primal(size_t i) const {
    return reinterpret_cast<T *>(owner.launch->arguments[i].primal);
  }

  template <class T> T *adjoint(size_t i) const {
    return reinterpret_cast<T *>(owner.launch->arguments[i].adjoint);
  }

  template <class T> T *widened(size_t position, T *adjoint) {
    return widen(position, adjoint, session.wideSums,
                 [&](const volatile void *p) -> detail::Extent {
                   return *session.allocations.findArgument(p);
                 });
  }

  /// A zeroed cell in device memory, for the adjoint of an argument by value.
  template <class T> T *sum(size_t i) {
    static_assert(sizeof(T) <= sizeof(Cell));
    return reinterpret_cast<T *>(cell(i));
  }

  void finish() {
    using namespace detail;
    const Launched &launch = *owner.launch;
    if (variant != Neither) {
      conclude();
      noteUses(launch);
    }
    session.history.release(launch.reads, launch.index);
    // This object may outlive the stream.
    fetchCells();
    owner.giveCopies();
    device.leave();
  }

  /// What the kernel added to sum(i). Call finish first, which waits for it.
  template <class T> T result(size_t i) {
    T value = T();
    if (i < cellsUsed)
      std::memcpy(detail::addressOf(value), &results[i], sizeof(T));
    return value;
  }

private:
  using Cell = unsigned long long;
  static constexpr size_t MaxCells = 256;

  /// Apart, so that it cleans up after a constructor that throws.
  struct Owner : detail::Immovable {
    explicit Owner(detail::Session &session) {
      if (session.launches.empty())
        detail::fail({}, "a pullback has no launch to reverse");
      launch = session.launches.pop();
      lane = session.timeline.lane(launch->track);
    }
    ~Owner() {
      giveCopies();
      delete launch;
    }
    void giveCopies() {
      for (detail::Block &copy : copies)
        detail::Pool::instance().give(copy, lane);
    }

    detail::Launched *launch;
    detail::Lane lane;
    detail::List<detail::Block> copies;
  };

  /// Points all arguments into \p version's allocation at one copy of it, so
  /// that they alias as they did.
  void providePrimal(detail::Version &version, unsigned long long clobbers) {
    using namespace detail;
    const Launched &launch = *owner.launch;
    Allocation &allocation = *version.of;
    bool clobbered = false;
    for (size_t i = 0; i < launch.arguments.size(); ++i)
      clobbered |=
          launch.arguments[i].primalIn == &allocation && (clobbers >> i & 1);

    const Block &snapshot = version.snapshot;
    char *base = snapshot.base ? snapshot.base : allocation.base;
    session.timeline.wait(launch.track,
                          snapshot.base ? version.taken : allocation.rewritten);
    if (clobbered && snapshot.base && History::isLastUse(version, launch.index))
      session.timeline.wait(launch.track, version.snapshotUses);
    else if (clobbered)
      base = privateCopy(version);
    if (base == snapshot.base)
      Pool::instance().share(snapshot, lane.device);

    for (Launched::Argument &argument : launch.arguments)
      if (argument.primalIn == &allocation)
        argument.primal = base + (argument.primal - allocation.base);
  }

  char *privateCopy(const detail::Version &version) {
    using namespace detail;
    owner.copies.makeRoom();
    const Block &copy = owner.copies.push(Pool::instance().take(
        lane.device, version.of->bytes, lane, "a pullback's copy of a buffer"));
    if (const Block &snapshot = version.snapshot; snapshot.base)
      copyBytes(copy.base, copy.home, snapshot.base, snapshot.home, copy.bytes,
                lane, "copying a snapshot");
    else
      session.history.snapshots.copyFromAllocation(copy, *version.of,
                                                   owner.launch->track);
    return copy.base;
  }

  /// The host's part of the sweep comes next, and we will not hear of its
  /// accesses. So if it can see memory that the kernel uses, it waits here.
  void noteUses(const detail::Launched &launch) {
    using namespace detail;
    const Stamp done = session.timeline.stamp(launch.track);
    bool hostCanSee = false;
    for (const Access &read : launch.reads) {
      const bool inPlace = !read.before->snapshot.base;
      Uses &uses = inPlace ? read.of->byRuntime : read.before->snapshotUses;
      uses.note(done);
      session.timeline.condense(uses);
      hostCanSee |= inPlace && read.of->hostCanSee();
    }
    for (const Launched::Argument &argument : launch.arguments)
      if (Allocation *adjoint = argument.adjointIn) {
        adjoint->noteOurWrite(done);
        hostCanSee |= adjoint->hostCanSee();
      }
    if (hostCanSee)
      session.timeline.waitOnHost(done, "running a kernel's pullback");
  }

  Cell *cell(size_t i) {
    using namespace detail;
    if (i >= MaxCells)
      failAtSite({}, "reversing kernel", owner.launch->plan->name(),
                 "it has more than 256 active arguments by value");
    if (!cells.base())
      check(
          cudaMemsetAsync(cells.take(lane, sizeof(results), "a kernel's sums"),
                          0, sizeof(results), lane.stream),
          "zeroing a kernel's sums");
    cellsUsed = greater(cellsUsed, i + 1);
    return reinterpret_cast<Cell *>(cells.base()) + i;
  }

  void fetchCells() {
    using namespace detail;
    if (!cells.base())
      return;
    copyBytes(results, {}, cells.base(), {Space::Device, lane.device},
              cellsUsed * sizeof(Cell), lane, "reading a kernel's sums");
    cells.give();
    session.timeline.waitOnHost(session.timeline.stamp(owner.launch->track),
                                "running a kernel's pullback");
  }

  detail::Session &session;
  detail::Site site;
  Owner owner;
  detail::OnDevice device;
  detail::Scratch cells;
  size_t cellsUsed = 0;
  Cell results[MaxCells];
};

} // namespace clad
