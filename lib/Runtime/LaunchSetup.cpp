#include "LaunchSetup.h"

#include "SpareTape.h"

namespace clad::detail {

CLAD_INLINE const KernelNeeds::Widened *
LaunchSetup::widenedAt(size_t position) const {
  for (const KernelNeeds::Widened *each = toWiden; name && each->position;
       ++each)
    if (each->position == position)
      return each;
  return nullptr;
}

CLAD_INLINE void *LaunchSetup::sum(size_t position, void *adjoint,
                                   size_t bytes) {
  if (!adjoint || !widenedAt(position))
    return adjoint;
  IntegerSum &made = integerSums.emplace_back();
  made.adjoint = adjoint;
  made.bytes = bytes;
  char *total = made.total.take(stream, sizeof(double), "an integer's adjoint");
  check(cudaMemsetAsync(total, 0, sizeof(double), stream.handle),
        "clearing an adjoint of kernel", name);
  return total;
}

CLAD_INLINE void *LaunchSetup::widen(size_t position, char *adjoint) {
  const KernelNeeds::Widened *wanted = widenedAt(position);
  if (!adjoint || !wanted)
    return adjoint;
  const Extent whole =
      wanted->isValue ? Extent{adjoint, 2} : allocationOf(adjoint);
  WideSums &sums = sumsOfBuffers();
  if (!wanted->isValue)
    lastingSums = &sums;
  void *wide = (wanted->isValue ? ownSums : sums)
                   .widen(adjoint, whole, wanted->isBfloat, converter, stream);
  if (wanted->isMixed)
    kernelContext.mixed[mixedCopies++] = {
        reinterpret_cast<size_t>(wide) - 2 * (adjoint - whole.base),
        2 * whole.bytes, reinterpret_cast<size_t>(whole.base)};
  return wide;
}

CLAD_INLINE void LaunchSetup::prepare(const KernelPlan &plan,
                                      const KernelFacts &facts) {
  constexpr size_t sharedWithoutOptIn = 48 << 10;
  name = plan.name();
  toWiden = facts.needs.widened[variant];
  converter = plan.converter;
  adder = plan.adder;
  mixedCopies = 0;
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

CLAD_INLINE void LaunchSetup::conclude() {
  if (!name)
    return;
  check(status, "launching the gradient of kernel", name);
  for (IntegerSum &each : integerSums) {
    char *total = each.total.base();
    void *arguments[] = {&each.adjoint, &each.bytes, &total};
    check(
        cudaLaunchKernel(adder, dim3(1), dim3(1), arguments, 0, stream.handle),
        "adding to an adjoint of kernel", name);
    each.total.give();
  }
  integerSums.clear();
  ownSums.round(/*isAlone=*/false);
  check(ownSums.giveAll([&](int) { return stream; }), "cudaFreeAsync");
  if (lastingSums)
    lastingSums->round(/*isAlone=*/true);
  tape.give();
  debugWait(stream, "running the gradient of kernel", name);
  name = nullptr;
}

CLAD_INLINE void LaunchSetup::raiseStack(size_t bytes) const {
  const std::lock_guard lock(stackMutex);
  size_t now = 0;
  check(cudaDeviceGetLimit(&now, cudaLimitStackSize), "cudaDeviceGetLimit");
  if (now < bytes)
    check(cudaDeviceSetLimit(cudaLimitStackSize, bytes),
          "raising the stack size for the gradient of kernel", name);
}

CLAD_INLINE size_t LaunchSetup::tapeBytes(const KernelFacts &facts) const {
  static const size_t chosen = environmentBytes("CUCLAD_TAPE_BYTES");
  if (chosen)
    return chosen;
  const size_t blocks =
      std::min<size_t>(volume(config.grid), facts.residentThreads);
  const size_t threads =
      std::min<size_t>(blocks * volume(config.block), facts.residentThreads);
  const size_t least = facts.multiprocessors << 20;
  return std::min<size_t>(
      std::min<size_t>(std::max<size_t>(threads << 16, least), 8 * least),
      facts.tapeLimit);
}

CLAD_INLINE void LaunchSetup::provideTape(const KernelFacts &facts) {
  constexpr size_t groupBytes = 4 * TapeWorkspace::GroupWords;
  constexpr size_t maxGroups = ~0U / 64;
  const size_t groups = std::min<size_t>(
      std::max<size_t>(tapeBytes(facts) / (groupBytes + 4), 1), maxGroups);
  const size_t mapBytes = sizeof(TapeControl) + 4 * groups;
  char *base = tape.take(stream, groups * groupBytes + mapBytes, "a tape");
  TapeWorkspace &workspace = kernelContext.tape;
  workspace.words = reinterpret_cast<unsigned *>(base);
  workspace.control =
      reinterpret_cast<TapeControl *>(base + groups * groupBytes);
  workspace.taken = reinterpret_cast<unsigned *>(workspace.control + 1);
  workspace.groups = unsigned(groups);
  check(cudaMemsetAsync(workspace.control, 0, mapBytes, stream.handle),
        "clearing the tape of kernel", name);
  addSpareTape(workspace, stream);
}

CLAD_INLINE GeneratedLaunch::~GeneratedLaunch() {
  delete &static_cast<LaunchSetup &>(chosen);
}

CLAD_INLINE void GeneratedLaunch::finish() {
  static_cast<LaunchSetup &>(chosen).finish();
}

CLAD_INLINE void *GeneratedLaunch::widen(size_t position, char *adjoint) {
  return static_cast<LaunchSetup &>(chosen).widen(position, adjoint);
}

CLAD_INLINE void *GeneratedLaunch::sum(size_t position, void *adjoint,
                                       size_t bytes) {
  return static_cast<LaunchSetup &>(chosen).sum(position, adjoint, bytes);
}

} // namespace clad::detail
