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
#include "DeviceCall.h"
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
    CLAD_FAIL("'%s' has a rule, so it may not change the pointers in an object "
              "that it is given",
              function);
}

namespace detail {

/// Objects of any types, which are destroyed in the order in which they came.
class Belongings : Immovable {
public:
  ~Belongings() {
    for (const Item &item : items)
      item.destroy(item.object);
  }

  template <class T, class... Arguments> T &add(Arguments... arguments) {
    items.makeRoom();
    return *static_cast<T *>(
        items.push({new T{arguments...}, &tag<T>, destroy<T>}).object);
  }

  template <class T> T &findOrAdd() {
    for (const Item &item : items)
      if (item.type == &tag<T>)
        return *static_cast<T *>(item.object);
    return add<T>();
  }

private:
  struct Item {
    void *object;
    const char *type;
    void (*destroy)(void *);
  };
  template <class T> static inline char tag = 0;
  template <class T> static void destroy(void *p) {
    delete static_cast<T *>(p);
  }

  List<Item> items;
};

#if CLAD_HAS_CUDA
using CallBase = DeviceCall;
#else
class CallBase : Immovable {
protected:
  explicit CallBase(Run &) {}
  bool locate(Operand &) { return false; }
  void prepare(const List<Operand> &) {}
  void commit() {}
  void recall(List<Operand> &) {}
  void conclude() {}
};
#endif

} // namespace detail

#if CLAD_HAS_CUDA
inline namespace with_cuda {
#else
inline namespace without_cuda {
#endif

class Call : public detail::CallBase {
public:
  // For a rule's _effects.

  /// The pullback needs \p count elements at \p p as they are before the call.
  /// \p p must be one of the function's arguments, or null.
  template <class T> void reads(const T *p, size_t count) {
    readsBytes(p, count * sizeof(T));
  }

  void readsBytes(const volatile void *p, size_t bytes) {
    if (p && !find(p))
      fail("its rule reads a pointer that is not one of its arguments");
    for (Operand &operand : operands)
      if (p && operand.primal == p && isReversed) {
        operand.size =
            detail::greater(operand.isRead ? operand.size : 0, bytes);
        operand.base = operand.primal;
        operand.isRead = true;
      }
  }

  /// The call changes the buffer at \p p, which other pullbacks may need as it
  /// is. That goes without saying for an argument that is not const.
  void writes(const volatile void *p) {
    Operand operand(p);
    operand.isWritten = true;
    if (locate(operand))
      operands.push(operand);
  }

  /// Whether a derivative flows through the argument \p p.
  bool hasAdjoint(const volatile void *p) const { return adjoint(p); }

  /// Null if it has none. It may be used only in the reverse sweep.
  void *adjoint(const volatile void *p) const {
    for (const Operand &operand : operands)
      if (operand.primal == p && operand.adjoint)
        return operand.adjoint;
    return nullptr;
  }

  // For all parts of a rule.

  /// The one T of this call, and the one of the whole gradient call. Each is
  /// value-initialised when it is first asked for.
  template <class T> T &state() { return own.findOrAdd<T>(); }
  template <class T> T &shared() { return common.findOrAdd<T>(); }

  /// Calls \p action when the gradient call ends, even by an exception.
  template <class Action> void defer(Action action) {
    struct Deferred {
      Action run;
      ~Deferred() { run(); }
    };
    common.add<Deferred>(action);
  }

  /// Throws a clad::Error that names the call.
  [[noreturn]] void fail(const char *reason) const {
    detail::fail({}, "%s: cannot differentiate the call of '%s': %s", where,
                 name, reason);
  }

  // For generated code.

  /// What a rule without _effects is taken to need.
  void readsAll() {
    for (Operand &operand : operands) {
      operand.isRead = isReversed && operand.primal;
      if (!operand.isRead || !operand.changes || operand.primalIn ||
          operand.base)
        continue;
      run.findExtent(operand.primal, operand.base, operand.size);
      if (!operand.base)
        fail("it is given host memory that may change; say how much of it to "
             "save, in the rule's '_effects'");
    }
  }

  void start() {
    prepare(operands);
    for (Operand &operand : operands)
      if (!operand.changes)
        operand.saved = operand.primal;
      else if (operand.isRead && !operand.primalIn)
        save(operand);
  }

  void *primalAt(size_t i) const { return operands[i].saved; }
  void *adjointAt(size_t i) const { return operands[i].adjoint; }

private:
  friend class Calls;

  Call(Run &owner, detail::Belongings &ofAll, const char *site,
       const char *function, bool reversed)
      : detail::CallBase(owner), run(owner), common(ofAll), where(site),
        name(function), isReversed(reversed) {}
  ~Call() {
    for (char *copy : copies)
      std::free(copy);
  }

  const Operand *find(const volatile void *p) const {
    for (const Operand &operand : operands)
      if (operand.primal == p)
        return &operand;
    return nullptr;
  }

  void add(Operand operand) {
    const bool asksForShadow =
        operand.primal && operand.adjoint == operand.primal;
    if (!locate(operand) &&
        (asksForShadow ||
         (operand.primal && !operand.adjoint && operand.wantsScratch))) {
      char *base = nullptr;
      size_t bytes = 0;
      run.findExtent(operand.primal, base, bytes);
      operand.adjoint =
          base ? run.shadow(base) + (operand.primal - base) : nullptr;
      if (!base && asksForShadow && operand.isWorkspace && operand.isWritable)
        fail("a derivative flows through host memory that has no adjoint; add "
             "that parameter to those that "
             "clad::gradient is given");
    }
    operands.push(operand);
  }

  /// Operands in the same memory share a copy, and so alias as they did.
  void save(Operand &operand) {
    char *copy = nullptr;
    for (const Operand *other = operands.begin(); other != &operand; ++other)
      if (other->changes && other->isRead && other->base == operand.base &&
          other->size == operand.size)
        copy = other->saved - (other->primal - other->base);
    if (!copy) {
      copies.makeRoom();
      copy = copies.push(detail::bytesOf(
          detail::allocated(std::malloc(operand.size + 1), operand.size + 1)));
      std::memcpy(copy, operand.base, operand.size);
    }
    operand.saved = copy + (operand.primal - operand.base);
  }

  Run &run;
  detail::Belongings own, &common;
  const char *where, *name;
  bool isReversed;
  detail::List<Operand> operands;
  detail::List<char *> copies;
};

/// The calls of one gradient call that wait for their pullbacks.
class Calls : detail::Immovable {
public:
  explicit Calls(Run &owner) : run(owner) {}
  ~Calls() {
    // An exception is passing, and deferred releases must wait for our work.
    run.abandon();
    while (!waiting.empty())
      delete waiting.pop();
  }

  Call *begin(const char *where, const char *function, bool isReversed,
              std::initializer_list<Operand> operands) {
    run.at(where);
    waiting.makeRoom();
    Call *call =
        waiting.push(new Call(run, common, where, function, isReversed));
    for (const Operand &operand : operands)
      call->add(operand);
    return call;
  }

  void end() {
    waiting.back()->commit();
    run.at(nullptr);
    if (!waiting.back()->isReversed)
      delete waiting.pop();
  }

  Call *reverse() {
    Call *call = waiting.back();
    run.at(call->where);
    call->recall(call->operands);
    return call;
  }

  void finish() {
    waiting.back()->conclude();
    run.at(nullptr);
    delete waiting.pop();
  }

private:
  Run &run;
  detail::Belongings common;
  detail::List<Call *> waiting;
};

} // namespace with_cuda
} // namespace clad
