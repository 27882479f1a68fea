// The stacks that device threads run on.

#ifndef CUCLAD_SIMULATOR_DEVICE_FIBER_H
#define CUCLAD_SIMULATOR_DEVICE_FIBER_H

#include <boost/context/fiber.hpp>

#include <cstddef>
#include <cstdint>

namespace cuclad::sim {

/// Fibers are kept for the life of the process, since mapping a stack costs
/// more than running a thread.
class Fiber {
public:
  using Job = void (*)(void *Context);

  /// Returns an idle fiber that will call \p Work when it is first resumed.
  static Fiber &take(Job Work, void *Context);

  /// Runs until a fiber suspends, or ends its job and goes back to the pool.
  void resume();

  /// Returns to the caller of resume().
  void suspend();

  /// Suspends this fiber and continues \p Next, in one switch and not two.
  void switchTo(Fiber &Next);

  /// Drops a suspended job without unwinding it: device code has no tables.
  void abandon();

  bool holds(const void *Address) const { return offsetOf(Address) < Bytes; }
  bool overflowedAt(const void *Address) const {
    return -offsetOf(Address) <= GuardBytes;
  }

  Fiber(const Fiber &) = delete;
  Fiber &operator=(const Fiber &) = delete;
  ~Fiber() = delete;

private:
  /// Twice the local memory that a GPU allows, as host frames are larger.
  static constexpr size_t Bytes = size_t{1} << 20;
  static constexpr size_t GuardBytes = size_t{1} << 16;

  Fiber();
  void restart();
  size_t offsetOf(const void *Address) const {
    return reinterpret_cast<uintptr_t>(Address) -
           reinterpret_cast<uintptr_t>(Bottom);
  }

  char *Bottom = nullptr;
  Job Work = nullptr;
  void *Context = nullptr;
  /// Empty while the fiber runs.
  boost::context::fiber Continuation;
};

} // namespace cuclad::sim

#endif
