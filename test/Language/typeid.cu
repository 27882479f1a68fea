// `typeid` of a type that is known at compile time.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-3: PASS

#include "check.h"

#include <cstring>
#include <typeindex>
#include <typeinfo>

template <class T>
__global__ void power(T *v, int n) {
  T base = v[threadIdx.x];
  for (int i = 1; i < n; ++i)
    v[threadIdx.x] *= base;
}

template <class T>
double launch(const double *x) {
  double *v = nullptr, result[2];
  cudaMalloc(&v, sizeof result);
  cudaMemcpy(v, x, sizeof result, cudaMemcpyHostToDevice);
  power<<<1, 2>>>(v, typeid(T) == typeid(float) ? 2 : 3);
  cudaMemcpy(result, v, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(v);
  return result[0] * result[1];
}

double byPrecision(const double *x) {
  return launch<const float>(x) + 3 * launch<double>(x);
}

// The operand is not evaluated.
double ofExpressions(const double *x) {
  struct Local {
    double value;
  };
  Local local{x[0]};
  double y = x[1], pair[2] = {y, y};
  auto square = [](double v) { return v * v; };
  const std::type_info &kind = typeid(y *= y); // NOLINT(clang-diagnostic-unevaluated-expression)
  if (kind == typeid(const double &) && typeid(local) == typeid(Local) &&
      typeid(pair) != typeid(double *) && typeid(x) != typeid(double *) &&
      std::type_index(typeid(square)) != typeid(local))
    return square(y) * local.value * pair[0];
  return y;
}

double byName(const double *x) {
  double sum = 0;
  for (int i = 0; i < 2; ++i) {
    const char *name = (i ? typeid(x) : typeid(long)).name();
    printf("summing %s\n", name);
    sum += double(strlen(name)) * sin(x[i] + sum);
  }
  return sum;
}

int main() {
  return CHECK_HOST(byPrecision, 2) | CHECK_HOST(ofExpressions, 2) |
         CHECK_HOST(byName, 2);
}
