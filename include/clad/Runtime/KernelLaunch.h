// Launches of generated kernels.
#pragma once

#include "KernelPlan.h"
#include "WideSums.h"

namespace clad {
namespace detail {

/// What a fused gradient's launch and a pullback's have in common.
class GeneratedLaunch : Immovable {
public:
  bool fast() const { return variant == Fast; }
  bool general() const { return variant == General; }
  dim3 grid() const { return config.grid; }
  dim3 block() const { return config.block; }
  size_t sharedBytes() const { return config.sharedBytes; }
  cudaStream_t stream() const { return config.stream; }
  KernelContext context() const { return kernelContext; }

  /// Launches the variant that was chosen, with the context as its last
  /// argument.
  template <class Kernel, class... A>
  void start(Kernel *kernel, A... arguments) {
    status = config.launch(kernel, arguments..., kernelContext);
  }

protected:
  /// What the kernel takes for the \p adjoint at \p position. The copy of a
  /// buffer is kept in \p sums, and \p extentOf finds its allocation.
  template <class T, class Find>
  T *widen(size_t position, T *adjoint, WideSums &sums, Find extentOf) {
    const KernelNeeds::Widened *wanted = name && adjoint ? toWiden : nullptr;
    while (wanted && wanted->position != position)
      wanted = wanted->position ? wanted + 1 : nullptr;
    if (!wanted)
      return adjoint;
    const Extent whole =
        wanted->isValue ? Extent{bytesOf(adjoint), 2} : extentOf(adjoint);
    if (!wanted->isValue)
      lastingSums = &sums;
    void *wide = (wanted->isValue ? ownSums : sums)
                     .widen(adjoint, whole, wanted->isBfloat, converter, lane);
    if (wanted->isMixed)
      kernelContext.mixed[mixedCopies++] = {
          reinterpret_cast<size_t>(wide) - 2 * (bytesOf(adjoint) - whole.base),
          2 * whole.bytes, reinterpret_cast<size_t>(whole.base)};
    return static_cast<T *>(wide);
  }

  /// Gets ready to launch `variant` with `config` on the current device.
  void prepare(const KernelPlan &plan, const KernelFacts &facts, int device) {
    constexpr size_t sharedWithoutOptIn = 48 << 10;
    name = plan.name();
    toWiden = facts.needs.widened[variant];
    converter = plan.converter;
    mixedCopies = 0;
    lane = {device, config.stream};
    const size_t staticShared = facts.staticShared[variant];
    config.sharedBytes =
        layOutShared(kernelContext, config.sharedBytes, facts.needs);
    // Always to the limit, so that host threads cannot lower it for each other.
    if (config.sharedBytes + staticShared > sharedWithoutOptIn)
      check(cudaFuncSetAttribute(plan.kernel(variant),
                                 cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 int(facts.sharedLimit - staticShared)),
            "raising the shared memory for the gradient of kernel", name);
    // The kernel's own frame, with all that it saves, counts against the limit.
    if (facts.needs.stackBytes)
      raiseStack(facts.frameBytes[variant] + facts.needs.stackBytes);
    if (facts.needs.usesTape[variant])
      provideTape(facts);
  }

  /// Checks the launch. An error that the user has yet to collect stays theirs.
  void conclude() {
    if (!name)
      return;
    check(status, "launching the gradient of kernel", name);
    ownSums.round(/*isAlone=*/false);
    check(ownSums.giveAll([&](int) { return lane; }), "cudaFreeAsync");
    if (lastingSums)
      lastingSums->round(/*isAlone=*/true);
    tape.give();
    debugWait(lane, "running the gradient of kernel", name);
    name = nullptr;
  }

  LaunchConfig config;
  Variant variant = Neither;
  Lane lane;
  WideSums ownSums; ///< Those that end with the launch.

private:
  void raiseStack(size_t bytes) const {
    // Kernels need different sizes, and one thread must not lower another's.
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    const Lock lock(mutex);
    size_t now = 0;
    check(cudaDeviceGetLimit(&now, cudaLimitStackSize), "cudaDeviceGetLimit");
    if (now < bytes)
      check(cudaDeviceSetLimit(cudaLimitStackSize, bytes),
            "raising the stack size for the gradient of kernel", name);
  }

  /// Only resident threads hold chunks. The bounds follow the device's size,
  /// and the lower one is for launches whose few threads each need a lot.
  size_t tapeBytes(const KernelFacts &facts) const {
    static const size_t chosen = environmentBytes("CUCLAD_TAPE_BYTES");
    if (chosen)
      return chosen;
    const size_t blocks = lesser(volume(config.grid), facts.residentThreads);
    const size_t threads =
        lesser(blocks * volume(config.block), facts.residentThreads);
    const size_t least = facts.multiprocessors << 20;
    return lesser(lesser(greater(threads << 16, least), 8 * least),
                  facts.tapeLimit);
  }

