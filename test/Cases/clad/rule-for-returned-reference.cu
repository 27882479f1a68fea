// A function that returns a reference has a _reverse_forw, which says where the result's adjoint is.

// RUN: %build -O0 %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

double &corner(double *grid, int side) { return grid[side * side - 1]; }

#ifndef PRIMAL_ONLY
namespace clad::custom_derivatives {
ValueAndAdjoint<double &, double &> corner_reverse_forw(double *grid, int side, double *d_grid, int) {
  return {corner(grid, side), corner(d_grid, side)};
}
void corner_pullback(double *, int, double *, int *) {}
} // namespace clad::custom_derivatives
#endif

double f(const double *x) {
  double grid[4] = {x[0], x[1], x[2], x[3]};
  corner(grid, 2) *= grid[0];
  return grid[3] * grid[1] + grid[2];
}

int main() { return CHECK_HOST(f, 4); }
