#include "clad/Differentiator/Differentiator.h"

double cube(double x) { return x * x * x; }

int main() {
  double slope = 0;
  clad::gradient(cube).execute(2, &slope);
  std::printf("cube: %g\n", slope);
}
