#include "solver.h"

int checkInSecondFile() { return checkBoth() + checkShared(); }
