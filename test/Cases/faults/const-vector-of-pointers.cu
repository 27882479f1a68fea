// A function takes a const vector of views, and writes the numbers that they point to.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct View {
  double *data;
  int size;
};

void normalise(const std::vector<View> &views, double norm) {
  for (const View &view : views) {
    std::vector<double> old(view.data, view.data + view.size);
    for (int i = 0; i < view.size; ++i)
      view.data[i] = old[i] / norm;
  }
}

double loss(const double *x) {
  double a[2] = {1, 2}, b[2] = {3, 4};
  std::vector<View> views(2);
  views[0] = {a, 2};
  views[1] = {b, 2};
  normalise(views, x[0]);
  return a[1] * b[0] + x[1];
}

int main() { return CHECK_HOST(loss, 2); }
