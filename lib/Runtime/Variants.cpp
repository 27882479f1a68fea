#include "Variants.h"

namespace clad {

namespace detail {

CLAD_INLINE KernelNeeds readNeeds(const void *needsSymbol,
                                  const char *kernelName) {
  void *address = nullptr;
  const cudaError_t found = cudaGetSymbolAddress(&address, needsSymbol);
  if (found == cudaErrorInvalidSymbol || found == cudaErrorSymbolNotFound) {
    cudaGetLastError();
    failAtSite(ErrorId::DevicePass, found,
               "no device code for the gradient of kernel", kernelName,
               "the device pass must see the clad::gradient call too, so "
               "keep it out of '#ifndef __CUDA_ARCH__'; and both passes must "
               "see a kernel write the same device variables");
  }
  check(found, "loading the gradient of kernel", kernelName);
  // A stream of its own waits for none of the user's work.
  KernelNeeds needs{};
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking),
        "cudaStreamCreateWithFlags");
  cudaError_t code = cudaMemcpyAsync(&needs, address, sizeof(needs),
                                     cudaMemcpyDeviceToHost, stream);
  if (code == cudaSuccess)
    code = cudaStreamSynchronize(stream);
  cudaStreamDestroy(stream);
  check(code, "loading the gradient of kernel", kernelName);
  return needs;
}

CLAD_INLINE KernelFacts learnFacts(const KernelPlan &plan,
                                   const void *needsSymbol, int device) {
  KernelFacts learnt{};
  learnt.needs = readNeeds(needsSymbol, plan.name());
  for (const Variant variant : {Fast, General}) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, plan.kernel(variant)),
          "finding the gradient of kernel", plan.name());
    learnt.maxThreads[variant] = attributes.maxThreadsPerBlock;
    learnt.staticShared[variant] = attributes.sharedSizeBytes;
    learnt.frameBytes[variant] = attributes.localSizeBytes;
  }
  learnt.sharedLimit =
      deviceAttribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  learnt.multiprocessors =
      deviceAttribute(cudaDevAttrMultiProcessorCount, device);
  learnt.residentThreads =
      learnt.multiprocessors *
      deviceAttribute(cudaDevAttrMaxThreadsPerMultiProcessor, device);
  learnt.reachesPageable =
      deviceAttribute(cudaDevAttrPageableMemoryAccess, device);
  if (learnt.needs.usesTape[Fast] || learnt.needs.usesTape[General])
    learnt.tapeLimit = std::min<size_t>(
        Pool::instance().availableBytes(device) / 4, 1000'000'000);
  return learnt;
}

CLAD_INLINE bool isValid(const LaunchConfig &config, const KernelFacts &facts) {
  const dim3 grid = config.grid, block = config.block;
  return grid.x - 1 < 0x7fffffff && grid.y - 1 < 65535 && grid.z - 1 < 65535 &&
         block.x - 1 < 1024 && block.y - 1 < 1024 && block.z - 1 < 64 &&
         volume(block) <= 1024 && config.sharedBytes <= facts.sharedLimit;
}

CLAD_INLINE size_t layOutShared(KernelContext &context, size_t userBytes,
                                const KernelNeeds &needs) {
  context.shadowOffset = unsigned(roundUp(userBytes, 16));
  context.shadowBytes = needs.dynamicShadows * unsigned(userBytes);
  context.extraOffset =
      context.shadowOffset + unsigned(roundUp(context.shadowBytes, 16));
  if (!context.shadowBytes && !needs.extraSharedBytes)
    return userBytes;
  return context.extraOffset + needs.extraSharedBytes;
}

CLAD_INLINE void AliasTest::add(const LaunchRanges &ranges, size_t i,
                                const volatile void *p, Extent whole,
                                bool isAdjoint) {
  disjoint &= whole.base != nullptr;
  const Extent touched = ranges.touched(i, p, whole);
  const Use added = {touched,
                     isAdjoint ? touched : ranges.written(i, p, whole)};
  for (const Use &other : seen)
    disjoint &= !added.written.overlaps(other.touched) &&
                !other.written.overlaps(added.touched);
  seen.push_back(added);
}

