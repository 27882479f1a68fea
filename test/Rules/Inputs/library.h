#pragma once

#include "clad/Differentiator/Differentiator.h"

struct Spring {
  double stiffness, rest;
  CLAD_DIFFERENTIABLE double energy(double length) const;
};

CLAD_DIFFERENTIABLE Spring stiffen(Spring spring, double factor);
CLAD_DIFFERENTIABLE double weigh(const double *values, const double *weights, int n);
/// Of device memory.
CLAD_DIFFERENTIABLE void relax(double *field, double rate, int n, int steps);
CLAD_DIFFERENTIABLE __global__ void mix(double *out, const double *in, double share, int n);
#ifdef __CLANG_RDC__
CLAD_DIFFERENTIABLE __device__ double window(const double *values, double width);
#endif
