#include "Session.h"

namespace clad::detail {

CLAD_INLINE cudaError_t Session::perform(const char *name, Accesses &accesses,
                                         StreamId streamId, bool replayable,
                                         Callback issue) {
  endHostWrites();
  for (const Accesses::Range &range : accesses.ranges)
    replayable &= !range.of->isRegistered;
  history.prepare(accesses, streamId, replayable);
  const cudaError_t code = issue(timeline.stream(streamId).handle);
  const bool record =
      code == cudaSuccess && replayable && history.isRecording();
  history.commit(accesses, streamId, record ? copyOf(issue) : Operation());
  debugWait(timeline.stream(streamId), name);
  return code;
}

CLAD_INLINE cudaError_t Session::write(const Write &what, Callback issue) {
  const Site site;
  Allocation *to = what.bytes ? allocations.find(what.dst) : nullptr;
  Allocation *from = what.bytes ? allocations.find(what.src) : nullptr;
  if (!to && !from)
    return issue(what.stream);
  const StreamId streamId = timeline.idOf(what.stream, currentDevice());
  Accesses accesses;
  accesses.add(to, {bytesOf(what.dst), what.bytes},
               what.gaps == Write::Gaps::Yes ? Accesses::Use::Write
                                             : Accesses::Use::Replace);
  accesses.add(from, {bytesOf(what.src), what.sourceBytes},
               Accesses::Use::Read);
  // The host refills a pinned buffer as it does any other.
  const bool isUpload =
      what.src && (!from || from->location.space == Space::Pinned);
  return perform(what.name, accesses, streamId, to && !isUpload, issue);
}

CLAD_INLINE void Session::recall(const Pulls &pulls) {
  endHostWrites();
  hasReversed = true;
  history.recall(pulls);
}

CLAD_INLINE Allocation &Session::adopt(Extent extent, Location location) {
  Allocation &added =
      allocations.add(extent, location, Allocation::Origin::Run);
  spares.noteAllocated(added);
  history.snapshots.reserve(spares.excessBytes());
  return added;
}

CLAD_INLINE void Session::release(Allocation &allocation, StreamId streamId) {
  allocation.released = true;
  allocation.freedOn = streamId;
  if (allocation.origin == Allocation::Origin::Run)
    spares.add(allocation);
}

CLAD_INLINE Allocation *Session::reuse(size_t bytes, StreamId streamId,
                                       cudaMemPool_t pool) {
  if (followsPointers)
    return nullptr;
  const int device =
      streamId < 0 ? currentDevice() : timeline.stream(streamId).device;
  Allocation *spare = spares.take(bytes, [&](const Allocation &each) {
    // To wait for another stream that still runs would cost their overlap.
    const bool isOrdered =
        each.freedOn == streamId || (streamId >= 0 && each.freedOn >= 0 &&
                                     timeline.isDestroyed(each.freedOn));
    return isOrdered && each.location.device == device && each.pool == pool &&
           (each.bornOn < 0) == (streamId < 0);
  });
  if (!spare)
    return nullptr;
  if (spare->freedOn != streamId)
    timeline.wait(streamId, timeline.stamp(spare->freedOn));
  Accesses accesses;
  accesses.add(spare, *spare, Accesses::Use::Replace);
  perform("reusing a buffer", accesses,
          streamId < 0 ? timeline.idOf(nullptr, device) : streamId, true,
          Callback([](cudaStream_t) { return cudaSuccess; }));
  if (streamId < 0)
    timeline.waitOnHost(spare->byRuntime, "taking a snapshot");
  spare->released = spare->escaped = false;
  if (spare->shadow)
    spare->shadow->isReused = true;
  return spare;
}

CLAD_INLINE void Session::blameShortage(cudaError_t code, size_t bytes) {
  size_t free = 0, total = 0, held = Meter::counts().heldBytes;
  if (code != cudaErrorMemoryAllocation ||
      cudaMemGetInfo(&free, &total) != cudaSuccess)
    return;
  for (const Allocation &allocation : allocations.everMet())
    held +=
        allocation.released && !allocation.hostCanSee() ? allocation.bytes : 0;
  if (bytes > free && bytes <= free + held)
    check(code, "making room for the function's own allocation");
}

CLAD_INLINE bool Session::addArgument(Accesses &accesses,
                                      const LaunchRanges &ranges, size_t i,
                                      const volatile void *p, Allocation *in) {
  if (in) {
    accesses.add(in, ranges.read(i, p, *in), Accesses::Use::Read);
    accesses.add(in, ranges.written(i, p, *in), Accesses::Use::Write);
  }
  return in || !p;
}

CLAD_INLINE void Session::addAllAsWritten(Accesses &accesses) {
  for (Allocation *allocation : history.versions.withLiveVersions())
    if (!allocation->released && Allocations::isStillThere(*allocation))
      accesses.add(allocation, *allocation, Accesses::Use::Write);
}

CLAD_INLINE Launched &Session::addLaunch(KernelPlan &plan,
                                         const LaunchConfig &config,
                                         std::initializer_list<Buffer> buffers,
                                         Integers integers,
                                         Accesses &accesses) {
  checkBufferCount(plan.name(), buffers.size());
  const int device = currentDevice();
  const KernelFacts &facts = plan.on(device);
  const KernelNeeds &needs = facts.needs;
  Launched &launch = launches.emplace_back();
  launch.plan = &plan;
  launch.config = config;
  launch.where = Site::current();
  launch.streamId = timeline.idOf(config.stream, device);

  const LaunchRanges &ranges = latestRanges.emplace(needs, config, integers);
  AliasTest aliases;
  for (const Buffer &buffer : buffers) {
    const size_t i = launch.arguments.size();
    const bool unused = needs.unused >> i & 1;
    const Launched::Argument argument =
        launch.arguments.emplace_back(resolve(unused ? Buffer{} : buffer));
    if (argument.primal)
      aliases.add(ranges, i, argument.primal,
                  argument.primalIn ? *argument.primalIn : Extent(), false);
    if (argument.adjoint)
      aliases.add(ranges, i, argument.adjoint,
                  argument.adjointIn ? *argument.adjointIn : Extent(), true);
  }
  if (!isValid(config, facts))
    return launch;
  if (!aliases.passed())
    checkLateReads("launching the gradient of kernel", plan.name(), needs,
                   ranges, buffers);
  const bool hasTables =
      std::any_of(buffers.begin(), buffers.end(),
                  [](const Buffer &each) { return each.pointers.stride; });
  launch.variant =
      chooseVariant(config, facts, aliases.passed() && !hasTables, integers);
  launch.tooLarge = launch.variant == Neither;
  launch.replayable = !needs.hasSideEffects;
  followsPointers |= needs.hasSideEffects;
  if (needs.writesElsewhere)
    addAllAsWritten(accesses);
  const Variant variant = launch.tooLarge ? General : launch.variant;
  const auto pulled = needs.reads[variant] | needs.clobbers[variant];
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    Launched::Argument &argument = launch.arguments[i];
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
    launch.replayable &=
        addArgument(accesses, ranges, i, argument.primal, argument.primalIn);
    if (!isPulled || !argument.primalIn)
      continue;
    // The general variant may also compare the addresses of its stores.
    const bool isClobbered = needs.clobbers[variant] >> i & 1;
    argument.pulled =
        variant == Fast && !isClobbered
            ? ranges.read(i, argument.primal, *argument.primalIn)
            : ranges.touched(i, argument.primal, *argument.primalIn);
    accesses.pulls.add(argument.primalIn, argument.pulled, isClobbered);
  }
  for (size_t i = 0; i < buffers.size(); ++i)
    if (const PointerLayout &layout = buffers.begin()[i].pointers;
        layout.stride)
      followTable(*this, launch, i, layout, needs, ranges, accesses);
  return launch;
}

