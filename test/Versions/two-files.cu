// One request is made in two files, and built for a debugger.
//
// RUN: %build -O0 -g %s %S/Inputs/second.cu -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-6: PASS

#include "Inputs/solver.h"

int checkInSecondFile();

int main() { return checkBoth() + checkShared() + checkInSecondFile(); }
