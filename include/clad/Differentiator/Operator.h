// Gives a function and its gradient a C interface, through which the Python
// package cuclad_torch calls them. docs/pytorch.md is the manual. Nothing here
// needs the headers of Python or PyTorch.
#pragma once

#include "../Operator/Dispatch.h"
#include "Differentiator.h"

/// Offers \p kernel as \p name, differentiable in the \p requested parameters.
/// Put a kernel in parentheses if its template arguments have commas.
#define CLAD_KERNEL_OPERATOR(name, kernel, requested)                          \
  CLAD_DEFINE_OPERATOR(name, kernel, nullptr,                                  \
                       CLAD_FIRST_ORDER(kernel, requested))

/// The same for a host function. \p onDevice names those of its pointers that
/// lead to device memory.
#define CLAD_HOST_OPERATOR(name, function, requested, onDevice)                \
  CLAD_DEFINE_OPERATOR(name, function, onDevice,                               \
                       CLAD_FIRST_ORDER(function, requested))

/// These add forward mode and second derivatives.
#define CLAD_SECOND_ORDER_KERNEL_OPERATOR(name, kernel, requested)             \
  CLAD_DEFINE_OPERATOR(name, kernel, nullptr,                                  \
                       CLAD_SECOND_ORDER(kernel, requested))
#define CLAD_SECOND_ORDER_HOST_OPERATOR(name, function, requested, onDevice)   \
  CLAD_DEFINE_OPERATOR(name, function, onDevice,                               \
                       CLAD_SECOND_ORDER(function, requested))

#define CLAD_FIRST_ORDER(function, requested)                                  \
  [] { return ::clad::gradient(function, requested); }
#define CLAD_SECOND_ORDER(function, requested)                                 \
  CLAD_FIRST_ORDER(function, requested),                                       \
      [] { return ::clad::jvp(function, requested); },                         \
      [] { return ::clad::hvp(function, requested); }

#define CLAD_DEFINE_OPERATOR(name, function, onDevice, ...)                    \
  extern "C" __attribute__((visibility("default")))                            \
  const ::clad::operators::Description *                                       \
  clad_operator_##name() {                                                     \
    static const ::clad::operators::Operator defined(function, onDevice,       \
                                                     __VA_ARGS__);             \
    return &defined;                                                           \
  }                                                                            \
  static_assert(true, "a semicolon follows")