CLAD_INLINE void Session::settleLaunch(Launched &launch, Accesses &accesses,
                                       bool succeeded) {
  launch.pulls = std::move(accesses.pulls);
  if (!succeeded)
    launch.variant = Neither;
  else if (launch.tooLarge)
    failOnBlock(*launch.plan, launch.config, launch.plan->on(currentDevice()));
}

CLAD_INLINE void Session::acquireAdjoint(Allocation &adjoint,
                                         StreamId streamId) {
  // It may share an allocation with a primal that a replay has displaced.
  history.replayer.putBack(adjoint);
  allocations.acquire(adjoint, streamId);
}

CLAD_INLINE void Session::willWrite(const volatile void *p, size_t bytes) {
  Allocation *allocation = allocations.known(p);
  if (!allocation) {
    unwatched = allocations.gapAround(p);
    return;
  }
  if (bytes && history.isRecording() && allocation->hostCanSee() &&
      !allocation->isRegistered) {
    unwatched = history.prepareHostStore(*allocation, {bytesOf(p), bytes});
  } else {
    keepBeforeUnseenWrite(*allocation);
    unwatched = *allocation;
  }
}

CLAD_INLINE void Session::willWriteAll() {
  if (unwatched.bytes == ~size_t(0))
    return;
  auto keep = [&](Allocation &allocation) {
    if (!allocation.released && allocation.origin != Allocation::Origin::Shadow)
      keepBeforeUnseenWrite(allocation);
  };
  // The others are as the last call left them, unless a pullback has used them.
  while (Allocation *recent = allocations.takeRecent())
    keep(*recent);
  if (std::exchange(hasReversed, false))
    for (Allocation &allocation : allocations.everMet())
      keep(allocation);
  unwatched = {nullptr, ~size_t(0)};
}

