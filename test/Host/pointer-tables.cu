// Kernels follow pointers that they find in device memory.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s --implicit-check-not=FAIL

#include "state.h"

constexpr size_t BYTES = N * sizeof(double);

// Each row is overwritten from the next, so the pullback needs old contents.
__global__ void mix(double *const *rows, int count) {
  for (int r = 0; r + 1 < count; ++r)
    rows[r][threadIdx.x] = sin(rows[r][threadIdx.x] * rows[r + 1][threadIdx.x]);
}

double buildsATable(const double *x) {
  std::vector<double *> rows = {upload(x), upload(x), upload(x)};
  double **table;
  cudaMalloc(&table, 3 * sizeof(double *));
  for (int step = 0; step < 3; ++step) {
    cudaMemcpy(table, rows.data(), 3 * sizeof(double *), cudaMemcpyHostToDevice);
    mix<<<1, N>>>(table, 3);
    std::swap(rows[step % 2], rows[2]);
  }
  cudaFree(table);
  return sumAndFree(rows[0]) + 2 * sumAndFree(rows[1]) + 3 * sumAndFree(rows[2]);
}

struct Mesh {
  const int *next;
  double gain;
  double *from, *to;
};

__global__ void advance(const Mesh *mesh) {
  const int i = threadIdx.x;
  mesh->to[i] = mesh->gain * mesh->from[i] * mesh->from[mesh->next[i]];
}

__global__ void rotate(int *next, int by) { next[threadIdx.x] = (threadIdx.x + by) % N; }

double fillsAManagedStruct(const double *x) {
  Mesh *mesh;
  int *next;
  cudaMallocManaged(&mesh, sizeof(Mesh));
  cudaMalloc(&next, N * sizeof(int));
  double *a = upload(x), *b = upload(x);
  for (int step = 1; step < 3; ++step) {
    *mesh = {next, x[step], a, b};
    rotate<<<1, N>>>(next, step);
    advance<<<1, N>>>(mesh);
    cudaDeviceSynchronize();
    std::swap(a, b);
  }
  cudaFree(mesh), cudaFree(next), cudaFree(b);
  return sumAndFree(a);
}

// These are all set before the call.
Mesh onHost, *onDevice;
__constant__ Mesh constant;

double total(const double *buffer) {
  double *copy;
  cudaMalloc(&copy, BYTES);
  cudaMemcpy(copy, buffer, BYTES, cudaMemcpyDeviceToDevice);
  return sumAndFree(copy);
}

double findsItsBuffers(const double *x) {
  cudaMemcpy(onHost.from, x, BYTES, cudaMemcpyHostToDevice);
  advance<<<1, N>>>(onDevice);
  cudaMemset(onHost.from, 0, BYTES);
  return total(onHost.to);
}

__global__ void advanceConstant() {
  constant.to[threadIdx.x] = constant.gain * sin(constant.from[constant.next[threadIdx.x]]);
}

double findsThemInAVariable(const double *x) {
  cudaMemcpy(onHost.from, x, BYTES, cudaMemcpyHostToDevice);
  advanceConstant<<<1, N>>>();
  return total(onHost.to);
}

// These two put the square of one number into the next.
__global__ void squareNext(double **cells) { *cells[1] = *cells[0] * *cells[0]; }
void requestsATable(double **cells) { squareNext<<<1, 1>>>(cells); }

__device__ double *pair[2];
__global__ void squarePair() { *pair[1] = *pair[0] * *pair[0]; }
void copiesItsArgument(double *x) {
  double *const cells[] = {x, x + 1};
  cudaMemcpyToSymbol(pair, cells, sizeof(cells));
  squarePair<<<1, 1>>>();
}

template <class Call>
void expectSquare(Call call) {
  const double values[] = {3, 0}, seeds[] = {1, 10};
  const check::DeviceArray<double> x(values, 2), d_x(seeds, 2);
  call(x.data, d_x.data);
  std::puts(d_x.read() == check::Values{1 + 10 * 2 * 3, 0} && x.read()[1] == 9 ? "PASS" : "FAIL");
}

int main() {
  const std::vector<double> ones(N, 1);
  int *next;
  cudaMalloc(&next, N * sizeof(int));
  rotate<<<1, N>>>(next, 5);
  onHost = {next, 1.5, upload(ones.data()), upload(ones.data())};
  cudaMalloc(&onDevice, sizeof(Mesh));
  cudaMemcpy(onDevice, &onHost, sizeof(Mesh), cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(constant, &onHost, sizeof(Mesh));

  // CHECK-COUNT-6: PASS
  CHECK_HOST(buildsATable, N);
  CHECK_HOST(fillsAManagedStruct, N);
  CHECK_HOST(findsItsBuffers, N);
  CHECK_HOST(findsThemInAVariable, N);
  expectSquare([](double *x, double *d_x) { clad::gradient(copiesItsArgument).execute(x, d_x); });

  double **tables;
  cudaMallocManaged(&tables, 4 * sizeof(double *));
  expectSquare([&](double *x, double *d_x) {
    tables[0] = x, tables[1] = x + 1, tables[2] = d_x, tables[3] = d_x + 1;
    clad::gradient(requestsATable).execute(tables, tables + 2);
  });
  // CHECK: 'squareNext': the adjoint of a table of pointers must hold the adjoint of each
  try {
    tables[0] = onHost.from, tables[1] = onHost.to, tables[2] = tables[3] = nullptr;
    clad::gradient(requestsATable).execute(tables, tables + 2);
  } catch (const clad::Error &error) {
    std::puts(error.what());
  }
  cudaFree(tables), cudaFree(onDevice), cudaFree(onHost.from), cudaFree(onHost.to), cudaFree(next);
}
