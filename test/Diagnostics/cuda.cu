// What is refused in kernels, and in the host code that launches them.

// REQUIRES: cuda
// RUN: %verify -ferror-limit=0 %s
// RUN: %cuclad -fsyntax-only --cuda-host-only -DPARSING -Xclang -verify=parsing %s

// The notes lead from the construct to the request, and the way out comes last.
// RUN: not %dump -ferror-limit=0 -fno-caret-diagnostics %s 2>&1 | FileCheck %s

#include "clad/Differentiator/Differentiator.h"

#include <cstring>
#include <cuda_fp8.h>

__device__ float fastInverse(float x) {
  float inverse;
  // CHECK: cuda.cu:[[@LINE+3]]:3: error: cannot differentiate inline assembly
  // expected-error@+2 {{cannot differentiate inline assembly}}
  // expected-note@+1 {{write the operation in C++, or put it in a function and define 'clad::custom_derivatives::<function>_pullback'}}
  asm("rcp.approx.f32 %0, %1;" : "=f"(inverse) : "f"(x));
  return inverse;
}

__global__ void forces(float *position) {
  // CHECK-NEXT: cuda.cu:[[@LINE+1]]:15: note: in 'fastInverse', called here
  *position = fastInverse(*position); // expected-note {{in 'fastInverse', called here}}
}

void simulate(float *position) {
  // CHECK-NEXT: cuda.cu:[[@LINE+1]]:{{[0-9]+}}: note: in kernel 'forces', launched here
  forces<<<1, 1>>>(position); // expected-note {{in kernel 'forces', launched here}}
}

// CHECK-NEXT: cuda.cu:[[@LINE+2]]:16: note: in 'simulate', whose gradient is requested here
// CHECK-NEXT: note: write the operation in C++
void chain() { clad::gradient(simulate); } // expected-note {{in 'simulate', whose gradient is requested here}}

// expected-note@* + {{whose gradient is requested here}}

// Kernels

__global__ void exchanges(float *out, const float *in) {
  // expected-error@+2 {{cannot differentiate 'atomicExch'}}
  // expected-note@+1 {{only 'atomicAdd' and 'atomicSub' have a derivative}}
  atomicExch(out, in[threadIdx.x]);
}

__global__ void runningSum(float *out, const float *in) {
  // expected-error@+2 {{cannot differentiate the value that 'atomicAdd' returns}}
  // expected-note@+1 {{read the sum after a barrier, or in another kernel}}
  out[1 + threadIdx.x] = atomicAdd(out, in[threadIdx.x]);
}

__global__ void lockstep(float *out, const float *in) {
  volatile float *partial = out + 32;
  partial[threadIdx.x] = in[threadIdx.x];
  // expected-error@+2 {{cannot differentiate threads that communicate through 'volatile' memory}}
  // expected-note@+1 {{order them with '__syncwarp'; or with '__syncthreads', and drop the 'volatile'}}
  out[threadIdx.x] = partial[threadIdx.x ^ 1];
}

__global__ void fenced(float *out, const float *in) {
  out[blockIdx.x] = in[blockIdx.x];
  // expected-error@+2 {{cannot differentiate threads that communicate through a memory fence}}
  // expected-note@+1 {{split the kernel in two}}
  __threadfence();
  out[gridDim.x + blockIdx.x] = out[0];
}

__global__ void namedBarrier(float *out, const float *in) {
  out[threadIdx.x] = in[threadIdx.x];
  // expected-error@+2 {{cannot differentiate a named barrier}}
  // expected-note@+1 {{use '__syncthreads'}}
  __barrier_sync(1);
}

__device__ float halve(float x, int levels) {
  if (levels == 0)
    return x;
  // expected-error@+2 {{cannot differentiate a barrier in a recursive function}}
  // expected-note@+1 {{write the recursion as a loop}}
  __syncthreads();
  return x * halve(x / 2, levels - 1);
}

__global__ void recursiveBarrier(float *out, const float *in, int levels) {
  out[threadIdx.x] = halve(in[threadIdx.x], levels); // expected-note {{in 'halve', called here}}
}

