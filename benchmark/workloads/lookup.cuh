// Interpolation in large tables at scattered places, as in Monte Carlo particle
// transport.
using T = double;
constexpr int N = 1 << 21, TABLES = 16, POINTS = 1 << 14, CHANNELS = 4;
constexpr size_t nOut = size_t(N) * CHANNELS, nIn = N,
                 nPar = size_t(TABLES) * POINTS * CHANNELS;
const dim3 grid(N / 256), block(256);

__global__ void kernel(T *out, const T *in, const T *par, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    double sums[CHANNELS] = {0, 0, 0, 0};
    for (int table = 0; table < TABLES; ++table) {
      double place = (in[i] - 0.5) * (POINTS - 2 - table);
      int low = (int)place;
      double weight = place - low;
      int at = (table * POINTS + low) * CHANNELS;
      for (int c = 0; c < CHANNELS; ++c)
        sums[c] +=
            par[at + c] + weight * (par[at + CHANNELS + c] - par[at + c]);
    }
    for (int c = 0; c < CHANNELS; ++c)
      out[c * n + i] = sums[c];
  }
}

#ifdef REFERENCE
// Eight lanes share one lookup, so that their reads and atomics fall on
// adjacent words.
__global__ void adjoint(T *out, const T *in, const T *par, int n, T *d_out,
                        T *d_in, T *d_par) {
  int thread = blockIdx.x * blockDim.x + threadIdx.x, i = thread / 8,
      c = thread % 4, upper = thread / 4 % 2;
  double seed = d_out[c * n + i], x = in[i], sum = 0, d_x = 0;
  for (int table = 0; table < TABLES; ++table) {
    double place = (x - 0.5) * (POINTS - 2 - table);
    int low = (int)place, at = (table * POINTS + low + upper) * CHANNELS + c;
    double weight = upper ? place - low : 1 - (place - low), value = par[at];
    sum += weight * value;
    d_x += (upper ? seed : -seed) * value * (POINTS - 2 - table);
    atomicAdd(&d_par[at], weight * seed);
  }
  sum += __shfl_xor_sync(~0u, sum, 4);
  for (int offset = 4; offset > 0; offset /= 2)
    d_x += __shfl_xor_sync(~0u, d_x, offset);
  if (!upper)
    out[c * n + i] = sum, d_out[c * n + i] = 0;
  if (thread % 8 == 0)
    d_in[i] += d_x;
}

void reference(T *out, const T *in, const T *par, T *d_out, T *d_in, T *d_par) {
  adjoint<<<N / 32, 256>>>(out, in, par, N, d_out, d_in, d_par);
}
#endif
