// The reverse of a launch.

#include "LaunchSetup.h"
#include "OldContents.h"
#include "Session.h"

#include "clad/Runtime/Pullback.h"

namespace clad {
namespace detail {

class ReverseLaunch : public LaunchSetup {
  using Cell = Pullback::Cell;

public:
  explicit ReverseLaunch(Session &current)
      : session(current), launch(takeLatest(current)),
        old(current.history, current.timeline, OldContents::Reader::Kernel) {
    Site::current() = launch.where;
    config = launch.config;
    stream = session.timeline.stream(launch.streamId);
    config.stream = stream.handle;
    if (launch.variant == Neither)
      return;
    device.enter(stream.device);
    variant = launch.variant;
    const KernelFacts &facts = launch.plan->on(stream.device);
    session.recall(launch.pulls);
    for (const Launched::Argument &argument : launch.arguments)
      if (Allocation *adjoint = argument.adjointIn) {
        session.acquireAdjoint(*adjoint, launch.streamId);
        if (adjoint->block.base)
          Pool::instance().share(adjoint->block, stream.device);
      }
    for (const Pulls::Range &range : launch.pulls.ranges)
      providePrimal(range);
    redirectTables(launch, stream, tables);
    prepare(*launch.plan, facts);
  }

  const Launched::Argument &argument(size_t i) const {
    return launch.arguments[i];
  }

  void finish() override {
    if (variant != Neither) {
      conclude();
      noteUses();
    }
    session.history.release(launch.pulls, launch.streamId);
    if (cells)
      session.argumentSums.close(cellsUsed);
    // This object may outlive the stream.
    tables.clear();
    old.giveBack();
    device.leave();
  }

  Cell result(size_t i) const {
    return i < cellsUsed ? session.argumentSums.read(i) : 0;
  }

  void addLater(size_t i, bool isFloat, double scale, double *total) {
    if (i < cellsUsed)
      session.argumentSums.addLater(i, isFloat, scale, total);
  }

  Cell *cell(size_t i) {
    if (i >= ArgumentSums::MaxOfALaunch)
      failAtSite(ErrorId::TooManyArguments, {}, "reversing kernel",
                 launch.plan->name(),
                 "it has more than 256 differentiated arguments by value");
    if (!cells)
      cells = session.argumentSums.open(launch.streamId);
    cellsUsed = std::max<size_t>(cellsUsed, i + 1);
    return cells + i;
  }

private:
  static Launched takeLatest(Session &session) {
    if (session.launches.empty())
      fail(ErrorId::Internal, {}, "a pullback has no launch to reverse");
    Launched latest = std::move(session.launches.back());
    session.launches.pop_back();
    return latest;
  }

  WideSums &sumsOfBuffers() override { return session.wideSums; }
  Extent allocationOf(const char *p) override {
    return *session.allocations.findArgument(p);
  }

  /// Points the arguments that use \p range at its old contents.
  void providePrimal(const Pulls::Range &range) {
    bool sharesWithAdjoint = false;
    for (const Launched::Argument &argument : launch.arguments)
      sharesWithAdjoint |= argument.adjointIn == range.of;
    char *base =
        old.provide(launch.pulls, range, launch.streamId, sharesWithAdjoint);
    for (Launched::Argument &argument : launch.arguments)
      if (argument.primalIn == range.of && argument.pulled.overlaps(range))
        argument.primal = base + (argument.primal - range.base);
  }

  /// The host's part of the sweep comes next, and we will not hear of its
  /// accesses. So if it can see memory that the kernel uses, it waits here.
  void noteUses() {
    const Stamp done = session.timeline.stamp(launch.streamId);
    bool hostCanSee = old.noteUses(done);
    for (const Launched::Argument &argument : launch.arguments)
      if (Allocation *adjoint = argument.adjointIn) {
        adjoint->noteOurWrite(done);
        hostCanSee |= adjoint->hostCanSee();
      }
    if (hostCanSee)
      session.timeline.waitOnHost(done, "running a kernel's pullback");
  }

  Session &session;
  Site site;
  Launched launch;
  OldContents old;
  OnDevice device;
  Cell *cells = nullptr;
  std::deque<Scratch> tables;
  size_t cellsUsed = 0;
};

} // namespace detail

CLAD_INLINE Pullback::Pullback(Run &run)
    : GeneratedLaunch(*new detail::ReverseLaunch(run.session)) {}

CLAD_INLINE void *Pullback::primalAt(size_t i) const {
  return static_cast<detail::ReverseLaunch &>(chosen).argument(i).primal;
}

CLAD_INLINE void *Pullback::adjointAt(size_t i) const {
  return static_cast<detail::ReverseLaunch &>(chosen).argument(i).adjoint;
}

CLAD_INLINE void *Pullback::cellAt(size_t i) {
  return static_cast<detail::ReverseLaunch &>(chosen).cell(i);
}

CLAD_INLINE Pullback::Cell Pullback::resultAt(size_t i) const {
  return static_cast<detail::ReverseLaunch &>(chosen).result(i);
}

CLAD_INLINE void Pullback::addLaterAt(size_t i, bool isFloat, double scale,
                                      double *total) {
  static_cast<detail::ReverseLaunch &>(chosen).addLater(i, isFloat, scale,
                                                        total);
}

CLAD_INLINE double Run::total(const double *sum) {
  session.argumentSums.fetch();
  return *sum;
}

} // namespace clad
