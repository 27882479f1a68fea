// Layer normalisation, one warp to a row: shuffles, and a scale that every row
// reads.
using T = float;
constexpr int N = 1 << 16, WIDTH = 512;
constexpr size_t nOut = size_t(N) * WIDTH, nIn = nOut, nPar = WIDTH;
const dim3 grid(N / 8), block(256);

__global__ void kernel(T *out, const T *in, const T *par, int n) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32,
      lane = threadIdx.x % 32;
  if (row >= n)
    return;
  float mean = 0, variance = 0;
  for (int c = lane; c < WIDTH; c += 32)
    mean += in[row * WIDTH + c];
  for (int offset = 16; offset > 0; offset /= 2)
    mean += __shfl_xor_sync(~0u, mean, offset);
  mean /= WIDTH;
  for (int c = lane; c < WIDTH; c += 32) {
    float centred = in[row * WIDTH + c] - mean;
    variance += centred * centred;
  }
  for (int offset = 16; offset > 0; offset /= 2)
    variance += __shfl_xor_sync(~0u, variance, offset);
  float scale = rsqrtf(variance / WIDTH + 1e-5f);
  for (int c = lane; c < WIDTH; c += 32)
    out[row * WIDTH + c] = (in[row * WIDTH + c] - mean) * scale * par[c];
}

#ifdef REFERENCE
__global__ void adjoint(T *__restrict__ out, const T *__restrict__ in,
                        const T *__restrict__ par, int n, T *__restrict__ d_out,
                        T *__restrict__ d_in, T *__restrict__ d_par) {
  constexpr int K = WIDTH / 32;
  __shared__ float column[WIDTH];
  for (int c = threadIdx.x; c < WIDTH; c += blockDim.x)
    column[c] = 0;
  __syncthreads();
  int lane = threadIdx.x % 32;
  float d_scale[K] = {};
  for (int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32; row < n;
       row += gridDim.x * blockDim.x / 32) {
    float x[K], g[K], old[K], mean = 0, variance = 0, sum_g = 0, sum_gx = 0;
    int base = row * WIDTH + lane;
#pragma unroll
    for (int k = 0; k < K; ++k)
      x[k] = in[base + 32 * k], g[k] = d_out[base + 32 * k],
      old[k] = d_in[base + 32 * k], mean += x[k];
    mean = warp_sum(mean) / WIDTH;
#pragma unroll
    for (int k = 0; k < K; ++k)
      x[k] -= mean, variance += x[k] * x[k];
    float scale = rsqrtf(warp_sum(variance) / WIDTH + 1e-5f);
#pragma unroll
    for (int k = 0; k < K; ++k) {
      float weight = par[lane + 32 * k];
      x[k] *= scale;
      out[base + 32 * k] = x[k] * weight;
      d_out[base + 32 * k] = 0;
      d_scale[k] += g[k] * x[k];
      g[k] *= weight, sum_g += g[k], sum_gx += g[k] * x[k];
    }
    sum_g = warp_sum(sum_g) / WIDTH, sum_gx = warp_sum(sum_gx) / WIDTH;
#pragma unroll
    for (int k = 0; k < K; ++k)
      d_in[base + 32 * k] = old[k] + scale * (g[k] - sum_g - x[k] * sum_gx);
  }
#pragma unroll
  for (int k = 0; k < K; ++k)
    atomicAdd(&column[lane + 32 * k], d_scale[k]);
  __syncthreads();
  for (int c = threadIdx.x; c < WIDTH; c += blockDim.x)
    atomicAdd(&d_par[c], column[c]);
}

void reference(T *out, const T *in, const T *par, T *d_out, T *d_in, T *d_par) {
  adjoint<<<1056, 256>>>(out, in, par, N, d_out, d_in, d_par);
}
#endif
