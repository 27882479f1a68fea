// A model keeps a pointer to the settings object that the loss fills in.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct Settings {
  double stiffness;
};
struct Spring {
  const Settings *settings;
};
Settings *settings;
Spring spring;

double loss(const double *x) {
  settings->stiffness = x[0];
  return 0.5 * spring.settings->stiffness * x[1] * x[1];
}

int main() {
  spring.settings = settings = new Settings;
  int status = CHECK_HOST(loss, 2);
  delete settings;
  return status;
}
