// A host's call of a function with a rule. docs/rules.md is the manual.
//
//   clad::Call *c = _calls.begin("a.cu:7", "f", true, {clad::Operand(x,
//   _d_x)}); f_effects(*c, x, n); c->start(); f(x, n); _calls.end();
//   ...
//   c = _calls.reverse();
//   f_pullback((double *)c->primalAt(0), n, (double *)c->adjointAt(0));
//   _calls.finish();
#pragma once

#include "Operand.h"

#if CLAD_HAS_CUDA
#include "Run.h"
#else
#include "HostRun.h"
#endif

#include <initializer_list>

namespace clad {

/// A rule is given its object's pointers as they were, so they may not move.
CLAD_HOST_DEVICE inline void require_unmoved(const volatile void *before,
                                             const volatile void *after,
                                             const char *function) {
  if (before != after)
    CLAD_FAIL(ErrorId::RuleMemory,
              "'%s' has a rule, so it may not change the pointers in an object "
              "that it is given",
              function);
}

inline namespace CLAD_FLAVOUR {

class CallRecord;

class Call : detail::Immovable {
public:
  // For a rule's _effects.

  /// The pullback needs \p count elements at \p p as they are before the call.
  /// \p p must be one of the function's arguments, or null.
  template <class T> void reads(const T *p, size_t count) {
    readsBytes(p, count * sizeof(T));
  }
  void readsBytes(const volatile void *p, size_t bytes);

  /// The call changes the buffer at \p p, which other pullbacks may need as it
  /// is. That goes without saying for an argument that is not const.
  void writes(const volatile void *p);
  /// It changes only \p count elements there. Others in the same allocation
  /// then need no snapshot.
  template <class T> void writes(const T *p, size_t count) {
    writesBytes(p, count * sizeof(T));
  }
  void writesBytes(const volatile void *p, size_t bytes);

  /// Whether a derivative flows through the argument \p p.
  bool hasAdjoint(const volatile void *p) const { return adjoint(p); }

  /// Null if it has none. It may be used only in the reverse sweep.
  void *adjoint(const volatile void *p) const;

  // For all parts of a rule.

  /// The one T of this call, and the one of the whole gradient call. Each is
  /// value-initialised when it is first asked for.
  template <class T> T &state() { return findOrAdd<T>(Owner::ThisCall); }
  template <class T> T &shared() { return findOrAdd<T>(Owner::Gradient); }

  /// Calls \p action when the gradient call ends, even by an exception.
  template <class Action> void defer(Action action) {
    struct Deferred {
      Action run;
      ~Deferred() { run(); }
    };
    adopt(Owner::Gradient, nullptr, new Deferred{action}, destroy<Deferred>);
  }

  /// Throws a clad::Error that names the call.
  [[noreturn]] void fail(const char *reason) const;

#if CLAD_HAS_CUDA
  /// The function only gives work to \p stream, and its pullback does likewise.
  /// Otherwise both are taken to block, and to use any stream.
  void on(cudaStream_t stream);
  cudaStream_t stream() const;

  /// Whether the argument or adjoint \p p is device, managed or pinned memory.
  bool isOnDevice(const volatile void *p) const;

  /// Device memory for the pullback to use on \p on, until it returns.
  template <class T> T *scratch(size_t count, cudaStream_t on) {
    return static_cast<T *>(scratchBytes(count * sizeof(T), on));
  }
  template <class T> T *scratch(size_t count) {
    return scratch<T>(count, stream());
  }

  /// A copy of \p value for a kernel. It is copied back when the pullback ends.
  template <class T> T *onDevice(T *value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
    return static_cast<T *>(stage(value, sizeof(T)));
  }

  /// Lets the pullback update, on \p on, an adjoint that is another call's.
  void acquire(void *adjoint, cudaStream_t on);

  /// For generated code: a kernel's rule is left out if its launch failed.
  cudaError_t launched(cudaError_t code) { return status = code; }
  bool hasRun() const { return status == cudaSuccess; }
#endif

  // For generated code.

  /// What a rule without _effects is taken to need.
  void readsAll();
  void start();
  void *primalAt(size_t i) const;
  void *adjointAt(size_t i) const;

private:
  friend class CallRecord;
  enum class Owner : bool { ThisCall, Gradient };

  explicit Call(CallRecord &whole) : record(whole) {}

  template <class T> static inline char tag = 0;
  template <class T> static void destroy(void *p) {
    delete static_cast<T *>(p);
  }

  template <class T> T &findOrAdd(Owner owner) {
    void *found = find(owner, &tag<T>);
    return *static_cast<T *>(
        found ? found : adopt(owner, &tag<T>, new T{}, destroy<T>));
  }
  void *find(Owner owner, const char *type) const;
  /// Returns \p object, or destroys it and throws.
  void *adopt(Owner owner, const char *type, void *object,
              void (*deleter)(void *));

  CallRecord &record;
#if CLAD_HAS_CUDA
  void *scratchBytes(size_t bytes, cudaStream_t on);
  void *stage(void *value, size_t bytes);

  cudaError_t status = cudaSuccess;
#endif
};

/// The calls of one gradient call that wait for their pullbacks.
class Calls : detail::Immovable {
public:
  explicit Calls(Run &owner);
  ~Calls();

  Call *begin(const char *where, const char *function, bool isReversed,
              std::initializer_list<Operand> operands);
  void end();

  Call *reverse();
  void finish();

private:
  struct Stack;

  Run &run;
  Stack *stack;
};

} // namespace CLAD_FLAVOUR
} // namespace clad
