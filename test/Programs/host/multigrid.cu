// Geometric multigrid: a recursive V-cycle over a vector of levels, whose grids
// are pitched allocations that kernels take as structs.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cassert>
#include <utility>

#define gpuErrchk(answer) gpuAssert((answer), __FILE__, __LINE__)
inline void gpuAssert(cudaError_t code, const char *file, int line) {
  if (code != cudaSuccess) {
    fprintf(stderr, "GPUassert: %s %s %d\n", cudaGetErrorString(code), file,
            line);
    exit(code);
  }
}

constexpr int N = 9; // Points along a side, the boundary included.

struct Grid {
  double *data;
  size_t pitch;
  int n;
  __device__ double &operator()(int i, int j) const {
    return reinterpret_cast<double *>(reinterpret_cast<char *>(data) +
                                      j * pitch)[i];
  }
  __device__ bool interior(int i, int j) const {
    return i > 0 && j > 0 && i < n - 1 && j < n - 1;
  }
};

__device__ double neighbours(const Grid &u, int i, int j) {
  return u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1);
}

__global__ void relax(Grid next, Grid u, Grid rhs, double h2, double sigma) {
  int i = threadIdx.x, j = blockIdx.x;
  if (u.interior(i, j))
    next(i, j) = 0.2 * u(i, j) + 0.8 * (h2 * rhs(i, j) + neighbours(u, i, j)) /
                                     (4 + sigma * h2);
}

__global__ void residual(Grid r, Grid u, Grid rhs, double h2, double sigma) {
  int i = threadIdx.x, j = blockIdx.x;
  if (u.interior(i, j))
    r(i, j) =
        rhs(i, j) - sigma * u(i, j) - (4 * u(i, j) - neighbours(u, i, j)) / h2;
}

__global__ void restrictTo(Grid coarse, Grid fine) {
  int i = threadIdx.x, j = blockIdx.x;
  if (coarse.interior(i, j))
    coarse(i, j) =
        0.5 * fine(2 * i, 2 * j) + 0.125 * neighbours(fine, 2 * i, 2 * j);
}

__global__ void correct(Grid fine, Grid coarse) {
  int i = threadIdx.x, j = blockIdx.x;
  if (fine.interior(i, j))
    fine(i, j) +=
        0.25 * (coarse(i / 2, j / 2) + coarse((i + 1) / 2, j / 2) +
                coarse(i / 2, (j + 1) / 2) + coarse((i + 1) / 2, (j + 1) / 2));
}

void clear(const Grid &grid) {
  gpuErrchk(
      cudaMemset2D(grid.data, grid.pitch, 0, grid.n * sizeof(double), grid.n));
}

Grid allocateGrid(int n) {
  Grid grid{nullptr, 0, n};
  gpuErrchk(
      cudaMallocPitch((void **)&grid.data, &grid.pitch, n * sizeof(double), n));
  clear(grid);
  return grid;
}

struct Level {
  Grid u, rhs, work;
  double h2;
};

class Multigrid {
public:
  Multigrid(int n, double sigma) : sigma_(sigma) {
    assert(((n - 1) & (n - 2)) == 0 && "n must be a power of two, plus one");
    for (; n >= 3; n = n / 2 + 1) {
      Level level;
      level.u = allocateGrid(n);
      level.rhs = allocateGrid(n);
      level.work = allocateGrid(n);
      level.h2 = 1.0 / ((n - 1) * (n - 1));
      levels_.push_back(level);
    }
  }
  Multigrid(const Multigrid &) = delete;
  ~Multigrid() {
    for (Level &level : levels_)
      for (Grid *grid : {&level.u, &level.rhs, &level.work})
        cudaFree(grid->data);
  }

  Level &finest() { return levels_.front(); }

  void vCycle(size_t depth = 0) {
    Level &level = levels_[depth];
    if (depth + 1 == levels_.size()) {
      smooth(level, 4);
      return;
    }
    Level &coarse = levels_.at(depth + 1);
    const int n = level.u.n, m = coarse.u.n;
    smooth(level, 2);
    residual<<<n, n>>>(level.work, level.u, level.rhs, level.h2, sigma_);
    restrictTo<<<m, m>>>(coarse.rhs, level.work);
    clear(coarse.u);
    vCycle(depth + 1);
    correct<<<n, n>>>(level.u, coarse.u);
    smooth(level, 1);
    gpuErrchk(cudaPeekAtLastError());
  }

private:
  void smooth(Level &level, int sweeps) const {
    while (sweeps-- > 0) {
      relax<<<level.u.n, level.u.n>>>(level.work, level.u, level.rhs, level.h2,
                                      sigma_);
      std::swap(level.u, level.work);
    }
  }

  std::vector<Level> levels_;
  double sigma_;
};

double f(const double *x) {
  const size_t row = N * sizeof(double);
  Multigrid solver(N, 10 * x[0]);
  Level &top = solver.finest();
  gpuErrchk(cudaMemcpy2D(top.rhs.data, top.rhs.pitch, x + 1, row, row, N,
                         cudaMemcpyHostToDevice));
  for (int cycle = 0; cycle < 3; ++cycle)
    solver.vCycle();

  double u[N][N];
  gpuErrchk(cudaMemcpy2D(u, row, top.u.data, top.u.pitch, row, N,
                         cudaMemcpyDeviceToHost));
  double sum = 0;
  for (const auto &line : u)
    for (double value : line)
      sum += value * value;
  return 100 * sum;
}

int main() { return CHECK_HOST(f, N * N + 1); }
