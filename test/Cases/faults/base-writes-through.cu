// A function takes a tagged base class, casts it down, and stores its results through a pointer that only
// the derived class has.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct Sink {
  int kind;
};
struct ArraySink : Sink {
  double *target;
};

__device__ void emitHarmonics(Sink &sink, double angle) {
  if (sink.kind != 1)
    return;
  double *target = static_cast<ArraySink &>(sink).target;
  double c = cos(angle), s = sin(angle);
  target[0] = 0.5 * (3 * c * c - 1) + 0.1 * s * exp(-angle);
  target[1] = 0.5 * (5 * c * c * c - 3 * c) + 0.2 * s * s / (1 + angle);
  target[2] = (35 * c * c * c * c - 30 * c * c + 3) / 8 + 0.3 * s * s * s * log(1 + angle);
  target[3] = (63 * c * c * c * c * c - 70 * c * c * c + 15 * c) / 8;
}

__global__ void harmonics(double *out, const double *in, int n) {
  int i = threadIdx.x;
  if (i >= n)
    return;
  double terms[4];
  ArraySink sink;
  sink.kind = 1;
  sink.target = terms;
  emitHarmonics(sink, in[i]);
  out[i] = in[i] + terms[0] + terms[1] * terms[2] - terms[3];
}

int main() { return CHECK_KERNEL(harmonics, 1, 32, 0, 20, 20, 20); }
