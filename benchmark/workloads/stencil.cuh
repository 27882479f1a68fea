// One explicit diffusion step with a coefficient per cell. Five threads read
// each value.
using T = double;
constexpr int N = 4096;
constexpr size_t nOut = size_t(N) * N, nIn = nOut, nPar = nOut;
const dim3 grid(N / 32, N / 8), block(32, 8);

__global__ void kernel(T *out, const T *in, const T *par, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
    int c = y * n + x;
    out[c] =
        in[c] + 0.1 * par[c] *
                    (in[c - 1] + in[c + 1] + in[c - n] + in[c + n] - 4 * in[c]);
  }
}

#ifdef REFERENCE
__device__ bool inside(int x, int y, int n) {
  return x > 0 && y > 0 && x < n - 1 && y < n - 1;
}

__global__ void adjoint(T *__restrict__ out, const T *__restrict__ in,
                        const T *__restrict__ par, int n,
                        const T *__restrict__ d_out, T *__restrict__ d_in,
                        T *__restrict__ d_par) {
  int x = blockIdx.x * blockDim.x + threadIdx.x,
      y = blockIdx.y * blockDim.y + threadIdx.y, c = y * n + x;
  auto flux = [&](int dx, int dy) {
    int at = c + dy * n + dx;
    return inside(x + dx, y + dy, n) ? 0.1 * par[at] * d_out[at] : 0.0;
  };
  T sum = flux(-1, 0) + flux(1, 0) + flux(0, -1) + flux(0, 1) - 4 * flux(0, 0);
  if (inside(x, y, n)) {
    T laplace = in[c - 1] + in[c + 1] + in[c - n] + in[c + n] - 4 * in[c];
    out[c] = in[c] + 0.1 * par[c] * laplace;
    d_par[c] += 0.1 * laplace * d_out[c];
    sum += d_out[c];
  }
  d_in[c] += sum;
}

void reference(T *out, const T *in, const T *par, T *d_out, T *d_in, T *d_par) {
  adjoint<<<grid, block>>>(out, in, par, N, d_out, d_in, d_par);
  cudaMemset2DAsync(d_out + N + 1, N * sizeof(T), 0, (N - 2) * sizeof(T),
                    N - 2);
}
#endif
