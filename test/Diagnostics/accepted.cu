// What the other tests here see refused just runs, where no derivative flows
// through it.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-3: PASS

#include "check.h"

#include <cstdint>
#include <cstring>

#pragma clang diagnostic ignored "-Wvla-cxx-extension"

// Constructs that are not lowered, each in a function of its own.

int jumps(int n) {
  if (n > 0)
    goto done;
  n = -n;
done:
  return n;
}

int catches(int n) {
  try {
    throw n;
  } catch (int thrown) {
    return thrown + 1;
  }
}

int nestedCase(int n) {
  switch (n) {
  case 0:
    if (n == 0) {
    case 1:
      n += 2;
    }
  }
  return n;
}

double variableLength(int n) {
  double values[n];
  values[n - 1] = n;
  return values[n - 1];
}

int remembers(int n) {
  static int first = n;
  return first;
}

struct Shape {
  virtual ~Shape() = default;
  virtual double sides() const { return 4; }
};

struct Square : virtual Shape {};

double dispatches() {
  auto *squares = new Square[2];
  double (Shape::*method)() const = &Shape::sides;
  double sides = (squares->*method)();
  delete[] squares;
  return sides;
}

double realPart(double x) {
  _Complex double z = x;
  return __real__(z * z) ?: 1;
}

double helpers(const double *x) {
  return x[0] * jumps(-2) + x[1] * catches(2) + x[2] * nestedCase(1) +
         x[3] * variableLength(3) + x[0] * x[1] * remembers(5) +
         x[1] * x[2] * dispatches() + x[2] * x[3] * realPart(1.5);
}

// Operations without a derivative, in the body itself.

double half(double x) { return x / 2; }
double (*volatile chosen)(double) = half;
double table[] = {1.5, 2.5}, lastScale;
const double *lastTable;

double constants(const double *x) {
  double scale = chosen(table[0]) + std::strtod("0.25", nullptr);
  asm("" : "+m"(scale));
  scale += __builtin_bit_cast(double, __builtin_bit_cast(uint64_t, table[1]) + 1);
  scale += reinterpret_cast<const unsigned char *>(table)[7] / 64.0;
  scale += *reinterpret_cast<const double *>(reinterpret_cast<uintptr_t>(table) + 8);
  lastScale = scale;
  lastTable = table;

  // The bits of an input may steer the code.
  if (__builtin_bit_cast(int64_t, x[1]) < 0)
    return 0;
  return scale * x[0] * x[1];
}

__device__ int arrivals;
__device__ float largest;

__global__ void bookkeeping(double *out, const double *in, int n) {
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  atomicExch(&largest, float(n));
  atomicMax(&arrivals, int(lane));
  __threadfence();

  __shared__ volatile int partners[32];
  partners[lane] = n - 1 - int(lane);
  __syncthreads();
  int source = partners[lane ^ 1], copy;
  memcpy(&copy, &source, sizeof copy);
  out[lane] = in[lane] * in[copy];
}

int main() {
  CHECK_HOST(helpers, 4);
  CHECK_HOST(constants, 2);
  return CHECK_KERNEL(bookkeeping, 1, 32, 0, 32, 32, 32);
}
