// Operators without CUDA.

#include "clad/Differentiator/Operator.h"

#include <stdexcept>

double power(const double *x, const double *weights, short n, double p) {
  if (n < 0)
    throw std::invalid_argument("n is negative");
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += (weights ? weights[i] : 1) * std::pow(x[i], p);
  return sum;
}
CLAD_HOST_OPERATOR(power, power, "x, weights, p", "");
CLAD_SECOND_ORDER_HOST_OPERATOR(power_of_x, power, "x", "");
CLAD_HOST_OPERATOR(everything, power, "", "");
CLAD_HOST_OPERATOR(misspelt, power, "x", "z");
CLAD_HOST_OPERATOR(on_device, power, "x", "x");
CLAD_KERNEL_OPERATOR(no_kernel, power, "x");

double both(double *y, double *unrequested, const double &x) {
  *y = x * x;
  *unrequested = 1;
  return *y * x;
}
CLAD_HOST_OPERATOR(both, both, "y, x", "");
