#include "clad/Differentiator/CheckGradient.h"

class Spring {
public:
  explicit Spring(double k) : stiffness(k) {}
  double operator()(double x) const { return energy(x) * x; }

private:
  double energy(double x) const { return stiffness * x * x; }
  double stiffness;
};

CLAD_DIFFERENTIABLE double cube(double x) { return x * x * x; }

int main() {
  Spring spring(2);
  double d_x = 0;
  clad::gradient(spring, "x").execute(3, &d_x);
  auto wave = [](double x) { return std::sin(cube(x)); };
  auto gradient = clad::gradient(wave);
  std::puts(d_x == 54 && clad::check_gradient(wave, gradient, 0.5) ? "PASS" : "FAIL");
}
