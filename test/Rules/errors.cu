// REQUIRES: cuda
// RUN: %verify -Xclang -verify-ignore-unexpected=note -ferror-limit=0 %s

#include "clad/Differentiator/Differentiator.h"

#include <cstdlib>

struct Grid {
  double *cells;
};

double noSeed(double x, int n);
void badEffects(double *v);
double onlyEffects(const double *v);
double deep(const Grid *grid);
double &pick(double *v, int i);
__device__ double hostRule(double x);
__device__ void inPlace(double *v);
__device__ double peek(const double *v);
__device__ double vouched(const double *v);
__global__ void kernel(float *v, float a);

namespace clad::custom_derivatives {
void noSeed_pullback(double x, int n, double *d_x);
void badEffects_effects(double *v);
void badEffects_pullback(double *v, double *d_v);
void onlyEffects_effects(Call &call, const double *v);
void deep_pullback(const Grid *grid, double d_result, Grid *d_grid);
void pick_pullback(double *v, int i, double *d_v, int *d_i);
void hostRule_pullback(double x, double d_result, double *d_x);
__device__ void inPlace_pullback(double *v, double *d_v);
__device__ void peek_pullback(const double *, double d_result, double *d_v) { *d_v = fma(2.0, d_result, *d_v); }
CLAD_THREAD_SAFE __device__ void vouched_pullback(const double *v, double d_result, double *d_v);
void kernel_pullback(float *v, float a, float *d_v, float *d_a);
} // namespace clad::custom_derivatives

double onHost(double *v, const Grid *grid, float *w) {
  // expected-error@+2 {{the signature of 'clad::custom_derivatives::noSeed_pullback' does not fit 'noSeed'}}
  // expected-note@+1 {{declare it as 'void noSeed_pullback(double x, int n, double d_result, double *d_x, int *d_n)'}}
  double sum = noSeed(v[0], 2);
  // A rule that is not needed is not judged.
  sum += noSeed(1, 2);
  // expected-error@+2 {{badEffects_effects' does not fit 'badEffects'}}
  // expected-note@+1 {{Call &call, double *v)'}}
  badEffects(v);
  // expected-error@+1 {{cannot use the rule for 'onlyEffects' here: it has no pullback}}
  sum += onlyEffects(v);
  // expected-error@+1 {{cannot serve a function that is variadic or returns a reference}}
  sum += pick(v, 0);
  // expected-error@+2 {{kernel_pullback' does not fit 'kernel'}}
  // expected-note@+1 {{declare it as '__global__ void kernel_pullback(float *v, float a, float *d_v, float *d_a)'}}
  kernel<<<1, 1>>>(w, 2);
  return sum + grid->cells[0];
}

// expected-error@+1 {{cannot use the rule for 'deep' here: argument 1 leads to further pointers}}
double throughPointers(const Grid *grid) { return deep(grid); }

// expected-error@+1 {{cannot use the rule for 'hostRule' here: its pullback cannot run on a device}}
__global__ void wrongSide(double *v) { v[0] = hostRule(v[1]); }

// expected-error@+1 {{'inPlace' here: the memory that argument 1 points to may change}}
__global__ void overwrites(double *v) { inPlace(v); }

// expected-error@+1 {{'peek' here: threads may share the adjoints that it is given}}
__global__ void races(double *out, const double *in) { out[threadIdx.x] = peek(in) + vouched(in); }

double gain;
// expected-error@+1 {{cannot export the pullback of 'usesGlobal', which would run it again: it uses the variable 'gain'}}
CLAD_DIFFERENTIABLE double usesGlobal(double x) { return gain * x; }
// expected-error@+1 {{cannot export the pullback of 'draws', which would run it again: it calls 'drand48'}}
CLAD_DIFFERENTIABLE double draws(double x) { return drand48() * x; }

void requests() {
  clad::gradient(onHost);
  clad::gradient(throughPointers);
  clad::gradient(wrongSide);
  clad::gradient(overwrites);
  clad::gradient(races);
}
