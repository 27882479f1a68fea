// A call that carries no derivative names one template argument and leaves the other to deduction. If both
// are spelled out, another overload is tried, and that is an error. Eigen has such overloads.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

template <class Source>
struct Deferred {
  typename Source::Result result;
};
template <class Source>
struct Ready {};
struct Grid : Ready<Grid> {
  int cells;
};

template <class Count, class Source>
Count weigh(const Deferred<Source> &, int) { return 0; }

template <class Count, class Source>
Count weigh(const Ready<Source> &ready, int seed) {
  Count total = seed;
  int cells = static_cast<const Source &>(ready).cells;
  for (int i = 0; i < cells; ++i)
    total = (total * 31 + i * i + (i ^ 5)) % 101;
  for (int i = 0; i < cells; ++i)
    total = (total * 17 + i * 3 + (i | 2)) % 53;
  for (int i = 0; i < cells; ++i)
    total = (total * 13 + i * 7 + (i & 6)) % 11;
  return total + 1;
}

double scaled(const double *x) {
  Grid grid;
  grid.cells = 9;
  return weigh<long>(grid, 4) * x[0] * x[1];
}

int main() { return CHECK_HOST(scaled, 2); }
