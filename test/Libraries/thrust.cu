// Each of Thrust's algorithms against finite differences.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-7: PASS

#include "check.h"

#include "clad/Differentiator/ThrustBuiltins.h"
#include "clad/Differentiator/ThrustDerivatives.h"

#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/fill.h>
#include <thrust/for_each.h>
#include <thrust/gather.h>
#include <thrust/host_vector.h>
#include <thrust/inner_product.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/scatter.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>

// Three levels of a reduction, and a ragged end.
constexpr int N = 301;

using Vector = thrust::device_vector<double>;

// A result in which every element counts differently.
double digest(const Vector &v) {
  std::vector<double> host(v.size());
  thrust::copy(v.begin(), v.end(), host.begin());
  double sum = 0;
  for (size_t i = 0; i < host.size(); ++i)
    sum += std::sin(host[i] + 0.1 * double(i));
  return sum;
}

double containers(const double *x) {
  const thrust::host_vector<double> host(x, x + N);
  Vector a = host, b(N / 2, x[0]);
  b.resize(N, x[1]);
  Vector c = a;
  thrust::fill(c.begin() + 5, c.begin() + 50, x[2] * x[3]);
  thrust::copy(a.begin(), a.begin() + 20, b.begin() + 3);
  c[7] = b[4] * a[9];
  c[8] = a[10];
  b.push_back(c.front());
  a.swap(c);
  return digest(a) * digest(b) + c[11];
}

struct Blend {
  double weight;
  template <class Tuple>
  __device__ void operator()(Tuple t) const {
    thrust::get<2>(t) = weight * thrust::get<0>(t) * thrust::get<1>(t) + thrust::get<2>(t);
  }
};

double maps(const double *x) {
  Vector a(x, x + N), b(N);
  const double rate = x[0], *raw = thrust::raw_pointer_cast(a.data());
  thrust::transform(thrust::counting_iterator<int>(0), thrust::counting_iterator<int>(N), b.begin(),
                    [=] __host__ __device__(int i) { return raw[(i + 1) % N] * exp(-rate * i / N); });
  const auto zipped = thrust::make_zip_iterator(thrust::make_tuple(a.begin(), b.begin(), a.begin()));
  thrust::for_each(zipped, zipped + N, Blend{x[1]});
  thrust::transform(a.begin(), a.end(), b.begin(), b.begin(), thrust::divides<double>());
  return digest(b);
}

struct Product {
  __host__ __device__ double operator()(const thrust::tuple<double, double> &t) const {
    return thrust::get<0>(t) * sin(thrust::get<1>(t));
  }
};

double reductions(const double *x) {
  const Vector a(x, x + N), b(x + N, x + 2 * N);
  const auto zipped = thrust::make_zip_iterator(thrust::make_tuple(a.begin(), b.begin()));
  return thrust::reduce(a.begin(), a.end(), x[0]) / N * thrust::reduce(b.begin(), b.end(), 0.0, thrust::maximum<double>()) +
         thrust::inner_product(a.begin(), a.end(), b.begin(), x[1]) / N +
         thrust::transform_reduce(zipped, zipped + N, Product(), 0.0, thrust::plus<double>()) / N +
         thrust::reduce(a.begin(), a.begin(), x[2]) +
         // The terms are summed as reals, and only their total is cut to an integer.
         x[3] * thrust::transform_reduce(zipped, zipped + N, Product(), 0, thrust::plus<double>()) / N;
}

// Maps t -> scale t + shift, whose composition does not commute.
struct Affine {
  double scale, shift;
};

struct Compose {
  __host__ __device__ Affine operator()(Affine first, Affine second) const {
    return {first.scale * second.scale, second.scale * first.shift + second.shift};
  }
};

double scans(const double *x) {
  Vector a(x, x + N), b(N);
  thrust::exclusive_scan(a.begin(), a.end(), b.begin(), x[0]);
  thrust::inclusive_scan(a.begin(), a.end(), a.begin());
  std::vector<Affine> steps(N);
  for (int i = 0; i < N; ++i)
    steps[i] = {x[i] / (1 + x[i]), x[N - 1 - i]};
  thrust::device_vector<Affine> maps(steps.begin(), steps.end());
  thrust::inclusive_scan(maps.begin(), maps.end(), maps.begin(), Compose());
  const Affine last = maps.back();
  return (digest(a) + digest(b)) / N + last.shift;
}

// The map repeats elements, and is made by an algorithm that has no rule.
double gathers(const double *x) {
  std::vector<int> indices(N);
  for (int i = 0; i < N; ++i)
    indices[i] = i * i % N;
  thrust::device_vector<int> map(indices.begin(), indices.end());
  thrust::sort(map.begin(), map.end());
  Vector a(x, x + N), b(N);
  thrust::gather(map.begin(), map.end(), a.begin(), b.begin());
  return digest(b);
}

struct Scale {
  double factor;
  __host__ __device__ double operator()(double v) const { return factor * v * v; }
};

double views(const double *x) {
  Vector a(x, x + N), b(N), ramp(N);
  thrust::device_vector<int> backwards(N);
  thrust::sequence(backwards.begin(), backwards.end(), N - 1, -1);
  thrust::sequence(ramp.begin(), ramp.end(), x[0], x[1] / N);
  const auto scaled = thrust::make_transform_iterator(a.begin(), Scale{x[2]});
  thrust::scatter(scaled, scaled + N, backwards.begin(), b.begin());
  return digest(b) + thrust::inner_product(ramp.begin(), ramp.end(), thrust::make_permutation_iterator(a.begin(), backwards.begin()), 0.0) / N;
}

double onStream(const double *x) {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  double *raw;
  cudaMalloc(&raw, N * sizeof(double));
  cudaMemcpyAsync(raw, x, N * sizeof(double), cudaMemcpyHostToDevice, stream);
  const thrust::device_ptr<double> p(raw);
  for (int step = 0; step < 3; ++step)
    thrust::transform(thrust::cuda::par_nosync.on(stream), raw, raw + N, raw, [] __device__(double v) -> double { return sin(v) + v; });
  const double sum = thrust::reduce(thrust::cuda::par.on(stream), p, p + N);
  cudaFree(raw);
  cudaStreamDestroy(stream);
  return sum;
}

int main() {
  return CHECK_HOST(containers, N) + CHECK_HOST(maps, N) + CHECK_HOST(reductions, 2 * N) + CHECK_HOST(scans, N) +
         CHECK_HOST(gathers, N) + CHECK_HOST(views, N) + CHECK_HOST(onStream, N);
}
