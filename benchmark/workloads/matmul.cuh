// The textbook tiled product out = in * par: shared memory and barriers inside
// a loop.
using T = float;
constexpr int N = 2048, TILE = 16;
constexpr size_t nOut = N * N, nIn = nOut, nPar = nOut;
const dim3 grid(N / TILE, N / TILE), block(TILE, TILE);

__global__ void kernel(T *out, const T *in, const T *par, int n) {
  __shared__ float a[TILE][TILE], b[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
  float sum = 0;
  for (int t = 0; t < n; t += TILE) {
    a[ty][tx] = in[row * n + t + tx];
    b[ty][tx] = par[(t + ty) * n + col];
    __syncthreads();
    for (int k = 0; k < TILE; ++k)
      sum += a[ty][k] * b[k][tx];
    __syncthreads();
  }
  out[row * n + col] = sum;
}

#ifdef REFERENCE
// c += a * b with one operand transposed, tiled like the original.
template <bool TransposeA>
__global__ void add_product(T *c, const T *a, const T *b, int n) {
  __shared__ float as[TILE][TILE + 4], bs[TILE][TILE + 1];
  int tx = threadIdx.x, ty = threadIdx.y, row0 = blockIdx.y * TILE,
      col0 = blockIdx.x * TILE;
  float sum = 0;
  for (int t = 0; t < n; t += TILE) {
    if (TransposeA)
      as[tx][ty] = a[(t + ty) * n + row0 + tx],
      bs[ty][tx] = b[(t + ty) * n + col0 + tx];
    else
      as[ty][tx] = a[(row0 + ty) * n + t + tx],
      bs[tx][ty] = b[(col0 + ty) * n + t + tx];
    __syncthreads();
    for (int k = 0; k < TILE; ++k)
      sum += as[ty][k] * bs[k][tx];
    __syncthreads();
  }
  c[(row0 + ty) * n + col0 + tx] += sum;
}

void reference(T *out, const T *in, const T *par, T *d_out, T *d_in, T *d_par) {
  kernel<<<grid, block>>>(out, in, par, N);
  add_product<false><<<grid, block>>>(d_in, d_out, par, N);
  add_product<true><<<grid, block>>>(d_par, in, d_out, N);
  cudaMemsetAsync(d_out, 0, nOut * sizeof(T));
}
#endif
