#include "DeviceCall.h"

namespace clad::detail {

CLAD_INLINE void *DeviceCall::scratch(size_t bytes, cudaStream_t on) {
  const Stream stream =
      session.timeline.stream(session.timeline.idOf(on, currentDevice()));
  if (!bytes)
    return nullptr;
  Block &block = blocks.emplace_back(Taken{{}, stream}).block;
  block =
      Pool::instance().take(stream.device, bytes, stream, "a rule's scratch");
  return block.base;
}

CLAD_INLINE void *DeviceCall::stage(void *value, size_t bytes) {
  void *copy = scratch(bytes, handle());
  check(cudaMemcpyAsync(copy, value, bytes, cudaMemcpyDefault, handle()),
        "staging an adjoint");
  staged.push_back({value, copy, bytes});
  return copy;
}

CLAD_INLINE void DeviceCall::acquire(void *adjoint, cudaStream_t on) {
  Allocation *in = session.allocations.known(adjoint);
  if (!in)
    return;
  const StreamId user = session.timeline.idOf(on, currentDevice());
  acquired.push_back({in, user});
  session.acquireAdjoint(*in, user);
  if (in->block.base)
    Pool::instance().share(in->block, session.timeline.stream(user).device);
}

CLAD_INLINE bool DeviceCall::locate(Operand &operand) {
  operand.primalIn =
      hasDevice() ? session.allocations.findArgument(operand.primal) : nullptr;
  if (!operand.primalIn)
    return false;
  if (operand.adjoint == operand.primal ||
      (!operand.adjoint && operand.wantsScratch))
    operand.adjoint =
        session.allocations.shadowAt(*operand.primalIn, operand.primal);
  operand.adjointIn = session.allocations.findArgument(operand.adjoint);
  if (operand.adjoint && !operand.adjointIn)
    failAtSite(ErrorId::MemorySpace, {}, "calling a rule", nullptr,
               "the adjoint of a device buffer is in the host's memory");
  return true;
}

CLAD_INLINE void DeviceCall::prepare(const std::vector<Operand> &operands) {
  for (const Operand &operand : operands)
    accesses.add({operand.primalIn, operand.isWritten, false, operand.isRead});
  if (accesses.empty() && !isOrdered)
    return;
  if (!isOrdered)
    streamId = session.timeline.idOf(nullptr, currentDevice());
  session.endHostWrites();
  index = session.history.now();
  session.history.prepare(accesses, streamId, false);
  for (const Access &access : accesses)
    if (!isOrdered || access.of->hostCanSee())
      session.timeline.waitOnHost(access.of->byRuntime, "taking a snapshot");
}

CLAD_INLINE void DeviceCall::commit() {
  if (streamId >= 0)
    session.history.commit(accesses, streamId, nullptr);
  for (size_t i = accesses.size(); i-- > 0;)
    if (!accesses[i].pulled)
      accesses.erase(accesses.begin() + i);
}

CLAD_INLINE void DeviceCall::recall(std::vector<Operand> &operands) {
  if (streamId < 0)
    return;
  const Stream stream = session.timeline.stream(streamId);
  device.enter(stream.device);
  session.endHostWrites();
  session.history.recall(accesses, index);
  bool waits = !isOrdered;
  for (const Operand &operand : operands)
    if (operand.adjointIn)
      acquire(operand.adjointIn->base, stream.handle);
  for (const Access &read : accesses) {
    provide(*read.before, operands);
    waits |= read.of->hostCanSee();
  }
  if (waits)
    session.timeline.waitOnHost(session.timeline.stamp(streamId),
                                "preparing a rule's buffers");
  errorBefore = cudaPeekAtLastError();
}

CLAD_INLINE void DeviceCall::conclude() {
  for (const Acquired &each : acquired) {
    each.adjoint->noteOurWrite(session.timeline.stamp(each.streamId));
    if (each.adjoint->hostCanSee())
      session.timeline.waitOnHost(each.adjoint->rewritten, "running a rule");
  }
  if (streamId < 0)
    return;
  if (const cudaError_t error = cudaPeekAtLastError(); error != errorBefore)
    check(error, "running a rule");
  Timeline &timeline = session.timeline;
  for (const Staged &each : staged)
    check(cudaMemcpyAsync(each.host, each.device, each.bytes, cudaMemcpyDefault,
                          handle()),
          "reading an adjoint");
  const Stamp done = timeline.stamp(streamId);
  bool hostCanSee = !staged.empty();
  for (const Access &read : accesses) {
    (read.before->snapshot.base ? read.before->snapshotUses
                                : read.of->byRuntime)
        .note(done);
    hostCanSee |= read.of->hostCanSee();
  }

  if (!isOrdered)
    check(timeline.waitForDevice(timeline.stream(streamId).device),
          "running a rule");
  else if (hostCanSee)
    timeline.waitOnHost(done, "running a rule");
  debugWait(timeline.stream(streamId), "running a rule");
  session.history.release(accesses, index);
  giveBlocks();
  device.leave();
}

CLAD_INLINE void DeviceCall::provide(Version &version,
                                     std::vector<Operand> &operands) {
  Allocation &allocation = *version.of;
  bool isWritable = false;
  for (const Operand &operand : operands)
    isWritable |=
        operand.primalIn == &allocation && operand.isRead && operand.isWritable;
  const Block &snapshot = version.snapshot;
  const Stream stream = session.timeline.stream(streamId);
  session.timeline.wait(streamId,
                        snapshot.base ? version.taken : allocation.rewritten);
  Block source = snapshot.base ? snapshot
                               : Block{allocation.base, allocation.bytes,
                                       allocation.location};
  if (isWritable && snapshot.base && !allocation.hostCanSee() &&
      History::isLastUse(version, index)) {
    session.timeline.wait(streamId, version.snapshotUses);
  } else if (isWritable || (snapshot.base && allocation.hostCanSee())) {
    const char *purpose = "a rule's copy of a buffer";
    Block &copy = blocks.emplace_back(Taken{{}, stream}).block;
    copy = allocation.hostCanSee()
               ? Pool::instance().takeHostVisible(allocation.location,
                                                  allocation.bytes, purpose)
               : Pool::instance().take(stream.device, allocation.bytes, stream,
                                       purpose);
    if (!snapshot.base)
      session.timeline.wait(streamId, allocation.byUser);
    copyBytes(copy.base, copy.location, source.base, source.location,
              allocation.bytes, stream, "copying a snapshot");
    source = copy;
  }
  if (source.base == snapshot.base)
    Pool::instance().share(snapshot, stream.device);
  for (Operand &operand : operands)
    if (operand.primalIn == &allocation && operand.isRead)
      operand.saved = source.base + (operand.primal - allocation.base);
}

} // namespace clad::detail
