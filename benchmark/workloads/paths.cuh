// Monte Carlo paths with a volatility term structure: a long loop whose state
// must be kept.
using T = double;
constexpr int N = 256, PATHS = 1 << 20;
constexpr size_t nOut = PATHS, nIn = PATHS, nPar = N;
const dim3 grid(PATHS / 128), block(128);

__device__ unsigned advance(unsigned state) {
  return state * 1664525u + 1013904223u;
}
__device__ double shock(unsigned state) {
  return (state * (1.0 / 4294967296.0) - 0.5) * 0.2165;
}

__global__ void kernel(T *out, const T *in, const T *par, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned state = i * 2654435761u;
  double price = in[i], total = 0;
  for (int step = 0; step < n; ++step) {
    state = advance(state);
    double vol = 0.2 * par[step] * (1 + 1 / (1 + price * price));
    price *= exp(vol * shock(state) - vol * vol / 512);
    total += price;
  }
  out[i] = total / n;
}

#ifdef REFERENCE
__global__ void adjoint(T *out, const T *in, const T *par, int n, T *d_out,
                        T *d_in, T *d_par) {
  __shared__ double d_vols[4][N];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned state = i * 2654435761u;
  double prices[N], price = in[i], total = 0;
  for (int step = 0; step < n; ++step) {
    state = advance(state);
    double vol = 0.2 * par[step] * (1 + 1 / (1 + price * price));
    prices[step] = price;
    price *= exp(vol * shock(state) - vol * vol / 512);
    total += price;
  }
  out[i] = total / n;
  double d_total = d_out[i] / n, d_log = 0; // d_log: adjoint of log(price)
  d_out[i] = 0;
  for (int step = n - 1; step >= 0; --step) {
    d_log += d_total * price;
    price = prices[step];
    double damp = 1 / (1 + price * price), vol = 0.2 * par[step] * (1 + damp);
    double d_vol = d_log * (shock(state) - vol / 256);
    double sum = warp_sum(d_vol * 0.2 * (1 + damp));
    if (threadIdx.x % 32 == 0)
      d_vols[threadIdx.x / 32][step] = sum;
    d_log -= d_vol * 0.4 * par[step] * damp * damp * price * price;
    state = (state - 1013904223u) * 4276115653u; // the generator run backwards
  }
  d_in[i] += d_log / price;
  __syncthreads();
  for (int step = threadIdx.x; step < n; step += blockDim.x)
    atomicAdd(&d_par[step], d_vols[0][step] + d_vols[1][step] +
                                d_vols[2][step] + d_vols[3][step]);
}

void reference(T *out, const T *in, const T *par, T *d_out, T *d_in, T *d_par) {
  adjoint<<<grid, block>>>(out, in, par, N, d_out, d_in, d_par);
}
#endif
