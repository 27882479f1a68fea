// Spectral elements: a block applies the Laplacian to 8 by 8 by 8 nodes, as
// small matrix products along each axis in shared memory.

#include "assess.cuh"

constexpr int Order = 8, Nodes = Order * Order * Order;

__global__ void laplacian(double *out, const double *in, const double *par) {
  __shared__ double slope[Order][Order], u[Order][Order][Order],
      flux[3][Order][Order][Order];
  const int i = threadIdx.x, j = threadIdx.y, k = threadIdx.z;
  const size_t node = size_t(blockIdx.x) * Nodes + (k * Order + j) * Order + i;
  if (k == 0)
    slope[j][i] = sin(1.0 + i + 3 * j);
  u[k][j][i] = in[node];
  __syncthreads();
  double r = 0, s = 0, t = 0;
  for (int m = 0; m < Order; ++m) {
    r += slope[i][m] * u[k][j][m];
    s += slope[j][m] * u[k][m][i];
    t += slope[k][m] * u[m][j][i];
  }
  const double metric = par[node];
  flux[0][k][j][i] = metric * r;
  flux[1][k][j][i] = metric * s;
  flux[2][k][j][i] = metric * t;
  __syncthreads();
  double sum = 0;
  for (int m = 0; m < Order; ++m)
    sum += slope[m][i] * flux[0][k][j][m] + slope[m][j] * flux[1][k][m][i] +
           slope[m][k] * flux[2][m][j][i];
  out[node] = sum;
}

void measure() {
  const int elements = bench::small ? 2 : 1 << 15;
  const size_t nodes = size_t(elements) * Nodes;
  const bench::Arrays<double> a(nodes, nodes, nodes);
  const dim3 grid(elements), block(Order, Order, Order);
  auto gradient = clad::gradient(laplacian, "out, in, par");
  bench::assess(
      "elements", a,
      [&] { laplacian<<<grid, block>>>(a.out.data, a.in.data, a.par.data); },
      [&] {
        gradient.execute_kernel(grid, block, a.out.data, a.in.data, a.par.data,
                                a.dOut.data, a.dIn.data, a.dPar.data);
      });
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
