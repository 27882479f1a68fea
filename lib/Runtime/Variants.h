// Chooses between a generated kernel's two variants, and works out its launch.
#pragma once

#include "Pool.h"
#include "Ranges.h"

#include "clad/Runtime/KernelPlan.h"

namespace clad::detail {

inline constexpr size_t MaxBuffers = 64;

inline std::mutex factsMutex;

KernelFacts learnFacts(const KernelPlan &plan, const void *needsSymbol,
                       int device);

inline size_t volume(dim3 d) { return size_t(d.x) * d.y * d.z; }
inline size_t roundUp(size_t n, size_t unit) {
  return (n + unit - 1) / unit * unit;
}

/// Whether any kernel can be launched so. All CUDA devices have these limits.
bool isValid(const LaunchConfig &config, const KernelFacts &facts);

/// Fills in the offsets of \p context, and returns the size of the whole.
size_t layOutShared(KernelContext &context, size_t userBytes,
                    const KernelNeeds &needs);

/// Tests the fast variant's assumption about aliasing.
class AliasTest {
public:
  /// Adds the bytes of pointer argument \p i, or of its adjoint. \p whole is
  /// the allocation around \p p, and is empty if that is not known.
  void add(const LaunchRanges &ranges, size_t i, const volatile void *p,
           Extent whole, bool isAdjoint);

  bool passed() const { return disjoint; }

private:
  struct Use {
    Extent touched, written;
  };

  std::vector<Use> seen;
  bool disjoint = true;
};

/// Throws if the kernel may write a buffer that has an adjoint, and then read
/// those bytes through a pointer that does not share it.
void checkLateReads(const char *operation, const char *kernel,
                    const KernelNeeds &needs, const LaunchRanges &ranges,
                    std::initializer_list<Buffer> buffers);

void checkBufferCount(const char *kernel, size_t count);

[[noreturn]] void failOnHostPointer(const KernelPlan &plan, size_t index,
                                    bool isAdjoint);

bool suitsFastVariant(const LaunchConfig &config, const KernelNeeds &needs,
                      Integers integers);

/// For a valid configuration. Neither, if the gradient cannot have its block.
Variant chooseVariant(const LaunchConfig &config, const KernelFacts &facts,
                      bool disjoint, Integers integers);

[[noreturn]] void failOnBlock(const KernelPlan &plan,
                              const LaunchConfig &config,
                              const KernelFacts &facts);

} // namespace clad::detail