CLAD_INLINE void checkBufferCount(const char *kernel, size_t count) {
  if (count > MaxBuffers)
    failAtSite(ErrorId::TooManyArguments, {}, "launching kernel", kernel,
               "it has more than 64 pointer arguments");
}

CLAD_INLINE void failOnHostPointer(const KernelPlan &plan, size_t index,
                                   bool isAdjoint) {
  char reason[192];
  std::snprintf(reason, sizeof(reason),
                "%spointer argument %zu is in ordinary host memory, but must "
                "be in device, managed or pinned memory",
                isAdjoint ? "the adjoint of " : "", index + 1);
  failAtSite(ErrorId::MemorySpace, cudaErrorInvalidDevicePointer,
             "launching the gradient of kernel", plan.name(), reason);
}

CLAD_INLINE bool suitsFastVariant(const LaunchConfig &config,
                                  const KernelNeeds &needs, Integers integers) {
  static const bool forbidden = environmentFlag("CUCLAD_GENERAL_KERNELS");
  const size_t dims[] = {config.block.x, config.block.y, config.block.z,
                         config.grid.x,  config.grid.y,  config.grid.z};
  for (int i = 0; i < 6; ++i)
    if ((needs.unitDims >> i & 1 && dims[i] != 1) ||
        (i < 3 && dims[i] * dims[i + 3] >> 31))
      return false;
  long double sums[KernelNeeds::MaxTerms] = {};
  for (const KernelNeeds::Term &term : needs.terms) {
    if (!term.coefficient)
      break;
    long double product = term.coefficient;
    for (const size_t factor : term.factors) {
      if (factor > 6 + integers.size())
        return false;
      if (factor)
        product *=
            factor <= 6 ? long(dims[factor - 1]) : integers.begin()[factor - 7];
    }
    sums[term.condition] += product;
  }
  for (const long double sum : sums)
    if (sum < 0)
      return false;
  return !forbidden && config.block.x % needs.blockMultiple == 0;
}

CLAD_INLINE Variant chooseVariant(const LaunchConfig &config,
                                  const KernelFacts &facts, bool disjoint,
                                  Integers integers) {
  if (facts.needs.needsDisjoint && !disjoint)
    failAtSite(ErrorId::RuleMemory, {}, "launching the gradient of a kernel",
               nullptr,
               "it gives a buffer to a custom rule, so each buffer that it "
               "writes, and each adjoint, needs an allocation of its own");
  KernelContext unused;
  const size_t shared = layOutShared(unused, config.sharedBytes, facts.needs);
  auto fits = [&](Variant variant) {
    return volume(config.block) <= size_t(facts.maxThreads[variant]) &&
           shared + facts.staticShared[variant] <= facts.sharedLimit;
  };
  if (disjoint && suitsFastVariant(config, facts.needs, integers) && fits(Fast))
    return Fast;
  return fits(General) ? General : Neither;
}

CLAD_INLINE void failOnBlock(const KernelPlan &plan, const LaunchConfig &config,
                             const KernelFacts &facts) {
  KernelContext unused;
  char reason[256];
  std::snprintf(reason, sizeof(reason),
                "a block has %zu threads and needs %zu bytes of shared memory, "
                "but the limits are %d and %zu; use smaller blocks",
                volume(config.block),
                layOutShared(unused, config.sharedBytes, facts.needs) +
                    facts.staticShared[General],
                facts.maxThreads[General], facts.sharedLimit);
  failAtSite(ErrorId::LaunchResources, cudaErrorLaunchOutOfResources,
             "launching the gradient of kernel", plan.name(), reason);
}

} // namespace detail

CLAD_INLINE KernelPlan::KernelPlan(const char *name, const void *fast,
                                   const void *general, const void *needs,
                                   const void *sumConverter,
                                   const void *integerAdder)
    : converter(sumConverter), adder(integerAdder), kernelName(name),
      variants{fast, general}, needsSymbol(needs) {}

CLAD_INLINE const detail::KernelFacts &KernelPlan::on(int device) {
  const std::lock_guard lock(detail::factsMutex);
  if (!known[device]) {
    facts[device] = detail::learnFacts(*this, needsSymbol, device);
    known[device] = true;
  }
  return facts[device];
}

} // namespace clad
