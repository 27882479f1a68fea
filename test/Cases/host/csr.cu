// Sparse matrix-vector products: int index buffers are copied next to the
// active double ones.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int ROWS = 30,
              NONZEROS =
                  75; // row r has 1 + r % 4 entries, the last has two more

__global__ void spmv(double *y, const int *rowStart, const int *column,
                     const double *value, const double *v, int rows) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows)
    return;
  double sum = 0;
  for (int k = rowStart[row]; k < rowStart[row + 1]; ++k)
    sum += value[k] * v[column[k]];
  y[row] = sum;
}

// x holds the matrix entries, then the vector.
double f(const double *x) {
  std::vector<int> rowStart{0}, column;
  for (int row = 0; row < ROWS; ++row) {
    int entries = 1 + row % 4 + (row == ROWS - 1 ? 2 : 0);
    for (int k = 0; k < entries; ++k)
      column.push_back((3 * row + 7 * k) % ROWS);
    rowStart.push_back(column.size());
  }

  int *d_rowStart, *d_column;
  double *d_value, *d_v, *d_y;
  cudaMalloc(&d_rowStart, rowStart.size() * sizeof(int));
  cudaMalloc(&d_column, column.size() * sizeof(int));
  cudaMalloc(&d_value, NONZEROS * sizeof(double));
  cudaMalloc(&d_v, ROWS * sizeof(double));
  cudaMalloc(&d_y, ROWS * sizeof(double));
  cudaMemcpy(d_rowStart, rowStart.data(), rowStart.size() * sizeof(int),
             cudaMemcpyHostToDevice);
  cudaMemcpy(d_column, column.data(), column.size() * sizeof(int),
             cudaMemcpyHostToDevice);
  cudaMemcpy(d_value, x, NONZEROS * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemcpy(d_v, x + NONZEROS, ROWS * sizeof(double), cudaMemcpyHostToDevice);

  spmv<<<1, 32>>>(d_y, d_rowStart, d_column, d_value, d_v, ROWS);
  spmv<<<1, 32>>>(d_v, d_rowStart, d_column, d_value, d_y, ROWS);

  std::vector<double> v(ROWS);
  cudaMemcpy(v.data(), d_v, ROWS * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_rowStart);
  cudaFree(d_column);
  cudaFree(d_value);
  cudaFree(d_v);
  cudaFree(d_y);

  double squares = 0;
  for (int row = 0; row < ROWS; ++row)
    squares += v[row] * v[row];
  return std::sqrt(squares);
}

int main() { return CHECK_HOST(f, NONZEROS + ROWS); }