__global__ void allocates(float *out, const float *in, int n) {
  // expected-error@+2 {{cannot differentiate allocation in device code}}
  // expected-note@+1 {{use a local array, or a buffer that the host allocates}}
  auto *work = new float[n];
  work[0] = *in;
  *out = work[n - 1];
  // expected-error@+2 {{cannot differentiate allocation in device code}}
  // expected-note@+1 {{use a local array}}
  delete[] work;
}

__global__ void fills(float *out, const float *in, int n) {
  // expected-error@+2 {{cannot differentiate this 'memset' in device code}}
  // expected-note@+1 {{assign the elements in a loop}}
  memset(out, 0x7f, n * sizeof(float));
  *out = *in;
}

__global__ void eightBits(float *out, const __nv_fp8_e4m3 *in) {
  // expected-error@+2 {{cannot differentiate values of type '__nv_fp8_e4m3'}}
  // expected-note@+1 {{use 'float' or 'double'}}
  *out = in->__x;
}

__global__ void counts(float *out, const float *in) {
  // expected-error@+2 {{cannot differentiate a static local variable in device code}}
  // expected-note@+1 {{make it a '__device__' variable}}
  static int calls;
  *out = *in * float(++calls);
}

__device__ float norm(const float *v) { return hypotf(v[0], v[1]); }

namespace clad::custom_derivatives {
__device__ void norm_pullback(const float *v, float d_result, float *d_v);
} // namespace clad::custom_derivatives

__global__ void sharedAdjoint(float *out, const float *in) {
  __shared__ float tile[32];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  // expected-error@+2 {{the rule for 'norm' here: threads may share the adjoints that it is given}}
  // expected-note@+1 {{mark it CLAD_THREAD_SAFE}}
  out[threadIdx.x] = norm(tile);
}

void kernels() {
  clad::gradient(exchanges);
  clad::gradient(runningSum);
  clad::gradient(lockstep);
  clad::gradient(fenced);
  clad::gradient(namedBarrier);
  clad::gradient(recursiveBarrier, "out, in");
  clad::gradient(allocates, "out, in");
  clad::gradient(fills, "out, in");
  clad::gradient(eightBits);
  clad::gradient(counts);
  clad::gradient(sharedAdjoint);
}

// Launches

__global__ void square(float *x) { *x *= *x; }
__global__ void external(float *x);

void launchesExternal(float *x) {
  // expected-error@+2 {{cannot differentiate the launch of 'external', whose definition is not known here}}
  // expected-note@+1 {{define the kernel in this file, or mark it CLAD_NONDIFFERENTIABLE}}
  external<<<1, 1>>>(x);
}

void launchesPointer(float *x, void (*kernel)(float *)) {
  // expected-error@+2 {{cannot differentiate a launch through a pointer to a kernel}}
  // expected-note@+1 {{launch the kernel by its name}}
  kernel<<<1, 1>>>(x);
}

__global__ void squareRows(float ***rows) { **rows[threadIdx.x] *= **rows[threadIdx.x]; }

void launchesRows(float ***rows) {
  // expected-error@+2 {{cannot differentiate a launch that is given pointers in device memory}}
  // expected-note@+1 {{pass the pointers to the kernel as arguments, alone or in a struct}}
  squareRows<<<1, 2>>>(rows);
}

void uploadsRows(float **x, int n) {
  float **rows[] = {x, x + n}, ***table;
  cudaMalloc(&table, sizeof rows);
  // expected-error@+2 {{cannot differentiate a copy of pointers to differentiated data}}
  // expected-note@+1 {{pass the pointers to the kernel as arguments}}
  cudaMemcpy(table, rows, sizeof rows, cudaMemcpyHostToDevice);
  // expected-error@+2 {{cannot differentiate a launch that is given pointers in device memory}}
  // expected-note@+1 {{pass the pointers to the kernel as arguments}}
  squareRows<<<1, 2>>>(table);
  cudaFree(table);
}

struct Fields {
  float *each[65];
};

__global__ void squareFirst(Fields fields) { *fields.each[0] *= *fields.each[0]; }

