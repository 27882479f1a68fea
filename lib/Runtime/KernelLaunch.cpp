// The launch behind execute_kernel.

#include "LaunchSetup.h"

namespace clad {
namespace detail {

class FusedLaunch : public LaunchSetup {
public:
  FusedLaunch(KernelPlan &plan, const LaunchConfig &launch,
              std::initializer_list<Buffer> buffers, const char *where,
              Integers integers, cudaStream_t defaultStream)
      : site(where), kernel(plan) {
    checkBufferCount(plan.name(), buffers.size());
    const int device = currentDevice();
    const KernelFacts &facts = plan.on(device);
    reachesPageable = facts.reachesPageable;
    config = launch;
    variant = General;
    stream = {device, config.stream ? config.stream : defaultStream};
    const bool disjoint = inspect(buffers, facts, integers);
    // The launch will fail as the original's does, and leave the same error.
    if (!isValid(config, facts))
      return;
    variant = chooseVariant(config, facts, disjoint, integers);
    if (variant == Neither)
      failOnBlock(plan, config, facts);
    prepare(plan, facts);
  }

  void checkAdjointOfValue(const volatile void *adjoint,
                           size_t position) const {
    if (reachesPageable || locationOf(adjoint).space != Space::Pageable)
      return;
    char reason[160];
    std::snprintf(reason, sizeof(reason),
                  "the adjoint of argument %zu is in ordinary host memory, but "
                  "must be in device, managed or pinned memory",
                  position + 1);
    failAtSite(ErrorId::MemorySpace, cudaErrorInvalidDevicePointer,
               "launching the gradient of kernel", kernel.name(), reason);
  }

private:
  WideSums &sumsOfBuffers() override { return ownSums; }

  Extent allocationOf(const char *p) override {
    Extent whole = anyExtentOf(p);
    if (!whole.base) // Perhaps the end of a range.
      whole = anyExtentOf(bytesOf(p) - 1);
    if (!whole.base)
      failAtSite(ErrorId::MemorySpace, cudaErrorInvalidDevicePointer,
                 "launching the gradient of kernel", kernel.name(),
                 "the adjoints of 16-bit floats must be in device, managed "
                 "or pinned memory");
    return whole;
  }

  /// The allocation around \p p. It is empty if the device can use the memory,
  /// or may never try, but the driver cannot delimit it.
  Extent locate(const volatile void *p, size_t index, bool isAdjoint,
                bool mayBeOnHost) const {
    Extent extent = extentOf(p);
    if (!extent.base) // Perhaps the end of a range.
      extent = extentOf(bytesOf(p) - 1);
    if (!extent.base && !mayBeOnHost && !reachesPageable &&
        locationOf(p).space == Space::Pageable)
      failOnHostPointer(kernel, index, isAdjoint);
    return extent;
  }

  /// Returns whether the buffers are disjoint enough for the fast variant.
  bool inspect(std::initializer_list<Buffer> buffers, const KernelFacts &facts,
               Integers integers) const {
    const LaunchRanges ranges(facts.needs, config, integers);
    AliasTest aliases;
    for (size_t i = 0; i < buffers.size(); ++i) {
      const Buffer buffer = buffers.begin()[i];
      if (facts.needs.unused >> i & 1)
        continue;
      if (buffer.adjoint && buffer.adjoint == buffer.primal)
        failAtSite(ErrorId::AdjointArguments, {},
                   "launching the gradient of kernel", kernel.name(),
                   "a buffer was given as its own adjoint");
      if (buffer.primal)
        aliases.add(ranges, i, buffer.primal,
                    locate(buffer.primal, i, false, buffer.isField), false);
      if (buffer.adjoint)
        aliases.add(ranges, i, buffer.adjoint,
                    locate(buffer.adjoint, i, true,
                           buffer.isField && locationOf(buffer.primal).space ==
                                                 Space::Pageable),
                    true);
    }
    if (!aliases.passed() && isValid(config, facts))
      checkLateReads("launching the gradient of kernel", kernel.name(),
                     facts.needs, ranges, buffers);
    return aliases.passed();
  }

  Site site;
  Meter meter;
  const KernelPlan &kernel;
  bool reachesPageable;
};

} // namespace detail

CLAD_INLINE KernelLaunch::KernelLaunch(KernelPlan &plan,
                                       const LaunchConfig &launch,
                                       std::initializer_list<Buffer> buffers,
                                       const char *where, Integers integers,
                                       cudaStream_t defaultStream)
    : GeneratedLaunch(*new detail::FusedLaunch(plan, launch, buffers, where,
                                               integers, defaultStream)) {}

CLAD_INLINE void KernelLaunch::checkAdjointOfValue(const volatile void *adjoint,
                                                   size_t position) const {
  static_cast<detail::FusedLaunch &>(chosen).checkAdjointOfValue(adjoint,
                                                                 position);
}

} // namespace clad
