//===- LowerSums.cpp - The sums that no strategy took ---------------------===//

#include "Analysis/Induction.h"
#include "IR/Runtime.h"
#include "Optimize/Accumulation.h"

using namespace cuclad;

static bool isSole(Op &O) {
  return accumulates(O, Sharing::Nobody) && O.IsSoleAccess;
}

/// A loop that loads, adds and stores waits for memory on every trip, where an
/// atomic would wait for nothing.
static bool wouldStall(const Accumulator &A, Op &Sum) {
  Value *Base = baseOf(Sum.operand(0));
  Op *Loop = Sum.parentOp();
  while (Loop && !Loop->repeats())
    Loop = Loop->parentOp();
  if (!A.IsKernel || !accumulates(Sum, Sharing::Nobody) || isSole(Sum) ||
      Base->Def || !Sum.operand(1)->Ty->isReal() || !Loop ||
      !Loop->is(Opcode::Loop) || maxTripCountOf(*A.F.Ctx, *Loop))
    return false;
  return anyOp(*A.F.Body, [&](Op &O) {
    return O.is(Opcode::Accumulate) && baseOf(O.operand(0)) == Base &&
           !O.isInside(*Loop);
  });
}

static void lowerSum(Accumulator &A, Op &Sum, bool LoadsEarly) {
  Builder B(*A.F.Ctx, Sum);
  Value *Address = Sum.operand(0), *Term = Sum.operand(1);
  if (Sum.SharedWith != Sharing::Nobody)
    B.runtime(Sum.SharedWith == Sharing::Unknown ? RuntimeCall::GenericAdd
                                                 : RuntimeCall::AtomicAdd,
              {Address, Term});
  else if (Address->Ty->Element == Term->Ty && !LoadsEarly)
    B.create(Opcode::Update, {Address, Term});
  else
    B.store(Address,
            B.binary(Opcode::Add,
                     B.cast(LoadsEarly ? A.loadEarly(Sum) : B.load(Address),
                            Term->Ty),
                     Term));
  Sum.erase();
}

void cuclad::settleSums(Accumulator &A) {
  for (Op *Sum : collect(*A.F.Body, Opcode::Accumulate))
    if (wouldStall(A, *Sum)) {
      Sum->SharedWith = Sharing::Anyone;
      A.Report(*Sum, false,
               "an atomic, which spares its loop the wait for a load");
    } else if (bool IsPlain = Sum->SharedWith == Sharing::Nobody;
               !baseOf(Sum->operand(0))->from(Opcode::Var))
      A.Report(*Sum, !IsPlain,
               IsPlain ? "a plain add, as no other thread touches its address"
                       : "an atomic, as other threads may touch its address");
}

void cuclad::lowerSums(Accumulator &A) {
  // One `+=` can wait for its load; several would wait one after another.
  DenseMap<Region *, unsigned> SoleSums;
  for (Op *Sum : collect(*A.F.Body, isSole))
    ++SoleSums[Sum->Parent];
  for (Op *Sum : collect(*A.F.Body, Opcode::Accumulate))
    lowerSum(A, *Sum, isSole(*Sum) && SoleSums[Sum->Parent] > 1);
}
