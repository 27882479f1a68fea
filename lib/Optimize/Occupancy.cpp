//===- Occupancy.cpp - How many registers a kernel's gradient may take ----===//
//
// Left alone, ptxas spends registers on overlapping the instructions of one
// thread. Loops that wait for loads and shuffles do better with more threads.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Pressure.h"
#include "IR/Runtime.h"
#include "Optimize/Passes.h"

using namespace cuclad;

static bool sumsAcrossLanes(const Op &O) {
  return O.is(RuntimeCall::LanesAddAgreeing, RuntimeCall::LanesAddDiffering,
              RuntimeCall::AddInGroups);
}

static bool waits(Op &Loop) {
  return anyOp(Loop, [&](Op &O) {
    return sumsAcrossLanes(O) ||
           (Loop.IsBatch && O.is(Opcode::Load) && !baseOf(O.operand(0))->Def);
  });
}

unsigned cuclad::residentThreadsFor(Function &Kernel) {
  if (llvm::none_of(collect(*Kernel.Body, Opcode::Loop),
                    [](Op *Loop) { return waits(*Loop); }))
    return 0;
  // Terms that change lanes are held twice.
  uint64_t InFlight = 0;
  for (Op *Sum : collect(*Kernel.Body, sumsAcrossLanes)) {
    uint64_t Own = 0;
    for (Value *V : Sum->operands())
      Own += V->Ty->isReal() ? V->Ty->Size / 4 : 0;
    InFlight = std::max(InFlight, Own);
  }
  uint64_t Words = guessRealsInLoops(Kernel) + InFlight;
  // These leave 64, 128 and 168 registers. In between the first two, ptxas
  // chooses well.
  return Words <= 50    ? 1024
         : Words <= 80  ? 0
         : Words <= 120 ? 512
         : Words <= 160 ? 384
                        : 0;
}
