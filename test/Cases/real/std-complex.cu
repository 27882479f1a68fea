// The impedance of a circuit, with std::complex on the host.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <complex>

double magnitude(const double *x) {
  std::complex<double> coil(x[0], 2 * x[1]), capacitor(0, -1 / (2 * x[2]));
  return std::norm(coil * capacitor / (coil + capacitor));
}

int main() { return CHECK_HOST(magnitude, 3); }
