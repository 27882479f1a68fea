// The device side of one gradient call: what it tracks, and how it ends.
#pragma once

#include "ArgumentSums.h"
#include "History.h"
#include "Releases.h"
#include "Spares.h"
#include "Tables.h"
#include "Variants.h"
#include "WideSums.h"

#include "clad/Runtime/Run.h"

#include <optional>

namespace clad::detail {

/// A launch whose pullback is yet to come.
struct Launched {
  struct Argument {
    char *primal, *adjoint;
    Allocation *primalIn, *adjointIn;
    Extent pulled = {}; ///< What the pullback uses of the primal.
  };

  KernelPlan *plan = nullptr;
  LaunchConfig config;
  const char *where = nullptr;
  Variant variant = Neither; ///< Neither if the launch failed.
  bool tooLarge = false;     ///< The gradient cannot have such blocks.
  bool replayable = false;
  StreamId streamId = -1;
  /// Those of the kernel, and then the pointers in its tables.
  std::vector<Argument> arguments;
  std::vector<Table> tables;
  Pulls pulls;
};

/// Makes no CUDA call unless the function does, so it works without a device.
class Session : Immovable {
public:
  static Session *&current() {
    static thread_local Session *innermost = nullptr;
    return innermost;
  }

  explicit Session(cudaStream_t defaultStream)
      : timeline(defaultStream), allocations(timeline), history(timeline),
        outer(current()) {
    current() = this;
    Pool::giveWay = [](size_t bytes) {
      return current() && current()->history.snapshots.giveWay(bytes);
    };
  }

  ~Session() {
    abandon();
    current() = outer;
  }

  Meter meter;
  Timeline timeline;
  Allocations allocations;
  History history;
  Spares spares;
  WideSums wideSums;
  ArgumentSums argumentSums{timeline};
  std::deque<Launched> launches;
  Releases releases;
  /// Tables of pointers in device memory as the call first found them, by
  /// address.
  std::map<const volatile void *, std::vector<const void *>> tables;
  /// For Outside, which asks at once, and not of an unknown kernel.
  std::optional<LaunchRanges> latestRanges;
  /// The tangents of the caller's allocations, for each order.
  std::map<std::pair<const Allocation *, int>, Block> tangents;
  /// The Run, which knows the partners of pointers. Null outside a gradient.
  const HostHeap *heap = nullptr;
  /// A pullback may read memory that is not among its arguments.
  bool followsPointers = false;
  /// A rule's pullback may use any of the function's streams and events.
  bool hasRules = false;
  size_t deferredHandles = 0;
  /// Host code may write these addresses without further notice.
  Extent unwatched{nullptr, ~size_t(0)};

  /// Call before any work on a device that may read the user's memory.
  void endHostWrites() { unwatched = {}; }

  /// Call before a pullback.
  void recall(const Pulls &pulls);

  /// Issues one of the user's operations.
  cudaError_t perform(const char *name, Accesses &accesses, StreamId streamId,
                      bool replayable, Callback issue);

  cudaError_t write(const Write &what, Callback issue);

  /// The function has allocated \p extent.
  Allocation &adopt(Extent extent, Location location);

  /// The function has freed \p allocation, on \p streamId or after a wait.
  void release(Allocation &allocation, StreamId streamId);

  /// A freed buffer that CUDA too could give out now. Its old contents then
  /// become a snapshot, within the budget, and no new shadow is needed.
  Allocation *reuse(size_t bytes, StreamId streamId, cudaMemPool_t pool);

  /// The function must not take another path because of memory that we hold.
  void blameShortage(cudaError_t code, size_t bytes);

  /// Adds what a launch does through pointer argument \p i. Returns false if
  /// that is to memory that is not tracked.
  static bool addArgument(Accesses &accesses, const LaunchRanges &ranges,
                          size_t i, const volatile void *p, Allocation *in);

  /// For a kernel that could write any buffer.
  void addAllAsWritten(Accesses &accesses);

  /// Decides now which variant the pullback will be, and so what it will read.
  Launched &addLaunch(KernelPlan &plan, const LaunchConfig &config,
                      std::initializer_list<Buffer> buffers, Integers integers,
                      Accesses &accesses);

  static void settleLaunch(Launched &launch, Accesses &accesses,
                           bool succeeded);

  /// Gets an adjoint ready for \p streamId to update.
  void acquireAdjoint(Allocation &adjoint, StreamId streamId);

  /// \p bytes is zero if it is not known.
  void willWrite(const volatile void *p, size_t bytes);

  void willWriteAll();

  void willWriteOnHost();

  /// The program is about to map \p range, which it may have unmapped as far as
  /// it knows. Pullbacks get snapshots of what lies there.
  void reclaim(Extent range);

  /// Keeps what pullbacks need of \p allocation, which may then change or go.
  void keepBeforeUnseenWrite(Allocation &allocation);

  void synchronize();

  void finish();

  void abandon() noexcept;

  /// Finds a buffer's allocation and that of its adjoint, which it may make.
  Launched::Argument resolve(const Buffer &buffer);

private:
  /// The function has let kernels reach host memory, so pullbacks must reach
  /// its adjoint.
  Allocation *registerAdjoint(const Launched::Argument &argument);

  cudaError_t close() noexcept;

  bool hasReversed = false; ///< Since the last willWriteAll.
  Session *outer;
  bool closed = false;
};

} // namespace clad::detail
