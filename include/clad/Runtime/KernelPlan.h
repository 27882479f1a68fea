// Chooses between a generated kernel's two variants, and works out its launch.
#pragma once

#include "KernelContext.h"
#include "Pool.h"

#include <initializer_list>

namespace clad {

/// What the device pass found out about a kernel. The host pass may have seen
/// another body, so this is read from a device variable. Masks have a bit for
/// each pointer argument, and pairs are {fast, general}.
struct KernelNeeds {
  unsigned long long writes;      ///< The original may write the buffer.
  unsigned long long reads[2];    ///< The pullback uses the primal buffer.
  unsigned long long clobbers[2]; ///< The pullback writes the primal buffer.
  /// Must be 1 for the fast variant: bits 0-2 blockDim.xyz, 3-5 gridDim.xyz.
  unsigned unitDims;
  unsigned extraSharedBytes;
  unsigned char dynamicShadows; ///< Its size, as a multiple of the original's.
  bool usesTape[2];
  bool hasSideEffects; ///< The original must not be replayed.
  unsigned stackBytes; ///< The room that recursion needs, if there is any.

  /// For the fast variant, blockDim.x must be a multiple of this.
  unsigned blockMultiple = 1;
  /// And the terms of each condition must have a sum of at least zero. Factors
  /// 1 to 6 are the dimensions, the integer arguments follow, and 0 is none.
  struct Term {
    long long coefficient;
    unsigned char condition, factors[4];
  };
  static constexpr int MaxTerms = 24;
  Term terms[MaxTerms] = {};
  /// A rule is given a buffer, which must not change before the reverse sweep.
  bool needsDisjoint = false;
  /// The adjoints of 16-bit reals for which each variant takes floats.
  struct Widened {
    unsigned short position; ///< Among the arguments. Zero ends the list.
    bool isBfloat, isValue, isMixed;
  } widened[2][65] = {};

