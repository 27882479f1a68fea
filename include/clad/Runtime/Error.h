// How the run-time support fails.
#pragma once

#include "Config.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <exception>

namespace clad {

enum class ErrorId : unsigned char {
#define CLAD_ERROR(Name, Id) Name,
#include "../Errors.def"
};

namespace detail {

CLAD_HOST_DEVICE constexpr const char *nameOf(ErrorId id) {
  switch (id) {
#define CLAD_ERROR(Name, Id)                                                   \
  case ErrorId::Name:                                                          \
    return Id;
#include "../Errors.def"
  }
  return "";
}

} // namespace detail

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

  Error(ErrorId id, const char *message, ErrorCode code = {}) noexcept
      : cause(id), status(code) {
    std::snprintf(text, sizeof(text), "cuclad: %s [%s]", message,
                  detail::nameOf(id));
  }

  const char *what() const noexcept override { return text; }

  ErrorId id() const noexcept { return cause; }

  /// The CUDA runtime's error, or zero if the fault was not CUDA's.
  ErrorCode code() const noexcept { return status; }

private:
  char text[MaxLength + 48];
  ErrorId cause;
  ErrorCode status;
};

namespace detail {

[[noreturn]] __attribute__((format(printf, 3, 4), noinline)) inline void
fail(ErrorId id, ErrorCode code, const char *format, ...) {
  char message[Error::MaxLength];
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof(message), format, arguments);
  va_end(arguments);
#ifdef __cpp_exceptions
  throw Error(id, message, code);
#else
  std::fprintf(stderr, "%s\n", Error(id, message, code).what());
  std::abort();
#endif
}

/// Passes on the result of malloc or its kin, unless that is null.
inline void *allocated(void *memory, size_t bytes) {
  if (!memory && bytes)
    fail(ErrorId::OutOfMemory, {},
         "out of host memory: could not allocate %zu bytes", bytes);
  return memory;
}

} // namespace detail
} // namespace clad

// Fails on either side. A macro, since a device's printf needs a literal
// format.
#ifdef __CUDA_ARCH__
#define CLAD_FAIL(id, ...)                                                     \
  (printf("cuclad: " __VA_ARGS__),                                             \
   printf(" [%s]\n", ::clad::detail::nameOf(id)), __trap())
#else
#define CLAD_FAIL(id, ...) ::clad::detail::fail(id, {}, __VA_ARGS__)
#endif
