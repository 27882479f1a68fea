// The part of a clad::Call that concerns devices: snapshots, and the order of
// streams.
#pragma once

#include "Operand.h"
#include "Run.h"

namespace clad::detail {

class DeviceCall : Immovable {
public:
  /// The function only gives work to \p stream, and its pullback does likewise.
  /// Otherwise both are taken to block, and to use any stream.
  void on(cudaStream_t stream) {
    track = session.timeline.trackOf(stream, currentDevice());
    isOrdered = true;
  }

  cudaStream_t stream() const {
    return isOrdered ? session.timeline.lane(track).stream : nullptr;
  }

  /// Whether the argument or adjoint \p p is device, managed or pinned memory.
  bool isOnDevice(const volatile void *p) const {
    return session.allocations.known(p);
  }

  /// Device memory for the pullback to use on \p on, until it returns.
  template <class T> T *scratch(size_t count, cudaStream_t on) {
    const Lane lane =
        session.timeline.lane(session.timeline.trackOf(on, currentDevice()));
    blocks.makeRoom();
    return reinterpret_cast<T *>(
        count ? blocks
                    .push({Pool::instance().take(lane.device, count * sizeof(T),
                                                 lane, "a rule's scratch"),
                           lane})
                    .block.base
              : nullptr);
  }
  template <class T> T *scratch(size_t count) {
    return scratch<T>(count, stream());
  }

  /// A copy of \p value for a kernel. It is copied back when the pullback ends.
  template <class T> T *onDevice(T *value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
    const Staged made{value, scratch<char>(sizeof(T)), sizeof(T)};
    check(cudaMemcpyAsync(made.device, value, made.bytes, cudaMemcpyDefault,
                          stream()),
          "staging an adjoint");
    return static_cast<T *>(staged.push(made).device);
  }

  /// Lets the pullback update, on \p on, an adjoint that is another call's.
  void acquire(void *adjoint, cudaStream_t on) {
    Allocation *in = session.allocations.known(adjoint);
    if (!in)
      return;
    const Acquired made =
        acquired.push({in, session.timeline.trackOf(on, currentDevice())});
    session.acquireAdjoint(*in, made.track);
    if (in->block.base)
      Pool::instance().share(in->block,
                             session.timeline.lane(made.track).device);
  }

  /// For generated code: a kernel's rule is left out if its launch failed.
  cudaError_t launched(cudaError_t code) { return status = code; }
  bool hasRun() const { return status == cudaSuccess; }

protected:
  explicit DeviceCall(Run &run) : session(run.session) {}
  ~DeviceCall() { giveBlocks(); }

  /// Returns whether \p operand is memory that CUDA knows.
  bool locate(Operand &operand) {
    operand.primalIn = hasDevice()
                           ? session.allocations.findArgument(operand.primal)
                           : nullptr;
    if (!operand.primalIn)
      return false;
    if (operand.adjoint == operand.primal ||
        (!operand.adjoint && operand.wantsScratch))
      operand.adjoint =
          session.allocations.shadowAt(*operand.primalIn, operand.primal);
    operand.adjointIn = session.allocations.findArgument(operand.adjoint);
    if (operand.adjoint && !operand.adjointIn)
      failAtSite({}, "calling a rule", nullptr,
                 "the adjoint of a device buffer is in the host's memory");
    return true;
  }

  void prepare(const List<Operand> &operands) {
    for (const Operand &operand : operands)
      accesses.add(
          {operand.primalIn, operand.isWritten, false, operand.isRead});
    if (accesses.empty() && !isOrdered)
      return;
    if (!isOrdered)
      track = session.timeline.trackOf(nullptr, currentDevice());
    session.endHostWrites();
    index = session.history.now();
    session.history.prepare(accesses, track, false);
    for (const Access &access : accesses)
      if (!isOrdered || access.of->hostCanSee())
        session.timeline.waitOnHost(access.of->byRuntime, "taking a snapshot");
  }

  void commit() {
    if (track >= 0)
      session.history.commit(accesses, track, nullptr);
    for (size_t i = accesses.size(); i-- > 0;)
      if (!accesses[i].pulled)
        accesses.erase(i);
  }

