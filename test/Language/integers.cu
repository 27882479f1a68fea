// A requested integer is differentiated as if it were real, wherever it goes.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s --implicit-check-not=FAIL
// CHECK: done

#include "check.h"

#include <cstring>

void expect(const char *name, long got, long want) {
  if (got != want)
    std::printf("FAIL %s: %ld, not %ld\n", name, got, want);
}

int cube(int k) {
  std::fflush(stdout);
  return k * k * k;
}
double inACall(int k) { return cube(k); }

double inARecord(int k) {
  struct {
    double scale;
    int count;
  } records[2] = {{0.5, 1}, {0.25, 2}};
  records[k % 2].count = k * k;
  return records[0].scale * records[0].count;
}

double withFractions(int k) {
  std::vector<int> terms;
  for (int i = 0; i < 5; ++i)
    terms.push_back(k * k);
  return terms[0] / 8 + terms[4] * 0.375; // NOLINT(bugprone-integer-division)
}

double dividesBy(int k) { return 1000 / k + 49 * k / 49; } // NOLINT(bugprone-integer-division)

double ofAVector(const std::vector<int> &v) { return v[0] * v[1]; }

__global__ void times(int *out, int by) { out[threadIdx.x] = by * by * int(threadIdx.x); }
__global__ void weigh(double *out, const int *by) { out[threadIdx.x] = 2.0 * by[threadIdx.x]; }

double throughADevice(int k) {
  int *products, back[4];
  double *weighed, result[4];
  cudaMalloc(&products, sizeof(back));
  cudaMalloc(&weighed, sizeof(result));
  times<<<1, 4>>>(products, k);
  weigh<<<1, 4>>>(weighed, products);
  cudaMemcpy(back, products, sizeof(back), cudaMemcpyDeviceToHost);
  cudaMemcpy(result, weighed, sizeof(result), cudaMemcpyDeviceToHost);
  cudaFree(products);
  cudaFree(weighed);
  return back[3] + result[1];
}

__global__ void average(double *sum, int n) { atomicAdd(sum, 3.0 / n); }

// Each thread's share is far below one.
double sumsSmallShares(int n) {
  double *sum, result;
  cudaMalloc(&sum, sizeof(double));
  cudaMemset(sum, 0, sizeof(double));
  average<<<64, 4>>>(sum, n);
  cudaMemcpy(&result, sum, sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(sum);
  return result;
}

// The same with no host function around it. The adjoint starts at 10.
long addsSharesOfAKernel() {
  const double zero = 0, one = 1, ten = 10;
  check::DeviceArray<double> sum(&zero, 1), dSum(&one, 1);
  check::DeviceArray<int> dN(&ten, 1);
  clad::gradient(average).execute_kernel(64, 4, sum.data, 16, dSum.data, dN.data);
  return long(dN.read()[0]);
}

#define EXPECT(f, at, want)                \
  do {                                     \
    int slope = 0;                         \
    clad::gradient(f).execute(at, &slope); \
    expect(#f, slope, want);               \
  } while (false)

int main() {
  EXPECT(inACall, 4, 48);
  EXPECT(inARecord, 4, 4);
  EXPECT(withFractions, 6, 6);
  EXPECT(dividesBy, 10, -9);
  EXPECT(throughADevice, 5, 50);
  EXPECT(sumsSmallShares, 16, -3);

  expect("addsSharesOfAKernel", addsSharesOfAKernel(), 7);

  std::vector<int> d_v(2);
  clad::gradient(ofAVector).execute({3, 7}, &d_v);
  expect("ofAVector", d_v[0] * 100 + d_v[1], 703);
  std::puts("done");
}
