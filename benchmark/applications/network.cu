// A small network for each thread, with weights that all threads share.

#include "assess.cuh"

constexpr int Width = 16, Layer = Width * (Width + 1);

__device__ void dense(float *y, const float *x, const float *weights) {
  for (int j = 0; j < Width; ++j) {
    float sum = weights[Width * Width + j];
    for (int i = 0; i < Width; ++i)
      sum += weights[j * Width + i] * x[i];
    y[j] = 0.3f * sum * rsqrtf(1 + sum * sum) - 0.1f;
  }
}

__global__ void network(float *out, const float *in, const float *par, int n) {
  int p = blockIdx.x * blockDim.x + threadIdx.x;
  if (p >= n)
    return;
  float x[Width], hidden[Width], y[Width];
  for (int i = 0; i < Width; ++i)
    x[i] = in[i * n + p] - 1;
  dense(hidden, x, par);
  dense(y, hidden, par + Layer);
  for (int i = 0; i < Width; ++i)
    out[i * n + p] = y[i];
}

void measure() {
  const int n = bench::small ? 64 : 1 << 21;
  const bench::Arrays<float> a(size_t(Width) * n, size_t(Width) * n, 2 * Layer);
  const dim3 grid(bench::blocksFor(n, 128)), block(128);
  auto gradient = clad::gradient(network, "out, in, par");
  bench::assess(
      "network", a,
      [&] { network<<<grid, block>>>(a.out.data, a.in.data, a.par.data, n); },
      [&] {
        gradient.execute_kernel(grid, block, a.out.data, a.in.data, a.par.data,
                                n, a.dOut.data, a.dIn.data, a.dPar.data);
      });
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
