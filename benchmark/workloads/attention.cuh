// Attention without its matrix of scores: a thread to a query, with keys and
// values in shared tiles.
using T = float;
constexpr int HEADS = SIZE(128, 1), N = SIZE(1024, 128), D = 32, TILE = 64;
constexpr size_t PART = size_t(HEADS) * N * D, nOut = PART, nIn = 3 * PART,
                 nPar = N;
const dim3 grid(N / 128, HEADS), block(128);

__device__ void stage(float (*tile)[D], const T *rows) {
  for (int e = threadIdx.x; e < TILE * D; e += blockDim.x)
    tile[e / D][e % D] = rows[e];
}

// Writes one row of the result, and returns the logarithm of its normaliser.
__device__ float attend(T *out, const T *in, const T *bias, int n) {
  __shared__ __align__(16) float keys[TILE][D], values[TILE][D];
  const size_t head = size_t(blockIdx.y) * n * D,
               own = head + (blockIdx.x * blockDim.x + threadIdx.x) * D;
  float q[D], mix[D] = {}, top = -1e30f, sum = 0;
#pragma unroll
  for (int d = 0; d < D; ++d)
    q[d] = in[own + d];
  for (int first = 0; first < n; first += TILE) {
    __syncthreads();
    stage(keys, in + PART + head + first * D);
    stage(values, in + 2 * PART + head + first * D);
    __syncthreads();
    for (int j = 0; j < TILE; ++j) {
      float score = bias[first + j];
#pragma unroll
      for (int d = 0; d < D; ++d)
        score += q[d] * keys[j][d];
      float higher = fmaxf(top, score), fade = __expf(top - higher),
            weight = __expf(score - higher);
#pragma unroll
      for (int d = 0; d < D; ++d)
        mix[d] = mix[d] * fade + weight * values[j][d];
      sum = sum * fade + weight;
      top = higher;
    }
  }
#pragma unroll
  for (int d = 0; d < D; ++d)
    out[own + d] = mix[d] / sum;
  return top + logf(sum);
}

__global__ void kernel(T *out, const T *in, const T *par, int n) {
  attend(out, in, par, n);
}

#ifdef REFERENCE
// The forward pass, then the queries' gradient. Leaves each row's normaliser
// and seed . result.
__global__ void queries_back(T *out, const T *in, const T *bias, int n,
                             const T *d_out, T *d_in, float2 *rows) {
  __shared__ __align__(16) float keys[TILE][D], values[TILE][D];
  const size_t head = size_t(blockIdx.y) * n * D,
               own = head + (blockIdx.x * blockDim.x + threadIdx.x) * D;
  float norm = attend(out, in, bias, n), delta = 0, q[D], g[D], d_q[D] = {};
#pragma unroll
  for (int d = 0; d < D; ++d)
    q[d] = in[own + d], g[d] = d_out[own + d], delta += g[d] * out[own + d];
  rows[own / D] = {norm, delta};
  for (int first = 0; first < n; first += TILE) {
    __syncthreads();
    stage(keys, in + PART + head + first * D);
    stage(values, in + 2 * PART + head + first * D);
    __syncthreads();
    for (int j = 0; j < TILE; ++j) {
      float score = bias[first + j] - norm, d_weight = -delta;
#pragma unroll
      for (int d = 0; d < D; ++d)
        score += q[d] * keys[j][d], d_weight += g[d] * values[j][d];
      float d_score = __expf(score) * d_weight;
#pragma unroll
      for (int d = 0; d < D; ++d)
        d_q[d] += d_score * keys[j][d];
    }
  }
#pragma unroll
  for (int d = 0; d < D; ++d)
    d_in[own + d] += d_q[d];
}

// A thread to a key, with queries and seeds in shared tiles.
__global__ void keys_back(const T *in, const T *bias, int n, const T *d_out,
                          T *d_in, T *d_bias, const float2 *rows) {
  __shared__ __align__(16) float queries[TILE][D], seeds[TILE][D];
  const int j = blockIdx.x * blockDim.x + threadIdx.x;
  const size_t head = size_t(blockIdx.y) * n * D, own = head + j * D;
  float k[D], v[D], d_k[D] = {}, d_v[D] = {}, offset = bias[j], d_offset = 0;
#pragma unroll
  for (int d = 0; d < D; ++d)
    k[d] = in[PART + own + d], v[d] = in[2 * PART + own + d];
  for (int first = 0; first < n; first += TILE) {
    __syncthreads();
    stage(queries, in + head + first * D);
    stage(seeds, d_out + head + first * D);
    __syncthreads();
    for (int i = 0; i < TILE; ++i) {
      float2 row = rows[head / D + first + i];
      float score = offset - row.x, d_weight = -row.y;
#pragma unroll
      for (int d = 0; d < D; ++d)
        score += queries[i][d] * k[d], d_weight += seeds[i][d] * v[d];
      float weight = __expf(score), d_score = weight * d_weight;
#pragma unroll
      for (int d = 0; d < D; ++d)
        d_k[d] += d_score * queries[i][d], d_v[d] += weight * seeds[i][d];
      d_offset += d_score;
    }
  }
#pragma unroll
  for (int d = 0; d < D; ++d)
    d_in[PART + own + d] += d_k[d], d_in[2 * PART + own + d] += d_v[d];
  atomicAdd(&d_bias[j], d_offset);
}

void reference(T *out, const T *in, const T *par, T *d_out, T *d_in, T *d_par) {
  static float2 *rows = nullptr;
  if (!rows)
    cudaMalloc(&rows, PART / D * sizeof(float2));
  queries_back<<<grid, block>>>(out, in, par, N, d_out, d_in, rows);
  keys_back<<<grid, block>>>(in, par, N, d_out, d_in, d_par, rows);
  cudaMemsetAsync(d_out, 0, nOut * sizeof(T));
}
#endif
