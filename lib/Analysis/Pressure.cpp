//===- Pressure.cpp - How many registers a function needs -----------------===//

#include "Analysis/Pressure.h"

#include "Analysis/Uniformity.h"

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

/// For each operation's number, the words of the reals that are live there, and
/// that \p Counts accepts.
static std::vector<int64_t>
liveWords(Function &F, llvm::function_ref<bool(Value *)> Counts) {
  F.number();
  std::vector<int64_t> Changes(F.Body->yield().First + 1);
  walk(*F.Body, [&](Op &O) {
    for (Value *V : llvm::concat<Value *const>(O.Results, O.Args))
      if (V->Ty->isReal() && !V->Users.empty() && Counts(V)) {
        auto Words = int64_t((V->Ty->Size + 3) / 4);
        Changes[V->producer() ? O.Last : O.First] += Words;
        Changes[lastUseOf(V)] -= Words;
      }
  });
  for (size_t I = 1; I < Changes.size(); ++I)
    Changes[I] += Changes[I - 1];
  return Changes;
}

uint64_t cuclad::guessRealsOutsideLoops(Function &F) {
  Uniformity Uniform(F);
  std::vector<int64_t> Live = liveWords(
      F, [&](Value *V) { return Uniform.of(V) == Uniformity::Thread; });
  for (Op *Loop : collect(*F.Body, Opcode::Loop))
    std::fill(Live.begin() + Loop->First, Live.begin() + Loop->Last, 0);
  return *llvm::max_element(Live);
}

uint64_t cuclad::guessRealsInLoops(Function &F) {
  std::vector<int64_t> Live = liveWords(F, [](Value *) { return true; });
  int64_t Most = 0;
  for (Op *Loop : collect(*F.Body, Opcode::Loop))
    Most = std::max(Most, *std::max_element(Live.begin() + Loop->First,
                                            Live.begin() + Loop->Last));
  return Most;
}
