// Gives a function and its gradient a C interface, through which the Python
// package cuclad_torch calls them. docs/pytorch.md is the manual. Nothing here
// needs the headers of Python or PyTorch.
#pragma once

#include "../Operator/Dispatch.h"
#include "Differentiator.h"

/// Offers \p kernel as \p name, differentiable in the \p requested parameters.
/// Put a kernel in parentheses if its template arguments have commas.
#define CLAD_KERNEL_OPERATOR(name, kernel, requested)                          \
  CLAD_DEFINE_OPERATOR(name, kernel, requested, nullptr)

/// The same for a host function. \p onDevice names those of its pointers that
/// lead to device memory.
#define CLAD_HOST_OPERATOR(name, function, requested, onDevice)                \
  CLAD_DEFINE_OPERATOR(name, function, requested, onDevice)

#define CLAD_DEFINE_OPERATOR(name, function, requested, onDevice)              \
  extern "C" __attribute__((visibility("default")))                            \
  const ::clad::operators::Description *                                       \
  clad_operator_##name() {                                                     \
    static const ::clad::operators::Operator defined(function, onDevice, [] {  \
      return ::clad::gradient(function, requested);                            \
    });                                                                        \
    return &defined;                                                           \
  }                                                                            \
  static_assert(true, "a semicolon follows")
