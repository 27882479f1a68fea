// One D2Q9 lattice Boltzmann step on a periodic grid, with a relaxation rate
// per cell.
using T = float;
constexpr int N = 2048;
constexpr size_t nPar = size_t(N) * N, nOut = 9 * nPar, nIn = nOut;
const dim3 grid(N / 128, N), block(128);

__device__ int cx(int q) { return q % 3 - 1; }
__device__ int cy(int q) { return q / 3 - 1; }
__device__ float weight(int q) {
  return q == 4 ? 4.0f / 9 : q % 2 == 1 ? 1.0f / 9 : 1.0f / 36;
}
__device__ int source(int q, int x, int y, int n) {
  return (q * n + (y - cy(q) + n) % n) * n + (x - cx(q) + n) % n;
}

__global__ void kernel(T *out, const T *in, const T *par, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  float f[9], rho = 0, ux = 0, uy = 0;
  for (int q = 0; q < 9; ++q) {
    f[q] = in[source(q, x, y, n)];
    rho += f[q];
    ux += cx(q) * f[q];
    uy += cy(q) * f[q];
  }
  ux /= rho;
  uy /= rho;
  float omega = par[y * n + x];
  for (int q = 0; q < 9; ++q) {
    float cu = cx(q) * ux + cy(q) * uy;
    float balance = weight(q) * rho *
                    (1 + 3 * cu + 4.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
    out[(q * n + y) * n + x] = f[q] + omega * (balance - f[q]);
  }
}

#ifdef REFERENCE
__global__ void adjoint(T *__restrict__ out, const T *__restrict__ in,
                        const T *__restrict__ par, int n, T *__restrict__ d_out,
                        T *__restrict__ d_in, T *__restrict__ d_par) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  float f[9], g[9], old[9], rho = 0, ux = 0, uy = 0, d_rho = 0, d_ux = 0,
                            d_uy = 0, d_omega = 0;
#pragma unroll
  for (int q = 0; q < 9; ++q) {
    f[q] = in[source(q, x, y, n)], old[q] = d_in[source(q, x, y, n)],
    g[q] = d_out[(q * n + y) * n + x];
    rho += f[q], ux += cx(q) * f[q], uy += cy(q) * f[q];
  }
  ux /= rho, uy /= rho;
  float omega = par[y * n + x];
#pragma unroll
  for (int q = 0; q < 9; ++q) {
    float cu = cx(q) * ux + cy(q) * uy;
    float shape =
        weight(q) * (1 + 3 * cu + 4.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
    out[(q * n + y) * n + x] = f[q] + omega * (rho * shape - f[q]);
    d_out[(q * n + y) * n + x] = 0;
    d_omega += g[q] * (rho * shape - f[q]);
    d_rho += g[q] * omega * shape;
    d_ux += g[q] * omega * weight(q) *
            ((3 + 9 * cu) * cx(q) - 3 * ux); // per unit of rho
    d_uy += g[q] * omega * weight(q) * ((3 + 9 * cu) * cy(q) - 3 * uy);
  }
#pragma unroll
  for (int q = 0; q < 9; ++q)
    d_in[source(q, x, y, n)] = old[q] + g[q] * (1 - omega) + d_rho +
                               d_ux * (cx(q) - ux) + d_uy * (cy(q) - uy);
  d_par[y * n + x] += d_omega;
}

void reference(T *out, const T *in, const T *par, T *d_out, T *d_in, T *d_par) {
  adjoint<<<grid, block>>>(out, in, par, N, d_out, d_in, d_par);
}
#endif
