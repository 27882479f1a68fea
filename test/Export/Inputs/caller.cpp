// Calls the gradient of solver.cu through the generated header.

#ifndef __clang_analyzer__
#include "solver_grad.h"

#include <cmath>
#include <cstdio>

int main() {
  const double h = 1e-6;
  auto at = [](double last, double y) {
    const double x[] = {0.1, 0.2, 0.3, last};
    return heat::solve(x, {3}, y);
  };
  double x[] = {0.1, 0.2, 0.3, 0.4}, d_x[4] = {}, d_y = 0;
  const double value = heat::solve_grad(x, {3}, 0.5, d_x, &d_y);
  const bool right = value == at(0.4, 0.5) && d_x[3] != 0 &&
                     std::fabs(d_x[3] - (at(0.4 + h, 0.5) - at(0.4 - h, 0.5)) / (2 * h)) < 1e-7 &&
                     std::fabs(d_y - (at(0.4, 0.5 + h) - at(0.4, 0.5 - h)) / (2 * h)) < 1e-7;
  std::puts(right ? "PASS" : "FAIL");
  return !right;
}
#endif