CLAD_INLINE void Session::willWriteOnHost() {
  for (Allocation *allocation : allocations.visibleToHost())
    keepBeforeUnseenWrite(*allocation);
}

CLAD_INLINE void Session::reclaim(Extent range) {
  for (Extent old; (old = releases.unmappedIn(range)).bytes;) {
    if (Allocation *allocation = allocations.known(old.base)) {
      if (allocation->shadow && !allocation->mayGrow && !old.isSameAs(range))
        failAtSite(ErrorId::MappedMemory, {}, "registering memory", nullptr,
                   "it overlaps another range that carried a derivative; "
                   "register one range for the whole call");
      keepBeforeUnseenWrite(*allocation);
    }
    releases.unmapNow(old);
  }
}

CLAD_INLINE void Session::keepBeforeUnseenWrite(Allocation &allocation) {
  history.prepareUnseenWrite(allocation, allocation);
  allocation.suspect =
      allocation.origin == Allocation::Origin::Caller || allocation.escaped;
}

CLAD_INLINE void Session::synchronize() {
  history.replayer.putBackAll();
  allocations.zeroAllShadows();
  timeline.waitOnHost(timeline.join(), "waiting for the reverse sweep");
}

CLAD_INLINE void Session::finish() {
  if (closed)
    return;
  history.replayer.putBackAll();
  const Stamp end = timeline.join();
  if (releases.waits())
    timeline.waitOnHost(end, "waiting for the reverse sweep");
  check(close(), "releasing the memory and streams of a gradient");
}

CLAD_INLINE void Session::abandon() noexcept {
  if (closed)
    return;
#ifdef __cpp_exceptions
  try {
    history.replayer.putBackAll();
  } catch (...) { // NOLINT(bugprone-empty-catch): another is on its way out.
  }
#endif
  timeline.drain();
  for (const Allocation &lost : allocations.everMet())
    if (lost.origin == Allocation::Origin::Run && !lost.released &&
        !lost.escaped) {
      const OnDevice on(lost.location.device);
      lost.needsFreeHost() ? cudaFreeHost(lost.base) : cudaFree(lost.base);
    }
  close();
}

CLAD_INLINE Launched::Argument Session::resolve(const Buffer &buffer) {
  Launched::Argument argument{bytesOf(buffer.primal), bytesOf(buffer.adjoint),
                              allocations.findArgument(buffer.primal), nullptr};
  if (argument.adjoint != argument.primal) {
    argument.adjointIn = allocations.findArgument(argument.adjoint);
    if (argument.adjoint && !argument.adjointIn && argument.primalIn &&
        argument.primalIn->isRegistered)
      argument.adjointIn = registerAdjoint(argument);
  } else if (argument.primalIn) {
    argument.adjoint = allocations.shadowAt(*argument.primalIn, buffer.primal);
    argument.adjointIn = argument.primalIn->shadow;
  } else {
    argument.adjoint = nullptr;
  }
  return argument;
}

CLAD_INLINE Allocation *
Session::registerAdjoint(const Launched::Argument &argument) {
  char *base = argument.adjoint - (argument.primal - argument.primalIn->base);
  check(cudaHostRegister(base, argument.primalIn->bytes,
                         cudaHostRegisterPortable | cudaHostRegisterMapped),
        "registering the adjoint of registered memory");
  releases.add([base] { return cudaHostUnregister(base); }, currentDevice(),
               Releases::Waits::Yes);
  return allocations.find(base);
}

CLAD_INLINE cudaError_t Session::close() noexcept {
  closed = true;
  cudaError_t result = history.snapshots.freeAll();
  auto keep = [&](cudaError_t code) { result = result ? result : code; };
  keep(allocations.freeShadows());
  keep(wideSums.giveAll(
      [&](int device) { return timeline.lastStream(device); }));
  keep(argumentSums.giveBack());
  keep(releases.performAll());
  return result;
}

} // namespace clad::detail
