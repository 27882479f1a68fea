//===- Divergence.cpp - Warps that recursion leaves apart -----------------===//
//
// ptxas takes a warp for whole again after a recursive call, and so drops the
// synchronisation from later shuffles and barriers. The lanes that recursed
// less deeply can be ahead. A gradient has shuffles and barriers that its
// kernel lacks, so it could go wrong where the kernel does not.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Recursion.h"
#include "IR/Runtime.h"
#include "Optimize/Passes.h"

using namespace cuclad;

void cuclad::expectDivergence(Function &F) {
  for (Op *O : collect(*F.Body, recurses)) {
    // Without a name the call could be printed where its result is used.
    for (Value *V : O->Results)
      if (V->Name.empty() && O->is(Opcode::Call))
        V->Name = "_returned";
    Builder(*F.Ctx, *std::next(O->getIterator()))
        .runtime(RuntimeCall::ExpectDivergence);
  }
}
