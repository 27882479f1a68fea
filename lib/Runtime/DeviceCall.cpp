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

CLAD_INLINE Extent readBy(const Operand &operand) {
  const Extent said =
      intersectionOf({operand.base, operand.size}, *operand.primalIn);
  return said.bytes ? said : *operand.primalIn;
}

CLAD_INLINE void DeviceCall::prepare(const std::vector<Operand> &operands) {
  for (const Operand &operand : operands) {
    if (!operand.primalIn)
      continue;
    accesses.add(
        operand.primalIn,
        operand.writtenBytes ? Extent{operand.primal, operand.writtenBytes}
                             : *operand.primalIn,
        operand.isWritten ? Accesses::Use::Write : Accesses::Use::Read);
    // The rule may overwrite what its function could.
    if (operand.isRead)
      accesses.pulls.add(operand.primalIn, readBy(operand), operand.isWritable);
  }
  if (accesses.ranges.empty() && !isOrdered)
    return;
  if (!isOrdered)
    streamId = session.timeline.idOf(nullptr, currentDevice());
  session.endHostWrites();
  session.history.prepare(accesses, streamId, false);
  for (const Accesses::Range &range : accesses.ranges)
    if (!isOrdered || range.of->hostCanSee())
      session.timeline.waitOnHost(range.of->byRuntime, "taking a snapshot");
}

CLAD_INLINE void DeviceCall::commit() {
  if (streamId >= 0)
    session.history.commit(accesses, streamId, {});
}

CLAD_INLINE void DeviceCall::recall(std::vector<Operand> &operands) {
  if (streamId < 0)
    return;
  const Stream stream = session.timeline.stream(streamId);
  device.enter(stream.device);
  session.recall(accesses.pulls);
  bool waits = !isOrdered;
  for (const Operand &operand : operands)
    if (operand.adjointIn)
      acquire(operand.adjointIn->base, stream.handle);
  for (const Pulls::Range &range : accesses.pulls.ranges) {
    char *base = old.provide(accesses.pulls, range, streamId, true);
    for (Operand &operand : operands)
      if (operand.primalIn == range.of && operand.isRead &&
          readBy(operand).overlaps(range))
        operand.saved = base + (operand.primal - range.base);
    waits |= range.of->hostCanSee();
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
  old.noteUses(done);
  for (const Pulls::Range &range : accesses.pulls.ranges)
    hostCanSee |= range.of->hostCanSee();

  if (!isOrdered)
    check(timeline.waitForDevice(timeline.stream(streamId).device),
          "running a rule");
  else if (hostCanSee)
    timeline.waitOnHost(done, "running a rule");
  debugWait(timeline.stream(streamId), "running a rule");
  session.history.release(accesses.pulls, streamId);
  old.giveBack();
  giveBlocks();
  device.leave();
}

} // namespace clad::detail
