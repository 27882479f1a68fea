// A gradient has no `try` around its forward sweep, whose values must outlive
// it. Where the function has one, an exception is put aside as it is thrown,
// and the generated code branches to the handler.
#pragma once

#ifdef __cpp_exceptions

#include <exception>
#include <new>
#include <type_traits>
#include <utility>

namespace clad {
namespace detail {

inline std::exception_ptr &thrown() {
  thread_local std::exception_ptr exception;
  return exception;
}

/// The exception of the handler that is making a call.
inline std::exception_ptr &handled() {
  thread_local std::exception_ptr exception;
  return exception;
}

} // namespace detail

inline bool is_throwing() { return bool(detail::thrown()); }

/// Makes a call, and puts aside what it throws.
template <class Call> auto attempt(Call call) -> decltype(call()) {
  try {
    if (!detail::handled())
      return call();
    // A `throw;` in it needs a real handler to be running.
    try {
      std::rethrow_exception(detail::handled());
    } catch (...) {
      return call();
    }
  } catch (...) {
    detail::thrown() = std::current_exception();
    return decltype(call())();
  }
}

/// The exception that a `try` block's handlers are offered.
class Caught {
public:
  ~Caught() { leave(); }

  void take() { exception = std::exchange(detail::thrown(), nullptr); }
  void putBack() const { detail::thrown() = exception; }
  [[noreturn]] void rethrow() const { std::rethrow_exception(exception); }

  /// These two surround each call that a handler makes.
  void enter() {
    outer = std::exchange(detail::handled(), exception);
    entered = true;
  }
  void leave() {
    if (std::exchange(entered, false))
      detail::handled() = std::move(outer);
  }

  /// What `catch (T &)` would bind to, or null.
  template <class T> T *as() {
    try {
      rethrow();
    } catch (std::conditional_t<std::is_pointer_v<T>, T, T &> object) {
      if constexpr (std::is_pointer_v<T>)
        return ::new (&pointer) T(object);
      else
        return __builtin_addressof(object);
    } catch (...) {
      return nullptr;
    }
  }

private:
  std::exception_ptr exception, outer;
  bool entered = false;
  /// A handler gets a converted copy of a thrown pointer.
  void *pointer = nullptr;
};

} // namespace clad

#endif
