// An object with reals is kept as a pointer to its empty base class, and a function casts that down again.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct Shape {};
struct Polygon : Shape {
  double x[5], y[5];
};

double perimeter(const Shape &shape) {
  const Polygon &p = static_cast<const Polygon &>(shape);
  double length = 0, twiceArea = 0;
  for (int i = 0; i < 5; ++i) {
    int j = (i + 1) % 5;
    length += std::sqrt((p.x[j] - p.x[i]) * (p.x[j] - p.x[i]) + (p.y[j] - p.y[i]) * (p.y[j] - p.y[i]));
    twiceArea += p.x[i] * p.y[j] - p.x[j] * p.y[i];
  }
  return length + twiceArea * twiceArea;
}

double cost(const double *x) {
  Polygon polygons[2];
  const Shape *scene[2];
  for (int k = 0; k < 2; ++k) {
    for (int i = 0; i < 5; ++i) {
      polygons[k].x[i] = x[10 * k + i];
      polygons[k].y[i] = x[10 * k + 5 + i];
    }
    scene[k] = &polygons[k];
  }
  double total = x[0];
  for (const Shape *shape : scene)
    total += perimeter(*shape);
  return total;
}

int main() { return CHECK_HOST(cost, 20); }
