// All-pairs gravity. Every thread reads every position and mass.
using T = float;
constexpr int N = 1 << 16;
constexpr size_t nOut = 3 * N, nIn = 3 * N, nPar = N;
const dim3 grid(N / 128), block(128);

__global__ void kernel(T *out, const T *in, const T *par, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    float x = in[i], y = in[n + i], z = in[2 * n + i], ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; ++j) {
      float dx = in[j] - x, dy = in[n + j] - y, dz = in[2 * n + j] - z;
      float inv = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
      float pull = par[j] * inv * inv * inv;
      ax += pull * dx;
      ay += pull * dy;
      az += pull * dz;
    }
    out[i] = ax;
    out[n + i] = ay;
    out[2 * n + i] = az;
  }
}

#ifdef REFERENCE
// Thread i gathers both roles of body i, as target and as source, in one pass.
__global__ void adjoint(T *out, const T *in, const T *par, int n,
                        const T *d_out, T *d_in, T *d_par) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float p[3], g[3], a[3] = {}, d_p[3] = {}, mass = par[i], d_mass = 0;
  for (int k = 0; k < 3; ++k)
    p[k] = in[k * n + i], g[k] = d_out[k * n + i];
#pragma unroll 4
  for (int j = 0; j < n; ++j) {
    float d[3], w[3], r2 = 0.01f, wd = 0, gd = 0, other = par[j];
    for (int k = 0; k < 3; ++k) {
      float seed = d_out[k * n + j];
      d[k] = in[k * n + j] - p[k];
      w[k] = mass * seed - other * g[k];
      r2 += d[k] * d[k], wd += w[k] * d[k], gd += seed * d[k];
    }
    float inv = rsqrtf(r2), inv3 = inv * inv * inv, radial = 3 * wd * inv * inv;
    for (int k = 0; k < 3; ++k)
      a[k] += other * inv3 * d[k], d_p[k] += inv3 * (w[k] - radial * d[k]);
    d_mass -= inv3 * gd;
  }
  for (int k = 0; k < 3; ++k)
    out[k * n + i] = a[k], d_in[k * n + i] += d_p[k];
  d_par[i] += d_mass;
}

void reference(T *out, const T *in, const T *par, T *d_out, T *d_in, T *d_par) {
  adjoint<<<grid, block>>>(out, in, par, N, d_out, d_in, d_par);
  cudaMemsetAsync(d_out, 0, nOut * sizeof(T));
}
#endif
