// A sparse matrix in CSR form times a vector, differentiated by both. Eight
// lanes share each row, and rows differ in length.

#include "assess.cuh"

constexpr int Lanes = 8;

__global__ void spmv(double *__restrict__ y, const double *__restrict__ x,
                     const double *__restrict__ values,
                     const int *__restrict__ rowStart,
                     const int *__restrict__ columns, int rows) {
  int thread = blockIdx.x * blockDim.x + threadIdx.x;
  int row = thread / Lanes, lane = thread % Lanes;
  double sum = 0;
  if (row < rows)
    for (int k = rowStart[row] + lane; k < rowStart[row + 1]; k += Lanes)
      sum += values[k] * x[columns[k]];
  for (int offset = Lanes / 2; offset > 0; offset /= 2)
    sum += __shfl_down_sync(~0u, sum, offset, Lanes);
  if (row < rows && lane == 0)
    y[row] = sum;
}

void measure() {
  const int rows = bench::small ? 100 : 1000000;
  // As from an unstructured mesh: 4 to 44 entries, in a band round the
  // diagonal.
  const int band = std::min(rows, 8192);
  std::vector<int> starts = {0}, indices;
  for (int row = 0; row < rows; ++row) {
    const int length = 4 + int(41 * bench::uniform(row, 9));
    const int first = std::clamp(row - band / 2, 0, rows - band);
    const int spacing = band / length;
    for (int k = 0; k < length; ++k)
      indices.push_back(first + k * spacing +
                        int(spacing * bench::uniform(indices.size(), 10)));
    starts.push_back(int(indices.size()));
  }
  const bench::Buffer<int> rowStart(starts), columns(indices);
  const bench::Arrays<double> a(rows, rows, columns.size);

  const dim3 grid(bench::blocksFor(rows * Lanes, 256)), block(256);
  auto gradient = clad::gradient(spmv, "y, x, values");
  bench::assess(
      "spmv", a,
      [&] {
        spmv<<<grid, block>>>(a.out.data, a.in.data, a.par.data, rowStart.data,
                              columns.data, rows);
      },
      [&] {
        gradient.execute_kernel(grid, block, a.out.data, a.in.data, a.par.data,
                                rowStart.data, columns.data, rows, a.dOut.data,
                                a.dIn.data, a.dPar.data);
      });
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
