// Gets a generated kernel ready to launch: its shared memory, stack and tape.
#pragma once

#include "Variants.h"
#include "WideSums.h"

#include "clad/Runtime/KernelLaunch.h"

#include <list>

namespace clad::detail {

/// The state behind a GeneratedLaunch.
class LaunchSetup : public ChosenLaunch, Immovable {
public:
  virtual ~LaunchSetup() = default;

  virtual void finish() { conclude(); }

  /// What the kernel takes for the \p adjoint at \p position.
  void *widen(size_t position, char *adjoint);
  /// The same for an integer of so many \p bytes.
  void *sum(size_t position, void *adjoint, size_t bytes);

protected:
  /// Where the copies in float of adjoint buffers are kept.
  virtual WideSums &sumsOfBuffers() = 0;
  virtual Extent allocationOf(const char *adjoint) = 0;

  /// Gets ready to launch `variant` with `config` on `stream`, whose device is
  /// current.
  void prepare(const KernelPlan &plan, const KernelFacts &facts);

  void conclude();

  Stream stream;
  WideSums ownSums; ///< Those that end with the launch.

private:
  struct IntegerSum {
    void *adjoint = nullptr;
    size_t bytes = 0;
    Scratch total;
  };

  const KernelNeeds::Widened *widenedAt(size_t position) const;
  void raiseStack(size_t bytes) const;

  /// Only resident threads hold chunks. The bounds follow the device's size,
  /// and the lower one is for launches whose few threads each need a lot.
  size_t tapeBytes(const KernelFacts &facts) const;

  void provideTape(const KernelFacts &facts);

  /// Kernels need different stacks, and one thread must not lower another's.
  static inline std::mutex stackMutex;

  const char *name = nullptr; ///< Set between prepare and conclude.
  size_t mixedCopies = 0;
  std::list<IntegerSum> integerSums;
  Scratch tape;
  const KernelNeeds::Widened *toWiden = nullptr;
  const void *converter = nullptr, *adder = nullptr;
  WideSums *lastingSums = nullptr;
};

} // namespace clad::detail
