// Reals in memory that is only declared as bytes must not be copied as integers, which would lose their derivatives.

// RUN: %verify -ferror-limit=0 %s

// expected-note@* + {{whose gradient is requested here}}
// expected-note@* + {{called here}}
// expected-note@* + {{copy the values as their own type}}

#include "clad/Differentiator/Differentiator.h"

#include <cstdint>

double inPlace(double x) {
  void *bytes = malloc(16);
  ((double *)bytes)[0] = x;
  ((uint64_t *)bytes)[1] = ((uint64_t *)bytes)[0]; // expected-error {{a copy of floating-point data as 'unsigned long'}}
  return ((double *)bytes)[1];
}

double withAHeader(double x) {
  void *from = malloc(32), *to = malloc(32);
  *(uint32_t *)from = 3;
  ((double *)from)[1] = x;
  uint32_t staged[8];
  for (int i = 0; i < 8; ++i)
    staged[i] = ((uint32_t *)from)[i];
  for (int i = 0; i < 8; ++i)
    ((uint32_t *)to)[i] = staged[i]; // expected-error {{a copy of floating-point data as 'unsigned int'}}
  return ((double *)to)[1];
}

// Their calls of puts keep these from being inlined for their size.
void copyBytes(void *to, const void *from) {
  puts("bytes");
  *(uint64_t *)to = *(const uint64_t *)from; // expected-error {{a copy of floating-point data}}
}
void copyWords(uint64_t *to, const uint64_t *from) {
  puts("words");
  *to = *from; // expected-error {{a copy of floating-point data}}
}
void passOn(void *to, const void *from) { copyWords((uint64_t *)to, (const uint64_t *)from); }

template <auto copy>
double inAHelper(double x) {
  void *from = malloc(8), *to = malloc(8);
  *(double *)from = x;
  copy(to, from);
  return *(double *)to;
}

__global__ void copyOnDevice(uint64_t *to, const uint64_t *from) { *to = *from; }

double inAKernel(double x) {
  void *from, *to;
  cudaMalloc(&from, 8);
  cudaMalloc(&to, 8);
  cudaMemcpy(from, &x, 8, cudaMemcpyHostToDevice);
  copyOnDevice<<<1, 1>>>((uint64_t *)to, (uint64_t *)from); // expected-error {{a copy of floating-point data}}
  double result;
  cudaMemcpy(&result, to, 8, cudaMemcpyDeviceToHost);
  return result;
}

// True integers may be moved beside reals.
double carved(double x) {
  char *workspace = (char *)malloc(48);
  double *values = (double *)workspace;
  int *places = (int *)(workspace + 32);
  for (int i = 0; i < 4; ++i)
    values[i] = x * i, places[i] = i;
  for (int i = 0; i < 2; ++i)
    if (values[i + 2] > values[i])
      values[i] = values[i + 2], places[i] = places[i + 2];
  return values[0] * places[0];
}

void requests() {
  clad::gradient(inPlace);
  clad::gradient(withAHeader);
  clad::gradient(inAHelper<copyBytes>);
  clad::gradient(inAHelper<passOn>);
  clad::gradient(inAKernel);
  clad::gradient(carved);
}
