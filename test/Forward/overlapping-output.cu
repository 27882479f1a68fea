// A kernel writes a requested buffer, and then reads through a pointer that was
// not requested. As in a gradient, that throws if the bytes overlap.

// RUN: %build -O0 %s -o %t
// RUN: %run %t | FileCheck %s --implicit-check-not=FAIL

#include "check.h"

constexpr int N = 8;

__global__ void both(double *result, double *out, const double *x, const double *view, int n) {
  const int i = threadIdx.x;
  if (i < n)
    out[i] = 3 * x[i];
  __syncthreads();
  if (i < n)
    result[i] = out[i] + view[i];
}

void launch(double *result, double *out, const double *x, const double *view, int n) {
  both<<<1, n>>>(result, out, x, view, n);
}

struct Ends {
  double *result, *out;
};

// Each element of `view` is read before it is overwritten.
__global__ void inPlace(const double *view, Ends ends, const double *x, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    const double seen = view[i];
    ends.out[i] = 3 * x[i];
    ends.result[i] = 3 * x[i] + seen;
  }
}

// All are slices of one allocation, and `view` starts `shift` after `out`.
template <class Push>
void attempt(Push push, int shift) {
  const check::Values ones(6 * N, 1);
  const check::DeviceArray<double> arena(ones.data(), 6 * N), tangents(ones.data(), 6 * N);
  double *p = arena.data, *t = tangents.data;
  try {
    push(p, p + 3 * N, p + N, p + 3 * N + shift, N, t, t + 3 * N, t + N);
    const check::Values got = tangents.read();
    std::puts(std::count(&got[0], &got[N], 3) == N ? "right" : "FAIL");
  } catch (const clad::Error &error) {
    std::puts(error.what());
  }
}

template <class Push>
void attemptShifts(Push push) {
  for (const int shift : {-N, N, -N + 1, 0, N - 1})
    attempt(push, shift);
}

int main() {
  // CHECK-COUNT-2: right
  // CHECK-COUNT-3: 'both': it may read through pointer 4 what it has written through pointer 2
  attemptShifts([](auto... all) { clad::jvp(both, "result, out, x").execute_kernel(1, N, all...); });
  // CHECK-COUNT-2: right
  // CHECK-COUNT-3: overlapping-output.cu:21: {{.*}} 'both': it may read through pointer 4
  attemptShifts(clad::jvp(launch, "result, out, x"));

  const check::Values zeros(6 * N, 0);
  const check::DeviceArray<double> back(zeros.data(), 6 * N);
  double *d = back.data;
  // CHECK-COUNT-2: right
  // CHECK-COUNT-3: 'both': it may read through pointer 4
  attemptShifts([&](auto... all) {
    int d_n = 0, product_n = 0;
    clad::hvp(launch, "result, out, x, n")
        .execute(all..., 0, d, d + N, d + 2 * N, &d_n, d + 3 * N, d + 4 * N, d + 5 * N, &product_n);
  });

  const auto oneThread = [](double *result, double *out, double *x, double *view, int n,
                            double *t_result, double *t_out, double *t_x) {
    clad::jvp(inPlace, "ends, x").execute_kernel(1, 1, view, {result, out}, x, n, Ends{t_result, t_out}, t_x);
  };
  // CHECK-NEXT: right
  attempt(oneThread, 0);
  // CHECK-NEXT: 'inPlace': it may read through pointer 1 what it has written through pointer 3
  attempt(oneThread, -1);
}
