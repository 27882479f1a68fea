// A requested integer keeps its derivative in a std::vector or on the heap, as it does in a local array.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#ifndef PRIMAL_ONLY
#include "clad/Differentiator/Differentiator.h"
#endif
#include <cstdio>
#include <vector>

double inArray(int k) {
  int t[2] = {k * k, 3 * k};
  return t[0] + t[1];
}
double inVector(int k) {
  std::vector<int> t(2);
  t[0] = k * k;
  t[1] = 3 * k;
  return t[0] + t[1];
}
double onHeap(int k) {
  int *t = new int[2];
  t[0] = k * k;
  t[1] = 3 * k;
  double sum = t[0] + t[1];
  delete[] t;
  return sum;
}

int main() {
  bool ok = inArray(4) == 28 && inVector(4) == 28 && onHeap(4) == 28;
#ifndef PRIMAL_ONLY
  int d[3] = {};
  clad::gradient(inArray, "k").execute(4, &d[0]);
  clad::gradient(inVector, "k").execute(4, &d[1]);
  clad::gradient(onHeap, "k").execute(4, &d[2]);
  std::printf("%d %d %d\n", d[0], d[1], d[2]);
  ok = ok && d[0] == 11 && d[1] == 11 && d[2] == 11;
#endif
  std::puts(ok ? "PASS" : "FAIL");
  return !ok;
}
