// Cross-entropy over a large vocabulary: a block to a row, with a running
// maximum and sum.
using T = float;
constexpr int ROWS = SIZE(4096, 3), N = SIZE(32768, 2048);
constexpr size_t nOut = ROWS, nIn = size_t(ROWS) * N, nPar = 1;
const dim3 grid(ROWS), block(512);

struct Partial {
  float top, sum;
};

__device__ Partial join(Partial a, Partial b) {
  float top = fmaxf(a.top, b.top);
  return {top, a.sum * __expf(a.top - top) + b.sum * __expf(b.top - top)};
}

__device__ float logSumExp(const T *row, float scale, int n) {
  __shared__ Partial warps[32];
  Partial own{-1e30f, 0};
  for (int c = threadIdx.x; c < n; c += blockDim.x)
    own = join(own, {scale * row[c], 1});
  for (int offset = 16; offset > 0; offset /= 2)
    own = join(own, {__shfl_xor_sync(~0u, own.top, offset),
                     __shfl_xor_sync(~0u, own.sum, offset)});
  if (threadIdx.x % 32 == 0)
    warps[threadIdx.x / 32] = own;
  __syncthreads();
  Partial all = warps[0];
  // NOLINTNEXTLINE(clang-diagnostic-sign-compare)
  for (int w = 1; w < blockDim.x / 32; ++w)
    all = join(all, warps[w]);
  return all.top + logf(all.sum);
}

__device__ int label(int n) { return blockIdx.x * 7919u % n; }

__global__ void kernel(T *out, const T *in, const T *par, int n) {
  const T *row = in + size_t(blockIdx.x) * n;
  float scale = 8 * par[0], total = logSumExp(row, scale, n);
  if (threadIdx.x == 0)
    out[blockIdx.x] = total - scale * row[label(n)];
}

#ifdef REFERENCE
__global__ void adjoint(T *__restrict__ out, const T *__restrict__ in,
                        const T *__restrict__ par, int n, T *__restrict__ d_out,
                        T *__restrict__ d_in, T *__restrict__ d_par) {
  const T *row = in + size_t(blockIdx.x) * n;
  float scale = 8 * par[0], seed = d_out[blockIdx.x],
        total = logSumExp(row, scale, n), d_scale = 0;
  float4 *d_row = reinterpret_cast<float4 *>(d_in + size_t(blockIdx.x) * n);
  const int target = label(n);
  for (int c = n / 4 - 1 - threadIdx.x; c >= 0;
       c -= blockDim.x) { // the row's end is still in cache
    float4 x = reinterpret_cast<const float4 *>(row)[c], d = d_row[c];
    auto back = [&](float value, float &sum, int at) {
      float g = seed * (__expf(scale * value - total) - (at == target));
      sum += g * scale, d_scale += g * value;
    };
    back(x.x, d.x, 4 * c), back(x.y, d.y, 4 * c + 1), back(x.z, d.z, 4 * c + 2),
        back(x.w, d.w, 4 * c + 3);
    d_row[c] = d;
  }
  if (threadIdx.x == 0)
    out[blockIdx.x] = total - scale * row[target], d_out[blockIdx.x] = 0;
  block_add(d_par, 8 * d_scale);
}

void reference(T *out, const T *in, const T *par, T *d_out, T *d_in, T *d_par) {
  adjoint<<<grid, block>>>(out, in, par, N, d_out, d_in, d_par);
}
#endif
