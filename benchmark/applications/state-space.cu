// Sequence models: each thread runs one channel's linear recurrence, which has
// eight states and a decay that depends on the input.

#include "assess.cuh"

constexpr int States = 8, Channels = 1024;

__global__ void scan(float *out, const float *in, const float *par, int n) {
  const int channel = blockIdx.x * blockDim.x + threadIdx.x;
  const size_t first = size_t(blockIdx.y) * n * Channels + channel;
  float rate[States], gain[States], state[States] = {};
  for (int s = 0; s < States; ++s) {
    rate[s] = par[s * Channels + channel];
    gain[s] = par[(States + s) * Channels + channel];
  }
  for (int t = 0; t < n; ++t) {
    float x = in[first + t * Channels], step = 0.1f * x * x, y = 0;
    for (int s = 0; s < States; ++s) {
      state[s] = __expf(-step * rate[s]) * state[s] + step * x;
      y += gain[s] * state[s];
    }
    out[first + t * Channels] = y;
  }
}

void measure() {
  const int n = bench::small ? 20 : 1024, batch = bench::small ? 1 : 128;
  const size_t cells = size_t(batch) * n * Channels;
  const bench::Arrays<float> a(cells, cells, 2 * States * Channels);
  const dim3 grid(Channels / 128, batch), block(128);
  auto gradient = clad::gradient(scan, "out, in, par");
  bench::assess(
      "state space", a,
      [&] { scan<<<grid, block>>>(a.out.data, a.in.data, a.par.data, n); },
      [&] {
        gradient.execute_kernel(grid, block, a.out.data, a.in.data, a.par.data,
                                n, a.dOut.data, a.dIn.data, a.dPar.data);
      });
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
