#include "solver.h"

// No derivative flows through this, so its body may be in another file.
__device__ int neighbour(int i, int n) { return (i + 1) % n; }

int checkInSecondFile() { return checkBoth() + checkShared(); }