void launchesFields(float *x) {
  Fields fields;
  for (int i = 0; i < 65; ++i)
    fields.each[i] = x + i;
  // expected-error@+2 {{cannot differentiate a launch with more than 64 pointers}}
  // expected-note@+1 {{pass offsets into fewer buffers}}
  squareFirst<<<1, 1>>>(fields);
}

struct Table {
  float values[1000];
};

__global__ void lookUp(float *x, Table table) { *x *= table.values[7]; }

void launchesTable(float *x, const Table &table) {
  // expected-error@+2 {{cannot differentiate a launch with an argument of more than}}
  // expected-note@+1 {{pass the numbers in a buffer}}
  lookUp<<<1, 1>>>(x, table);
}

__global__ void compact(float *out, const float *in, int *count) {
  // expected-error@+2 {{cannot repeat 'atomicAdd' in the kernel's pullback, which needs its outcome}}
  // expected-note@+1 {{have an earlier kernel store that outcome in a buffer, or request the gradient of this kernel itself}}
  int slot = atomicAdd(count, 1);
  out[slot] = in[threadIdx.x];
}

void launchesCompact(float *out, const float *in, int *count) {
  compact<<<1, 32>>>(out, in, count); // expected-note {{in kernel 'compact', launched here}}
}

// The CUDA runtime

void launchesGraph(float *x, cudaGraphExec_t graph) {
  square<<<1, 1>>>(x);
  // expected-error@+2 {{cannot differentiate 'cudaGraphLaunch'}}
  // expected-note@+1 {{use plain launches and copies}}
  cudaGraphLaunch(graph, nullptr);
}

void unnamedSymbol(float *x, const void *symbol) {
  // expected-error@+2 {{cannot differentiate a device variable that is not named directly}}
  // expected-note@+1 {{pass the variable itself}}
  cudaMemcpyFromSymbol(x, symbol, sizeof(float));
}

void copiesVolume(float *x, cudaArray_t array) {
  cudaMemcpy3DParms copy = {};
  copy.srcArray = array;
  copy.dstPtr = make_cudaPitchedPtr(x, 16, 4, 4);
  copy.extent = make_cudaExtent(4, 4, 4);
  copy.kind = cudaMemcpyDeviceToDevice;
  // expected-error@+2 {{cannot differentiate a copy that may involve a CUDA array}}
  // expected-note@+1 {{copy between pitched pointers}}
  cudaMemcpy3D(&copy);
}

void hostFunctions() {
  clad::gradient(launchesExternal);
  clad::gradient(launchesPointer, "x");
  clad::gradient(launchesRows);
  clad::gradient(uploadsRows, "x");
  clad::gradient(launchesFields);
  clad::gradient(launchesTable, "x");
  clad::gradient(launchesCompact, "out, in");
  clad::gradient(launchesGraph, "x");
  clad::gradient(unnamedSymbol, "x");
  clad::gradient(copiesVolume, "x");

  // The way out that the note gives.
  clad::gradient(compact, "out, in");
}

#ifdef PARSING
__device__ void kernelOnDevice() {
  clad::gradient(square); // parsing-error {{the gradient of a kernel must be requested in host code}}
}
#endif

// A launch is judged by its signature, so that must tell the truth.

__global__ void squareConst(double *out, const double *in) {
  // expected-error@+2 {{cannot differentiate a kernel that writes through a pointer to const}}
  // expected-note@+1 {{take 'const' off the kernel's parameter}}
  *const_cast<double *>(in) = *out = *in * *in;
}

__global__ void readAddress(double *out, size_t address) {
  *out = *reinterpret_cast<const double *>(address);
}

// expected-note@+1 {{in kernel 'squareConst', launched here}}
void castsConstAway(double *x) { squareConst<<<1, 1>>>(x, x + 1); }

void passesAddress(double *x) {
  // expected-error@+2 {{cannot follow a pointer that reaches a kernel as an integer}}
  // expected-note@+1 {{pass it as a pointer}}
  readAddress<<<1, 1>>>(x, reinterpret_cast<size_t>(x + 1));
}

void requestDishonest() {
  clad::gradient(castsConstAway);
  clad::gradient(passesAddress);
}
