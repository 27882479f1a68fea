//===- Walk.cpp - Visiting the operations of a region ---------------------===//

#include "IR/IR.h"

using namespace cuclad;

void cuclad::walk(Region &R, llvm::function_ref<void(Op &)> Visit) {
  for (Op &O : llvm::make_early_inc_range(R.Ops)) {
    Visit(O);
    if (O.Parent)
      for (Region *Inner : O.Regions)
        walk(*Inner, Visit);
  }
}

bool cuclad::anyOp(Op &O, llvm::function_ref<bool(Op &)> Test) {
  return Test(O) ||
         llvm::any_of(O.Regions, [&](Region *R) { return anyOp(*R, Test); });
}

bool cuclad::anyOp(Region &R, llvm::function_ref<bool(Op &)> Test) {
  return llvm::any_of(R.Ops, [&](Op &O) { return anyOp(O, Test); });
}

SmallVector<Op *> cuclad::collect(Region &R,
                                  llvm::function_ref<bool(Op &)> Test) {
  SmallVector<Op *> Found;
  walk(R, [&](Op &O) {
    if (Test(O))
      Found.push_back(&O);
  });
  return Found;
}

SmallVector<Op *> cuclad::collect(Region &R, Opcode Code) {
  return collect(R, [&](Op &O) { return O.is(Code); });
}
