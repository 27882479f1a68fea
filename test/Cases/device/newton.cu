// Newton iteration on Kepler's equation, with a data-dependent exit.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__device__ double eccentricAnomaly(double meanAnomaly, double eccentricity) {
  double anomaly = meanAnomaly;
  for (int iteration = 0; iteration < 50; ++iteration) {
    double step = (anomaly - eccentricity * sin(anomaly) - meanAnomaly) /
                  (1.0 - eccentricity * cos(anomaly));
    anomaly -= step;
    if (fabs(step) < 1e-13)
      break;
  }
  return anomaly;
}

__global__ void orbitRadius(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  double eccentricity = 0.5 * in[n + i];
  out[i] = 1.0 - eccentricity * cos(eccentricAnomaly(in[i], eccentricity));
}

int main() {
  const int n = 100;
  return CHECK_KERNEL(orbitRadius, 2, 64, 0, n, 2 * n, n);
}
