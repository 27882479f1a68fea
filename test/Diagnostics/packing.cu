// Calls and launches are judged by their operands' types. Reals that pass
// between them under another type are refused.

// REQUIRES: cuda
// RUN: %verify -ferror-limit=0 -Xclang -verify-ignore-unexpected=note %s

#include "clad/Differentiator/Differentiator.h"

#include <cstring>
#include <string>
#include <vector>

void append(std::string &bytes, double value) { bytes.append(reinterpret_cast<const char *>(&value), sizeof(value)); }

double inAString(const double *x) {
  std::string bytes;
  append(bytes, x[1]);
  double copy;
  std::memcpy(&copy, bytes.data(), sizeof(copy)); // expected-error {{packed into bytes or integers}}
  return x[0] * copy;
}

double inAVector(const double *x) {
  std::vector<char> bytes;
  bytes.insert(bytes.end(), reinterpret_cast<const char *>(x), reinterpret_cast<const char *>(x + 2));
  return x[0] * reinterpret_cast<const double *>(bytes.data())[1]; // expected-error {{packed into bytes or integers}}
}

__global__ void toBits(long long *bits, const double *in) { *bits = __double_as_longlong(*in); }
__global__ void move(long long *to, const long long *from) { *to = *from; }
__global__ void fromBits(double *out, const long long *bits) { *out *= __longlong_as_double(*bits); }
__global__ void fill(long long *workspace, const double *in) { *reinterpret_cast<double *>(workspace) = *in; }
__global__ void use(double *out, const long long *workspace) { *out *= *reinterpret_cast<const double *>(workspace); }
__global__ void choose(double *out, const long long *keys) { *out *= keys[0] < keys[1] ? 2 : 3; }

void asBits(double *x, long long *a, long long *b) {
  toBits<<<1, 1>>>(a, x);
  move<<<1, 1>>>(b, a);
  fromBits<<<1, 1>>>(x, b); // expected-error {{packed into bytes or integers}}
}

void inAWorkspace(double *x, long long *workspace) {
  fill<<<1, 1>>>(workspace, x);
  use<<<1, 1>>>(x, workspace); // expected-error {{packed into bytes or integers}}
}

void byACopy(double *x, long long *workspace) {
  cudaMemcpy(workspace, x, sizeof(double), cudaMemcpyDeviceToDevice);
  use<<<1, 1>>>(x, workspace); // expected-error {{packed into bytes or integers}}
}

__global__ void copyWide(int4 *to, const int4 *from) { *to = *from; }

void asVectors(double *x, int4 *y) {
  // expected-error@+1 + {{cannot differentiate an access to 'double' as 'int4'}}
  copyWide<<<1, 1>>>(y, reinterpret_cast<const int4 *>(x));
}

__global__ void copyBytes(char *to, const char *from) {
  to[threadIdx.x] = from[threadIdx.x]; // expected-error + {{cannot differentiate an access to 'double' as 'char'}}
}

void asBytes(double *x, double *y) { copyBytes<<<1, 8>>>(reinterpret_cast<char *>(y), reinterpret_cast<const char *>(x)); }

// A table that changes needs a snapshot, which only a pointer argument gets.

__global__ void count(int *table) { ++*table; }
__global__ void byAddress(double *out, size_t table) { *out *= *reinterpret_cast<const int *>(table); }
__global__ void byTable(double *out, const void *tables) { *out *= **static_cast<int *const *>(tables); }

void changesAnAddress(double *x, int *table) {
  byAddress<<<1, 1>>>(x, reinterpret_cast<size_t>(table)); // expected-error {{reaches a kernel as an integer}}
  count<<<1, 1>>>(table);
}

void hidesAPointer(double *x, int *table, void *tables) {
  cudaMemcpy(tables, &table, sizeof(int *), cudaMemcpyHostToDevice);
  byTable<<<1, 1>>>(x, tables); // expected-error {{given pointers in device memory}}
  count<<<1, 1>>>(table);
}

void allocate(void **memory);

double allocatesOutOfSight(const double *x, int n) {
  double *copy;
  allocate(reinterpret_cast<void **>(&copy)); // expected-error {{cannot follow the pointers that 'allocate' may store}}
  cudaMemcpy(copy, x, n * sizeof(double), cudaMemcpyHostToDevice);
  choose<<<1, 1>>>(copy, nullptr);
  double result;
  cudaMemcpy(&result, copy, sizeof(double), cudaMemcpyDeviceToHost);
  return result;
}

__global__ void loadsInAssembly(float *out) {
  __shared__ float tile[32];
  tile[threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  const unsigned address = unsigned(reinterpret_cast<size_t>(tile)) + 4;
  float second;
  asm volatile("ld.shared.f32 %0, [%1];" : "=f"(second) : "r"(address)); // expected-error {{cannot follow a pointer that reaches 'inline assembly' as an integer}}
  out[threadIdx.x] *= second;
}

// Keys that stay keys, bits of constants and a table that lasts are accepted.
void harmless(double *x, long long *keys, long long *constants, const int *table) {
  toBits<<<1, 1>>>(keys, x);
  choose<<<1, 1>>>(x, keys);
  fromBits<<<1, 1>>>(x, constants);
  byAddress<<<1, 1>>>(x, reinterpret_cast<size_t>(table));
}

void requests() {
  clad::gradient(inAString);
  clad::gradient(inAVector);
  clad::gradient(asBits, "x");
  clad::gradient(inAWorkspace, "x");
  clad::gradient(byACopy, "x");
  clad::gradient(asVectors);
  clad::gradient(asBytes);
  clad::gradient(changesAnAddress, "x");
  clad::gradient(hidesAPointer, "x");
  clad::gradient(allocatesOutOfSight, "x");
  clad::gradient(loadsInAssembly);
  clad::gradient(harmless, "x");
}
