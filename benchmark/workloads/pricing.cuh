// Black-Scholes call prices. Every thread reads the rate and the volatility.
using T = float;
constexpr int N = 1 << 24;
constexpr size_t nOut = N, nIn = 3 * size_t(N), nPar = 2;
const dim3 grid(N / 256), block(256);

__device__ float normal_cdf(float x) {
  return 0.5f * (1.0f + erff(x * 0.70710678f));
}

__global__ void kernel(T *out, const T *in, const T *par, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    float spot = in[i], strike = in[n + i], years = in[2 * n + i];
    float rate = 0.05f * par[0], vol = 0.3f * par[1];
    float spread = vol * sqrtf(years);
    float d1 =
        (logf(spot / strike) + (rate + 0.5f * vol * vol) * years) / spread;
    out[i] = spot * normal_cdf(d1) -
             strike * expf(-rate * years) * normal_cdf(d1 - spread);
  }
}

#ifdef REFERENCE
__global__ void adjoint(T *out, const T *in, const T *par, int n, T *d_out,
                        T *d_in, T *d_par) {
  float rate = 0.05f * par[0], vol = 0.3f * par[1], d_rate = 0, d_vol = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += gridDim.x * blockDim.x) {
    float spot = in[i], strike = in[n + i], years = in[2 * n + i],
          seed = d_out[i];
    float d_spot = d_in[i], d_strike = d_in[n + i], d_years = d_in[2 * n + i];
    float root = sqrtf(years), spread = vol * root,
          discount = expf(-rate * years);
    float d1 =
        (logf(spot / strike) + (rate + 0.5f * vol * vol) * years) / spread;
    float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread),
          density = 0.39894228f * expf(-0.5f * d1 * d1);
    out[i] = spot * n1 - strike * discount * n2;
    d_in[i] = d_spot + seed * n1;
    d_in[n + i] = d_strike - seed * discount * n2;
    d_in[2 * n + i] = d_years + seed * (spot * density * vol / (2 * root) +
                                        rate * strike * discount * n2);
    d_out[i] = 0; // after its use: a store that closely follows the load made
                  // this kernel 4x slower
    d_rate += seed * strike * years * discount * n2;
    d_vol += seed * spot * density * root;
  }
  block_add(d_par, 0.05f * d_rate);
  block_add(d_par + 1, 0.3f * d_vol);
}

void reference(T *out, const T *in, const T *par, T *d_out, T *d_in, T *d_par) {
  adjoint<<<4096, 256>>>(out, in, par, N, d_out, d_in, d_par);
}
#endif
