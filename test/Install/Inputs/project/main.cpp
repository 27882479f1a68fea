#include <cmath>
#include <cstdio>

double slopeOfWave(double x);

int main() {
  const double error = slopeOfWave(2) - (std::sin(2.0) + 2 * std::cos(2.0));
  std::printf("wave: %s\n", std::fabs(error) < 1e-12 ? "right" : "wrong");
}
