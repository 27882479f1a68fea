//===- Pressure.cpp - How many registers a function needs -----------------===//

#include "Analysis/Pressure.h"

using namespace cuclad;

static unsigned lastUseOf(Value *V) {
  unsigned Last = 0;
  for (Op *User : V->Users) {
    Last = std::max(Last, User->First);
    for (Op *O = User->parentOp(); O; O = O->parentOp())
      if (O->repeats() && !isDefinedInside(V, *O))
        Last = std::max(Last, O->Last);
  }
  return Last;
}

uint64_t cuclad::guessRealsInLoops(Function &F) {
  F.number();
  std::vector<int64_t> Changes(F.Body->yield().First + 1);
  walk(*F.Body, [&](Op &O) {
    for (Value *V : llvm::concat<Value *const>(O.Results, O.Args))
      if (V->Ty->isReal() && !V->Users.empty()) {
        auto Words = int64_t((V->Ty->Size + 3) / 4);
        Changes[V->producer() ? O.Last : O.First] += Words;
        Changes[lastUseOf(V)] -= Words;
      }
  });
  for (size_t I = 1; I < Changes.size(); ++I)
    Changes[I] += Changes[I - 1];
  int64_t Most = 0;
  for (Op *Loop : collect(*F.Body, Opcode::Loop))
    Most = std::max(Most, *std::max_element(Changes.begin() + Loop->First,
                                            Changes.begin() + Loop->Last));
  return Most;
}
