#pragma once

#ifndef CELLS
#define CELLS 2
#endif

namespace heat {

struct Settings {
  int steps;
};

double solve(const double *x, Settings settings, double y);

} // namespace heat
