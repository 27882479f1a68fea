//===- Nesting.cpp - The limit on nested control --------------------------===//

#include "IR/Errors.h"
#include "Normalize/Passes.h"

using namespace cuclad;

/// A value may pass through every level, so the cost grows with their square.
static void refuseBelow(Context &Ctx, Region &R, unsigned Depth) {
  constexpr unsigned MaxNesting = 1000;
  if (Depth > MaxNesting) {
    Builder(Ctx, *R.Owner)
        .unsupported(ErrorId::CodeSize,
                     "branches and loops nested more than " +
                         std::to_string(MaxNesting) + " deep",
                     "use a 'switch' or a table in place of a long 'else if'")
        .HidesOtherErrors = true;
    return;
  }
  for (Op &O : R.Ops)
    for (Region *Inner : O.Regions)
      refuseBelow(Ctx, *Inner, Depth + 1);
}

void cuclad::refuseDeepNesting(Function &F) { refuseBelow(*F.Ctx, *F.Body, 0); }