  void recall(List<Operand> &operands) {
    if (track < 0)
      return;
    const Lane lane = session.timeline.lane(track);
    device.enter(lane.device);
    session.endHostWrites();
    session.history.recall(accesses, index);
    bool waits = !isOrdered;
    for (const Operand &operand : operands)
      if (operand.adjointIn)
        acquire(operand.adjointIn->base, lane.stream);
    for (const Access &read : accesses) {
      provide(*read.before, operands);
      waits |= read.of->hostCanSee();
    }
    if (waits)
      session.timeline.waitOnHost(session.timeline.stamp(track),
                                  "preparing a rule's buffers");
    errorBefore = cudaPeekAtLastError();
  }

  void conclude() {
    for (const Acquired &each : acquired) {
      each.adjoint->noteOurWrite(session.timeline.stamp(each.track));
      if (each.adjoint->hostCanSee())
        session.timeline.waitOnHost(each.adjoint->rewritten, "running a rule");
    }
    if (track < 0)
      return;
    if (const cudaError_t error = cudaPeekAtLastError(); error != errorBefore)
      check(error, "running a rule");
    Timeline &timeline = session.timeline;
    for (const Staged &each : staged)
      check(cudaMemcpyAsync(each.host, each.device, each.bytes,
                            cudaMemcpyDefault, stream()),
            "reading an adjoint");
    const Stamp done = timeline.stamp(track);
    bool hostCanSee = !staged.empty();
    for (const Access &read : accesses) {
      (read.before->snapshot.base ? read.before->snapshotUses
                                  : read.of->byRuntime)
          .note(done);
      hostCanSee |= read.of->hostCanSee();
    }

    if (!isOrdered)
      check(timeline.waitForDevice(timeline.lane(track).device),
            "running a rule");
    else if (hostCanSee)
      timeline.waitOnHost(done, "running a rule");
    debugWait(timeline.lane(track), "running a rule");
    session.history.release(accesses, index);
    giveBlocks();
    device.leave();
  }

private:
  struct Staged {
    void *host, *device;
    size_t bytes;
  };

  struct Acquired {
    Allocation *adjoint;
    Track track;
  };
  struct Taken {
    Block block;
    Lane lane;
  };

  /// The rule may overwrite what its function could, so that needs a copy of
  /// its own. It may also read on the host what its function could.
  void provide(Version &version, List<Operand> &operands) {
    Allocation &allocation = *version.of;
    bool isWritable = false;
    for (const Operand &operand : operands)
      isWritable |= operand.primalIn == &allocation && operand.isRead &&
                    operand.isWritable;
    const Block &snapshot = version.snapshot;
    const Lane lane = session.timeline.lane(track);
    session.timeline.wait(track,
                          snapshot.base ? version.taken : allocation.rewritten);
    Block source = snapshot.base ? snapshot
                                 : Block{allocation.base, allocation.bytes,
                                         allocation.home};
    if (isWritable && snapshot.base && !allocation.hostCanSee() &&
        History::isLastUse(version, index)) {
      session.timeline.wait(track, version.snapshotUses);
    } else if (isWritable || (snapshot.base && allocation.hostCanSee())) {
      const char *purpose = "a rule's copy of a buffer";
      blocks.makeRoom();
      const Block copy =
          allocation.hostCanSee()
              ? Pool::instance().takeHostVisible(allocation.home,
                                                 allocation.bytes, purpose)
              : Pool::instance().take(lane.device, allocation.bytes, lane,
                                      purpose);
      blocks.push({copy, lane});
      if (!snapshot.base)
        session.timeline.wait(track, allocation.byUser);
      copyBytes(copy.base, copy.home, source.base, source.home,
                allocation.bytes, lane, "copying a snapshot");
      source = copy;
    }
    if (source.base == snapshot.base)
      Pool::instance().share(snapshot, lane.device);
    for (Operand &operand : operands)
      if (operand.primalIn == &allocation && operand.isRead)
        operand.saved = source.base + (operand.primal - allocation.base);
  }

  void giveBlocks() noexcept {
    while (!blocks.empty()) {
      Taken taken = blocks.pop();
      Pool::instance().give(taken.block, taken.lane);
    }
  }

  Session &session;
  Track track = -1;
  bool isOrdered = false;
  size_t index = 0;
  Accesses accesses;
  List<Taken> blocks;
  List<Acquired> acquired;
  List<Staged> staged;
  OnDevice device;
  cudaError_t errorBefore = cudaSuccess, status = cudaSuccess;
};

} // namespace clad::detail
