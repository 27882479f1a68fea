// Unions whose members only rename one another, and memory that moves.

// RUN: %build -O2 %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: {{^}}0 wrong

#include "agree.h"

#include <cstdlib>
#include <optional>
#include <vector>

union Vector {
  struct {
    double x, y, z;
  };
  struct {
    double r, g, b;
  };
  struct {
    double u, v;
  } plane;
  double data[3];
};

Vector turned(Vector p) {
  Vector q = {{p.g, p.b * p.x, p.plane.u}};
  q.data[2] *= q.r;
  return q;
}

int count = 5;

double components(double x) {
  std::vector<Vector> path(count);
  path[0] = {{x, x * x, 1.5}};
  for (int i = 1; i < count; ++i) {
    path[i] = turned(path[i - 1]);
    path[i].x = std::sin(path[i].data[i % 3]);
    path[i].g += path[i].r;
  }
  return path.back().y * path.back().plane.u;
}

struct Pair {
  double first, second;
};
struct Box {
  union {
    Pair corners[2];
    double sides[4] = {1, 2, 3, 4};
  };
  union {
    const double *weight, *mass;
  };
};

double nested(double x) {
  Box box;
  box.corners[1].first *= x;
  box.weight = &x;
  const Box copy = box;
  return copy.sides[count - 3] * *copy.mass;
}

std::optional<double> root(double x) { return x > 0 ? std::optional(std::sqrt(x)) : std::nullopt; }
double optionals(double x) {
  std::optional<double> found = root(-x);
  found = found ? found : root(x);
  return found.value() * root(-x).value_or(x);
}

struct Trail {
  Pair *steps = nullptr;
  int size = 0, room = 0;
  void add(Pair step) {
    if (size == room)
      steps = static_cast<Pair *>(std::realloc(steps, (room = 2 * room + 1) * sizeof(Pair)));
    steps[size++] = step;
  }
  ~Trail() { std::free(steps); }
};

double growing(double x) {
  Trail trail;
  trail.add({x, 1});
  for (int i = 0; i < 4 * count; ++i)
    trail.add({std::sin(trail.steps[i].first + x), trail.steps[i / 2].second * x + trail.steps[i].first});
  return trail.steps[trail.size - 1].second;
}

int main() {
  AGREE(components);
  AGREE(nested);
  AGREE(optionals);
  AGREE(growing);
  return report();
}