  unsigned long long unused = 0; ///< The original ignores the pointer.
  /// The original writes through pointers that it finds in memory.
  bool writesElsewhere = false;
};

/// The worst, for a kernel whose body cannot be seen. \p holdsPointers is about
/// its buffers.
inline KernelNeeds unknown_kernel(bool holdsPointers) {
  KernelNeeds needs{};
  needs.writes = ~0ULL;
  needs.hasSideEffects = true;
  needs.writesElsewhere = holdsPointers;
  return needs;
}

/// A launch's integer arguments.
using Integers = std::initializer_list<long>;

/// A pointer argument. A null adjoint means inactive, and one equal to the
/// primal asks the run time for a shadow.
struct Buffer {
  const volatile void *primal;
  const volatile void *adjoint;
  /// A struct may hold pointers that are meant for the host.
  bool isField = false;
};

namespace detail {

inline constexpr size_t MaxBuffers = 64;

enum Variant : unsigned char { Fast, General, Neither };

/// What is known of one kernel on one device.
struct KernelFacts {
  KernelNeeds needs;
  int maxThreads[2];
  size_t staticShared[2], frameBytes[2];
  size_t sharedLimit;
  size_t multiprocessors, residentThreads;
  size_t tapeLimit;
  bool reachesPageable;
};

inline KernelNeeds readNeeds(const void *needsSymbol, const char *kernelName) {
  void *address = nullptr;
  const cudaError_t found = cudaGetSymbolAddress(&address, needsSymbol);
  if (found == cudaErrorInvalidSymbol || found == cudaErrorSymbolNotFound) {
    cudaGetLastError();
    failAtSite(found, "no device code for the gradient of kernel", kernelName,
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

} // namespace detail

class KernelPlan : detail::Immovable {
public:
  KernelPlan(const char *name, const void *fast, const void *general,
             const void *needs, const void *sumConverter = nullptr)
      : converter(sumConverter), kernelName(name), variants{fast, general},
        needsSymbol(needs) {}

  const void *const converter;

  const char *name() const { return kernelName; }
  const void *kernel(detail::Variant variant) const {
    return variants[variant];
  }

  /// \p device must be current.
  const detail::KernelFacts &on(int device) {
    if (!__atomic_load_n(&known[device], __ATOMIC_ACQUIRE)) {
      const detail::Lock lock(mutex);
      if (!known[device]) {
        learn(facts[device], device);
        __atomic_store_n(&known[device], true, __ATOMIC_RELEASE);
      }
    }
    return facts[device];
  }

private:
  void learn(detail::KernelFacts &learnt, int device) const {
    using namespace detail;
    learnt.needs = readNeeds(needsSymbol, kernelName);
    for (const Variant variant : {Fast, General}) {
      cudaFuncAttributes attributes{};
      check(cudaFuncGetAttributes(&attributes, variants[variant]),
            "finding the gradient of kernel", kernelName);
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
      learnt.tapeLimit =
          lesser(Pool::instance().availableBytes(device) / 4, 1000'000'000);
  }

  const char *kernelName;
  const void *variants[2];
  const void *needsSymbol;
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  bool known[detail::MaxDevices] = {};
  detail::KernelFacts facts[detail::MaxDevices] = {};
};

namespace detail {

inline size_t volume(dim3 d) { return size_t(d.x) * d.y * d.z; }
inline size_t roundUp(size_t n, size_t unit) {
  return (n + unit - 1) / unit * unit;
}

/// Whether any kernel can be launched so. All CUDA devices have these limits.
inline bool isValid(const LaunchConfig &config, const KernelFacts &facts) {
  const dim3 grid = config.grid, block = config.block;
  return grid.x - 1 < 0x7fffffff && grid.y - 1 < 65535 && grid.z - 1 < 65535 &&
         block.x - 1 < 1024 && block.y - 1 < 1024 && block.z - 1 < 64 &&
         volume(block) <= 1024 && config.sharedBytes <= facts.sharedLimit;
}

/// Fills in the offsets of \p context, and returns the size of the whole.
inline size_t layOutShared(KernelContext &context, size_t userBytes,
                           const KernelNeeds &needs) {
  context.shadowOffset = unsigned(roundUp(userBytes, 16));
  context.shadowBytes = needs.dynamicShadows * unsigned(userBytes);
  context.extraOffset =
      context.shadowOffset + unsigned(roundUp(context.shadowBytes, 16));
  if (!context.shadowBytes && !needs.extraSharedBytes)
    return userBytes;
  return context.extraOffset + needs.extraSharedBytes;
}

/// Tests the fast variant's assumption about aliasing.
class AliasTest {
public:
  /// \p allocation is any address that stands for it, or null if it is unknown.
  void add(const void *allocation, bool written) {
    disjoint &= allocation != nullptr;
    for (size_t i = 0; i < count; ++i)
      disjoint &= seen[i] != allocation || !(written || seenWritten[i]);
    seen[count] = allocation;
    seenWritten[count++] = written;
  }

  bool passed() const { return disjoint; }

private:
  const void *seen[2 * MaxBuffers];
  bool seenWritten[2 * MaxBuffers];
  size_t count = 0;
  bool disjoint = true;
};

inline void checkBufferCount(const KernelPlan &plan, size_t count) {
  if (count > MaxBuffers)
    failAtSite({}, "launching kernel", plan.name(),
               "it has more than 64 pointer arguments");
}

[[noreturn]] inline void failOnHostPointer(const KernelPlan &plan, size_t index,
                                           bool isAdjoint) {
  char reason[192];
  std::snprintf(reason, sizeof(reason),
                "%spointer argument %zu is in ordinary host memory, but must "
                "be in device, managed or pinned memory",
                isAdjoint ? "the adjoint of " : "", index + 1);
  failAtSite(cudaErrorInvalidDevicePointer, "launching the gradient of kernel",
             plan.name(), reason);
}

inline bool suitsFastVariant(const LaunchConfig &config,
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

/// For a valid configuration. Neither, if the gradient cannot have its block.
inline Variant chooseVariant(const LaunchConfig &config,
                             const KernelFacts &facts, bool disjoint,
                             Integers integers) {
  if (facts.needs.needsDisjoint && !disjoint)
    failAtSite({}, "launching the gradient of a kernel", nullptr,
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

[[noreturn]] inline void failOnBlock(const KernelPlan &plan,
                                     const LaunchConfig &config,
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
  failAtSite(cudaErrorLaunchOutOfResources, "launching the gradient of kernel",
             plan.name(), reason);
}

} // namespace detail
} // namespace clad
