// Chooses between a generated kernel's two variants, and works out its launch.
#pragma once

#include "Pool.h"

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
  /// \p allocation is any address that stands for it, or null if it is unknown.
  void add(const void *allocation, bool written);

  bool passed() const { return disjoint; }

private:
  const void *seen[2 * MaxBuffers];
  bool seenWritten[2 * MaxBuffers];
  size_t count = 0;
  bool disjoint = true;
};

void checkBufferCount(const KernelPlan &plan, size_t count);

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
