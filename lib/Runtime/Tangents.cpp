// What a tangent program needs besides its own allocations.

#include "Session.h"

#include "clad/Runtime/Tangents.h"

namespace clad {

CLAD_INLINE void *Run::tangentAt(const volatile void *p, int order,
                                 bool isNeeded) {
  using namespace detail;
  const Allocation *primal = session.allocations.findArgument(p);
  if (!primal && p && isNeeded)
    fail(ErrorId::MissingAdjoint, {},
         "a derivative flows through host memory that has no tangent: "
         "request the parameter that leads to it");
  if (!primal)
    return nullptr;
  Block &block = session.tangents[{primal, order}];
  const Location location = primal->location;
  if (!block.base) {
    const OnDevice on(location.device);
    const Stream own = session.timeline.stream(
        session.timeline.privateStream(location.device));
    block = primal->hostCanSee()
                ? Pool::instance().takeHostVisible(location, primal->bytes,
                                                   "a tangent")
                : Pool::instance().take(location.device, primal->bytes, own,
                                        "a tangent");
    session.releases.add(
        [&block, at = Stream{location.device, cudaStreamPerThread}] {
          return Pool::give(block, at);
        },
        location.device, Releases::Waits::Yes);
    // The program may use it on any stream.
    check(cudaMemsetAsync(block.base, 0, primal->bytes, own.handle),
          "zeroing a tangent");
    check(cudaStreamSynchronize(own.handle), "zeroing a tangent");
  }
  if (const int device = currentDevice(); device != location.device)
    Pool::instance().share(block, device);
  return block.base + (bytesOf(p) - primal->base);
}

namespace detail {

CLAD_INLINE void checkTangentReads(const KernelNeeds &needs,
                                   const TangentLaunch &launch) {
  if (!(needs.readsLate | needs.readsLateIfShifted) || !volume(launch.grid) ||
      !volume(launch.block))
    return;
  const Site site(launch.where);
  checkBufferCount(launch.name, launch.buffers.size());
  checkLateReads(
      "launching the tangent of kernel", launch.name, needs,
      LaunchRanges(needs, {launch.grid, launch.block}, launch.integers),
      launch.buffers);
}

} // namespace detail

CLAD_INLINE void check_tangent_reads(KernelPlan &plan,
                                     const TangentLaunch &launch) {
  detail::checkTangentReads(plan.on(detail::currentDevice()).needs, launch);
}

CLAD_INLINE size_t prepare_tangent(const void *kernel,
                                   const KernelNeeds &layout, size_t offset,
                                   const TangentLaunch &launch) {
  detail::checkTangentReads(layout, launch);
  const size_t bytes = 2 * offset + layout.extraSharedBytes;
  if (!bytes)
    return 0;
  cudaFuncAttributes attributes{};
  detail::check(cudaFuncGetAttributes(&attributes, kernel),
                "finding the tangent of a kernel");
  if (bytes > size_t(attributes.maxDynamicSharedSizeBytes))
    detail::check(
        cudaFuncSetAttribute(
            kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(bytes)),
        "doubling a kernel's shared memory for its tangents");
  return bytes;
}

} // namespace clad
