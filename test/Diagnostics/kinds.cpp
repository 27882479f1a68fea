// The rarer kinds of Clang's statements, expressions and casts that are not
// lowered. Language/kinds.cpp has those that are.

// RUN: %verify -std=c++20 -fblocks -fenable-matrix -fopenmp-simd -ferror-limit=0 -w \
// RUN:   -Xclang -verify-ignore-unexpected=note %s

#ifndef __clang_analyzer__
#include "clad/Differentiator/Differentiator.h"

#include <atomic>
#include <coroutine>
#include <csetjmp>
#include <typeinfo>

#define CASE(name, ...)                  \
  double name(double x) { __VA_ARGS__; } \
  auto name##Gradient = clad::gradient(name);

using Pair = double __attribute__((vector_size(16)));
using Named = double __attribute__((ext_vector_type(2)));
using Floats = float __attribute__((vector_size(8)));
using Matrix = double __attribute__((matrix_type(2, 2)));

struct Base {
  virtual ~Base() = default;
  double value;
};
struct Derived : Base {};
Base *somewhere;
std::jmp_buf place;

double sum(int count, ...) {
  va_list list;
  va_start(list, count);       // expected-error {{a variable argument list}}
  return va_arg(list, double); // expected-error {{a variable argument list}}
}

struct Task {
  struct promise_type {
    double result;
    Task get_return_object() { return {this}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_value(double v) { result = v; }
    void unhandled_exception() {}
  };
  promise_type *promise;
};
Task later(double x) { co_return x *x; } // expected-error {{a coroutine}}

double simd(double x, int k) {
#pragma omp simd linear(k) // expected-error {{this OpenMP directive or clause}}
  for (int i = 0; i < 4; ++i)
    x *= x;
  return x;
}
auto simdGradient = clad::gradient(simd);

CASE(variadic, return sum(1, x))
CASE(coroutine, return later(x).promise->result)
CASE(computedGoto, void *to = &&end; goto * to; end : return x)         // expected-error + {{cannot differentiate}}
CASE(jumpingExpression, return ({ if (x < 0) return 0; x * x; }))                                   // expected-error {{a statement expression that jumps}}
CASE(dynamicCast, return dynamic_cast<Derived *>(somewhere)->value * x) // expected-error {{'dynamic_cast'}}
CASE(typeId, return typeid(*somewhere) == typeid(Base) ? x : 0)         // expected-error + {{'typeid' of a polymorphic object}}
CASE(longJump, if (setjmp(place)) return 0; return x)                   // expected-error {{returns twice}}
CASE(atomic, std::atomic<double> a(x); return a.load())                 // expected-error + {{cannot differentiate}}
CASE(cAtomic, _Atomic(double) a = x; return a)                          // expected-error + {{cannot differentiate}}
// expected-error@+1 + {{cannot differentiate}}
CASE(block, return ^{
  return x * x;
}())
CASE(vectorList, Pair v = {x, x}; return v[0])                                          // expected-error + {{cannot differentiate}}
CASE(vectorSplat, Named v = x; return v.y)                                              // expected-error + {{cannot differentiate}}
CASE(vectorBits, double a[] = {x, x}; Pair v = *(Pair *)a; *(Pair *)a = v; return a[0]) // expected-error + {{cannot differentiate}}
CASE(vectorConversion, return __builtin_convertvector(Pair{x, x}, Floats)[0])           // expected-error + {{cannot differentiate}}
CASE(vectorShuffle, Pair v = {x, 1}; return __builtin_shufflevector(v, v, 1, 0)[1])     // expected-error + {{cannot differentiate}}
CASE(matrix, Matrix m; m[0][0] = x; return m[0][0])                                     // expected-error + {{cannot differentiate}}
CASE(imaginary, return (double)(x * (2i * 2i)))                                         // expected-error + {{cannot differentiate}}
CASE(half, _Float16 h = x; return h)                                                    // expected-error + {{cannot differentiate}}
CASE(objectBits, struct Box { double v; }; return __builtin_bit_cast(Box, x).v)
CASE(bitsOfObject, struct Box { double v; } box{x}; return __builtin_bit_cast(double, box))
CASE(bitsOfPair, float a[] = {float(x), 1}; return __builtin_bit_cast(double, a))       // expected-error + {{cannot differentiate}}
CASE(stackMemory, auto *p = (double *)__builtin_alloca(16); p[int(x)] = x; return p[0]) // expected-error + {{has no adjoint}}
CASE(cleanup, double y __attribute__((cleanup(free))) = x; return y)                    // expected-error + {{'cleanup' attribute}}
#endif
