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

} // namespace detail

inline bool is_throwing() { return bool(detail::thrown()); }

/// Makes a call, and puts aside what it throws.
template <class Call> auto attempt(Call call) -> decltype(call()) {
  try {
    return call();
  } catch (...) {
    detail::thrown() = std::current_exception();
    return decltype(call())();
  }
}

/// The exception that a `try` block's handlers are offered.
class Caught {
public:
  void take() { exception = std::exchange(detail::thrown(), nullptr); }
  void putBack() const { detail::thrown() = exception; }
  [[noreturn]] void rethrow() const { std::rethrow_exception(exception); }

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
  std::exception_ptr exception;
  /// A handler gets a converted copy of a thrown pointer.
  void *pointer = nullptr;
};

} // namespace clad

#endif
