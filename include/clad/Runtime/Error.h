// How the run-time support fails.
#pragma once

#include "Config.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <exception>

namespace clad {

#if CLAD_HAS_CUDA
using ErrorCode = cudaError_t;
#else
using ErrorCode = int;
#endif

/// A gradient was called wrongly, or a CUDA call that it made failed. The text
/// is held in place, so that running out of memory can be reported.
class Error : public std::exception {
public:
  static constexpr size_t MaxLength = 512;

  explicit Error(const char *message, ErrorCode code = {}) noexcept
      : status(code) {
    std::snprintf(text, sizeof(text), "cuclad: %s", message);
  }

  const char *what() const noexcept override { return text; }

  /// The CUDA runtime's error, or zero if the fault was not CUDA's.
  ErrorCode code() const noexcept { return status; }

private:
  char text[MaxLength + 8];
  ErrorCode status;
};

namespace detail {

[[noreturn]] __attribute__((format(printf, 2, 3), noinline)) inline void
fail(ErrorCode code, const char *format, ...) {
  char message[Error::MaxLength];
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof(message), format, arguments);
  va_end(arguments);
#ifdef __cpp_exceptions
  throw Error(message, code);
#else
  std::fprintf(stderr, "%s\n", Error(message, code).what());
  std::abort();
#endif
}

/// Passes on the result of malloc or its kin, unless that is null.
inline void *allocated(void *memory, size_t bytes) {
  if (!memory && bytes)
    fail({}, "out of host memory: could not allocate %zu bytes", bytes);
  return memory;
}

} // namespace detail
} // namespace clad

// Fails on either side. A macro, since a device's printf needs a literal
// format.
#ifdef __CUDA_ARCH__
#define CLAD_FAIL(...) (printf("cuclad: " __VA_ARGS__), printf("\n"), __trap())
#else
#define CLAD_FAIL(...) ::clad::detail::fail({}, __VA_ARGS__)
#endif
