//===- Guards.cpp - Destructors that an exception must run ----------------===//
//
// Destructors are inlined where their objects end, so an exception would skip
// them. A Guard makes the real one run then, on an object that is kept up to
// date for it. Most need none: clad::Run frees memory by itself.
//
//===----------------------------------------------------------------------===//

#include "IR/Runtime.h"
#include "Normalize/Inliner.h"
#include "Normalize/Passes.h"

using namespace cuclad;

/// Whether nothing can throw between \p Guard and its dismissal.
static bool isIdle(Op &Guard) {
  for (Op &O : llvm::make_range(std::next(Guard.getIterator()),
                                Guard.Parent->Ops.end())) {
    if (O.is(RuntimeCall::DismissGuard) && O.operand(0) == Guard.operand(0))
      return true;
    if (anyOp(O, [](Op &Any) {
          return Any.Effects == Effect::Opaque && !Any.is(Opcode::Guard);
        }))
      break;
  }
  return false;
}

bool cuclad::dropNeedlessGuards(Function &F, Inliner &Calls, Side Where) {
  // What a remaining call allocates for an object, clad::Run does not know.
  llvm::DenseSet<Value *> Opaque;
  for (Op *Call : collect(*F.Body, Opcode::Call))
    for (Value *V : Call->operands())
      if (!Call->Target->IsSink && baseOf(V)->from(Opcode::Var) &&
          baseOf(V)->Ty->Element->countScalars())
        Opaque.insert(baseOf(V));
  const SmallVector<Op *> Guards = collect(*F.Body, Opcode::Guard);
  for (Op *Guard : Guards)
    if (Where == Side::Device || isIdle(*Guard) ||
        (!Opaque.contains(baseOf(Guard->operand(1))) &&
         Calls.onlyReleases(*Guard->Target)))
      Guard->erase();
  return llvm::any_of(Guards, [](Op *Guard) { return !Guard->Parent; });
}
