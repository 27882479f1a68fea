// A matrix product in which each thread keeps 8 by 8 sums, and a block's tiles
// pass through shared memory.

#include "assess.cuh"

constexpr int Side = 128, Step = 16, Own = 8;

__global__ void __launch_bounds__(256, 2)
    product(float *out, const float *in, const float *par, int n) {
  __shared__ __align__(16) float a[Step][Side], b[Step][Side];
  const int me = threadIdx.y * 16 + threadIdx.x;
  float sums[Own][Own] = {};
  for (int first = 0; first < n; first += Step) {
    __syncthreads();
    for (int e = me; e < Step * Side; e += 256) {
      a[e / Side][e % Side] =
          in[(first + e / Side) * n + blockIdx.y * Side + e % Side];
      b[e / Side][e % Side] =
          par[(first + e / Side) * n + blockIdx.x * Side + e % Side];
    }
    __syncthreads();
    for (int k = 0; k < Step; ++k) {
      float left[Own], right[Own];
      for (int i = 0; i < Own; ++i)
        left[i] = a[k][threadIdx.y * Own + i],
        right[i] = b[k][threadIdx.x * Own + i];
      for (int i = 0; i < Own; ++i)
        for (int j = 0; j < Own; ++j)
          sums[i][j] += left[i] * right[j];
    }
  }
  for (int i = 0; i < Own; ++i)
    for (int j = 0; j < Own; ++j)
      out[(blockIdx.y * Side + threadIdx.y * Own + i) * n + blockIdx.x * Side +
          threadIdx.x * Own + j] = sums[i][j];
}

void measure() {
  const int n = bench::small ? Side : 2048;
  const size_t cells = size_t(n) * n;
  const bench::Arrays<float> a(cells, cells, cells);
  const dim3 grid(n / Side, n / Side), block(16, 16);
  auto gradient = clad::gradient(product, "out, in, par");
  bench::assess(
      "register tiles", a,
      [&] { product<<<grid, block>>>(a.out.data, a.in.data, a.par.data, n); },
      [&] {
        gradient.execute_kernel(grid, block, a.out.data, a.in.data, a.par.data,
                                n, a.dOut.data, a.dIn.data, a.dPar.data);
      });
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
