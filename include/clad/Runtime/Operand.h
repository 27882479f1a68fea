// A pointer that is given to a function with a rule.
#pragma once

#include "Config.h"

namespace clad {
namespace detail {
struct Allocation;
} // namespace detail

struct Operand {
  /// An adjoint that equals its primal asks for a shadow.
  explicit Operand(const volatile void *buffer,
                   const volatile void *shadow = nullptr)
      : primal(detail::bytesOf(buffer)), adjoint(detail::bytesOf(shadow)) {}
  explicit Operand(void *buffer, const volatile void *shadow = nullptr)
      : primal(detail::bytesOf(buffer)), adjoint(detail::bytesOf(shadow)),
        isWritable(true), isWritten(true) {}

  // What the compiler knows.
  Operand &mayChange() {
    changes = true;
    return *this;
  }
  Operand &within(const volatile void *variable, size_t bytes) {
    base = detail::bytesOf(variable);
    size = bytes;
    return *this;
  }
  Operand &workspace() {
    isWorkspace = true;
    return *this;
  }
  Operand &needsAdjoint() {
    wantsScratch = true;
    return *this;
  }

  char *primal, *adjoint;
  bool isWritable = false, isWritten = false, changes = false,
       wantsScratch = false, isWorkspace = false;
  /// The pullback reads it: this much from base, or else its allocation.
  bool isRead = false;
  char *base = nullptr;
  size_t size = 0;
  size_t writtenBytes = 0; ///< From primal on. Zero if it is not known.
  /// What the pullback gets in place of primal.
  char *saved = nullptr;
  /// Null for ordinary host memory.
  detail::Allocation *primalIn = nullptr, *adjointIn = nullptr;
};

} // namespace clad