  void provideTape(const KernelFacts &facts) {
    constexpr size_t groupBytes = 4 * TapeWorkspace::GroupWords;
    constexpr size_t maxGroups = ~0U / 32;
    const size_t groups =
        lesser(greater(tapeBytes(facts) / (groupBytes + 4), 1), maxGroups);
    const size_t mapBytes = 4 * (groups + 2);
    char *base = tape.take(lane, groups * groupBytes + mapBytes, "a tape");
    TapeWorkspace &workspace = kernelContext.tape;
    workspace.words = reinterpret_cast<unsigned *>(base);
    workspace.taken = reinterpret_cast<unsigned *>(base + groups * groupBytes);
    workspace.groups = unsigned(groups);
    check(cudaMemsetAsync(workspace.taken, 0, mapBytes, lane.stream),
          "clearing the tape of kernel", name);
  }

  const char *name = nullptr; ///< Set between prepare and conclude.
  KernelContext kernelContext;
  size_t mixedCopies = 0;
  Scratch tape;
  const KernelNeeds::Widened *toWiden = nullptr;
  const void *converter = nullptr;
  WideSums *lastingSums = nullptr;
  cudaError_t status = cudaSuccess;
};

} // namespace detail

/// The launch behind execute_kernel:
///
///   clad::KernelLaunch l(plan, config, {{out, d_out}, {in, d_in}}, "k.cu:12");
///   if (l.fast())
///     l.start(k_grad, out, in, d_out, d_in);
///   else
///     l.start(k_grad_general, out, in, d_out, d_in);
///   l.finish();
class KernelLaunch : public detail::GeneratedLaunch {
public:
  KernelLaunch(KernelPlan &plan, const LaunchConfig &launch,
               std::initializer_list<Buffer> buffers,
               const char *where = nullptr, Integers integers = {})
      : site(where), kernel(plan) {
    using namespace detail;
    checkBufferCount(plan, buffers.size());
    const int device = currentDevice();
    const KernelFacts &facts = plan.on(device);
    reachesPageable = facts.reachesPageable;
    config = launch;
    variant = General;
    lane = {device, config.stream};
    const bool disjoint = inspect(buffers, facts);
    // The launch will fail as the original's does, and leave the same error.
    if (!isValid(config, facts))
      return;
    variant = chooseVariant(config, facts, disjoint, integers);
    if (variant == Neither)
      failOnBlock(plan, config, facts);
    prepare(plan, facts, device);
  }

  template <class T> T *widened(size_t position, T *adjoint) {
    return widen(position, adjoint, ownSums, [&](const volatile void *p) {
      using namespace detail;
      Extent whole = anyExtentOf(p);
      if (!whole.base) // Perhaps the end of a range.
        whole = anyExtentOf(bytesOf(p) - 1);
      if (!whole.base)
        failAtSite(cudaErrorInvalidDevicePointer,
                   "launching the gradient of kernel", kernel.name(),
                   "the adjoints of 16-bit reals must be in device, managed "
                   "or pinned memory");
      return whole;
    });
  }

  /// For a parameter that is passed by value, at \p position from zero.
  void checkAdjointOfValue(const volatile void *adjoint,
                           size_t position) const {
    using namespace detail;
    if (reachesPageable || homeOf(adjoint).space != Space::Pageable)
      return;
    char reason[160];
    std::snprintf(reason, sizeof(reason),
                  "the adjoint of argument %zu is in ordinary host memory, but "
                  "must be in device, managed or pinned memory",
                  position + 1);
    failAtSite(cudaErrorInvalidDevicePointer,
               "launching the gradient of kernel", kernel.name(), reason);
  }

  void finish() { conclude(); }

private:
  /// Stands for the allocation. Null if the device can use it, or may never
  /// try, but the driver cannot delimit it.
  const void *locate(const volatile void *p, size_t index, bool isAdjoint,
                     bool mayBeOnHost) const {
    using namespace detail;
    Extent extent = extentOf(p);
    if (!extent.base) // Perhaps the end of a range.
      extent = extentOf(bytesOf(p) - 1);
    if (!extent.base && !mayBeOnHost && !reachesPageable &&
        homeOf(p).space == Space::Pageable)
      failOnHostPointer(kernel, index, isAdjoint);
    return extent.base;
  }

  /// Returns whether the buffers are disjoint enough for the fast variant.
  bool inspect(std::initializer_list<Buffer> buffers,
               const detail::KernelFacts &facts) const {
    detail::AliasTest aliases;
    for (size_t i = 0; i < buffers.size(); ++i) {
      const Buffer buffer = buffers.begin()[i];
      if (facts.needs.unused >> i & 1)
        continue;
      if (buffer.adjoint && buffer.adjoint == buffer.primal)
        detail::failAtSite({}, "launching the gradient of kernel",
                           kernel.name(),
                           "a buffer was given as its own adjoint");
      if (buffer.primal)
        aliases.add(locate(buffer.primal, i, false, buffer.isField),
                    facts.needs.writes >> i & 1);
      if (buffer.adjoint)
        aliases.add(
            locate(buffer.adjoint, i, true,
                   buffer.isField && detail::homeOf(buffer.primal).space ==
                                         detail::Space::Pageable),
            true);
    }
    return aliases.passed();
  }

  detail::Site site;
  detail::Meter meter;
  const KernelPlan &kernel;
  bool reachesPageable;
};

} // namespace clad
