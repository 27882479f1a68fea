// A kernel may keep a cache too, in device variables or in a workspace.

// REQUIRES: cuda
// RUN: %verify -Xclang -verify-ignore-unexpected=note %s

#include "clad/Differentiator/Differentiator.h"

__device__ double lastInput, lastResult;
double *workspace;

__global__ void inVariables(double *x) {
  if (*x != lastInput) // expected-error {{cannot differentiate a cache}}
    lastInput = *x, lastResult = exp(*x);
  *x = lastResult;
}

__global__ void inABuffer(double *x, double *kept) {
  if (*x != kept[0]) // expected-error {{a cache}}
    kept[0] = *x, kept[1] = exp(*x);
  *x = kept[1];
}

void usesVariables(double *x) { inVariables<<<1, 1>>>(x); }

void usesAWorkspace(double *x) { inABuffer<<<1, 1>>>(x, workspace); }

int *flag;

__global__ void compares(const double *x, double *kept, int *stale) {
  *stale = *x != kept[0]; // expected-error {{a cache}}
  kept[0] = *x;
}

__global__ void renews(double *x, double *kept, const int *stale) {
  if (*stale)
    kept[1] = exp(*x);
  *x = kept[1];
}

void usesTwoKernels(double *x) {
  compares<<<1, 1>>>(x, workspace, flag);
  renews<<<1, 1>>>(x, workspace, flag);
}

__global__ void marks(const double *x, double *kept, int *stale) {
  if (*x != kept[0]) // expected-error {{a cache}}
    atomicOr(stale, 1);
  kept[0] = *x;
}

__global__ void renewsIf(bool stale, double *x, double *kept) {
  if (stale)
    kept[1] = exp(*x);
  *x = kept[1];
}

void passesTheFlagOn(double *x) {
  marks<<<1, 1>>>(x, workspace, flag);
  int stale = 0;
  cudaMemcpy(&stale, flag, sizeof(int), cudaMemcpyDeviceToHost);
  renewsIf<<<1, 1>>>(stale, x, workspace);
}

// These keep nothing from an earlier call.

__global__ void skipsRepeats(double *x, double *kept) {
  if (*x != kept[0])
    kept[0] = *x, kept[1] = exp(*x);
  *x = kept[1];
}

void clearsItFirst(double *x) {
  cudaMemset(workspace, 0, 2 * sizeof(double));
  skipsRepeats<<<1, 1>>>(x, workspace);
}

__global__ void addsUp(double *x, double *total) {
  if (*x != 0)
    *total += *x * *x;
  *x = *total;
}

void goesOnSumming(double *x) { addsUp<<<1, 1>>>(x, workspace); }

void requests() {
  clad::gradient(usesVariables);
  clad::gradient(usesAWorkspace);
  clad::gradient(usesTwoKernels);
  clad::gradient(passesTheFlagOn);
  clad::gradient(clearsItFirst);
  clad::gradient(goesOnSumming);
}
