// Launches of generated kernels.
#pragma once

#include "KernelPlan.h"

namespace clad {
namespace detail {

/// What the run time has chosen for a launch, and how that went.
struct ChosenLaunch {
  LaunchConfig config;
  Variant variant = Neither;
  KernelContext kernelContext;
  cudaError_t status = cudaSuccess;
};

/// What a fused gradient's launch and a pullback's have in common.
class GeneratedLaunch : Immovable {
public:
  bool fast() const { return chosen.variant == Fast; }
  bool general() const { return chosen.variant == General; }
  dim3 grid() const { return chosen.config.grid; }
  dim3 block() const { return chosen.config.block; }
  size_t sharedBytes() const { return chosen.config.sharedBytes; }
  cudaStream_t stream() const { return chosen.config.stream; }
  KernelContext context() const { return chosen.kernelContext; }

  /// What the kernel takes for the \p adjoint at \p position: for 16-bit reals,
  /// a copy in float.
  template <class T> T *widened(size_t position, T *adjoint) {
    return static_cast<T *>(widen(position, bytesOf(adjoint)));
  }

  /// For an integer's, a double, so that the threads' fractions add up.
  template <class T> T *summed(size_t position, T *adjoint) {
    return static_cast<T *>(sum(position, adjoint, sizeof(T)));
  }

  /// Launches the variant that was chosen, with the context as its last
  /// argument.
  template <class Kernel, class... A>
  CLAD_OUT_OF_LINE void start(Kernel *kernel, A... arguments) {
    chosen.status =
        chosen.config.launch(kernel, arguments..., chosen.kernelContext);
  }

  /// Checks the launch. An error that the user has yet to collect stays theirs.
  void finish();

protected:
  /// Takes over \p made, which is part of a LaunchSetup.
  explicit GeneratedLaunch(ChosenLaunch &made) : chosen(made) {}
  ~GeneratedLaunch();

  ChosenLaunch &chosen;

private:
  void *widen(size_t position, char *adjoint);
  void *sum(size_t position, void *adjoint, size_t bytes);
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
               const char *where = nullptr, Integers integers = {},
               cudaStream_t defaultStream = CLAD_DEFAULT_STREAM);

  /// For a parameter that is passed by value, at \p position from zero.
  void checkAdjointOfValue(const volatile void *adjoint, size_t position) const;
};

} // namespace clad
