// clad::Run: the call's start and end, its copies and its launches.

#include "Session.h"

namespace clad {

CLAD_INLINE Run::Run(cudaStream_t defaultStream)
    : session(*new detail::Session(defaultStream)),
      unwatched(session.unwatched) {
  session.heap = this;
}

CLAD_INLINE Run::~Run() { delete &session; }

CLAD_INLINE void Run::finish() {
  session.finish();
  finishHost();
}

CLAD_INLINE void Run::abandon() noexcept { session.abandon(); }

CLAD_INLINE Run &Run::at(const char *where) {
  detail::Site::current() = where;
  return *this;
}

CLAD_INLINE cudaMemcpy3DParms Run::boxCopy(cudaPitchedPtr dst,
                                           cudaPitchedPtr src,
                                           cudaExtent extent,
                                           cudaMemcpyKind kind) {
  cudaMemcpy3DParms box{};
  box.dstPtr = dst;
  box.srcPtr = src;
  box.extent = extent;
  box.kind = kind;
  return box;
}

CLAD_INLINE cudaError_t Run::issueWrite(const detail::Write &what,
                                        detail::Callback call) {
  return session.write(what, call);
}

CLAD_INLINE cudaError_t Run::launchActive(KernelPlan &plan,
                                          const LaunchConfig &config,
                                          std::initializer_list<Buffer> buffers,
                                          const char *where,
                                          detail::Callback call,
                                          Integers integers) {
  const detail::Site site(where);
  detail::Accesses accesses;
  detail::Launched &launched =
      session.addLaunch(plan, config, buffers, integers, accesses);
  const cudaError_t code =
      session.perform("running a kernel", accesses, launched.streamId,
                      launched.replayable, call);
  session.settleLaunch(launched, accesses, code == cudaSuccess);
  return code;
}

CLAD_INLINE cudaError_t Run::launchInactive(const KernelNeeds &needs,
                                            bool replayable,
                                            const LaunchConfig &config,
                                            Pointers buffers, const char *where,
                                            detail::Callback call,
                                            Integers integers) {
  const detail::Site site(where);
  session.latestRanges.emplace(needs, config, integers);
  detail::Accesses accesses;
  const detail::LaunchRanges ranges(needs, config, integers);
  // Masks have no room for more, so they must not be trusted.
  const bool fits = buffers.size() <= detail::MaxBuffers;
  for (size_t i = 0; i < buffers.size(); ++i)
    if (const volatile void *p = buffers.begin()[i];
        !fits || !(needs.unused >> i & 1))
      replayable &=
          session.addArgument(accesses, ranges, fits ? i : detail::MaxBuffers,
                              p, session.allocations.findArgument(p));
  if (needs.writesElsewhere)
    session.addAllAsWritten(accesses);
  return session.perform(
      "running a kernel", accesses,
      session.timeline.idOf(config.stream, detail::currentDevice()),
      replayable && !needs.hasSideEffects, call);
}

CLAD_INLINE void Run::checkAdjoint(const volatile void *primal,
                                   const volatile void *adjoint, bool certain,
                                   const char *name, const char *kernel,
                                   const char *where) {
  using namespace detail;
  if (!primal || !adjoint || !hasDevice())
    return;
  const Site site(where);
  const Space space = locationOf(primal).space;
  if (space == Space::Pageable || (space != Space::Device && !certain) ||
      locationOf(adjoint).space != Space::Pageable ||
      locationOf(bytesOf(adjoint) - 1).space != Space::Pageable)
    return;
  char reason[256];
  std::snprintf(reason, sizeof(reason),
                "the adjoint of '%s' is in ordinary host memory, but must be "
                "in device, managed or pinned memory",
                name);
  failAtSite(ErrorId::MemorySpace, cudaErrorInvalidDevicePointer,
             "launching the gradient of kernel", kernel, reason);
}

CLAD_INLINE void Run::checkHostAdjoint(const volatile void *primal,
                                       const volatile void *adjoint,
                                       const char *name) {
  using namespace detail;
  if (primal && adjoint && hasDevice() &&
      locationOf(adjoint).space == Space::Device &&
      locationOf(primal).space != Space::Device)
    fail(ErrorId::MemorySpace, cudaErrorInvalidValue,
         "the adjoint of '%s' is in device memory, but host code adds to it; "
         "pass one in host or managed memory",
         name);
}

CLAD_INLINE void Run::willWrite(const volatile void *p) {
  // What is unwatched may be only a part of the allocation.
  if (!unwatched.contains(p) || session.history.isRecording())
    session.willWrite(p, 0);
}

CLAD_INLINE void Run::willStoreBytes(const volatile void *p, size_t bytes) {
  session.willWrite(p, bytes);
}
CLAD_INLINE void Run::willWriteAll() { session.willWriteAll(); }
CLAD_INLINE void Run::willWriteOnHost() { session.willWriteOnHost(); }
CLAD_INLINE void Run::synchronize() { session.synchronize(); }

} // namespace clad
