//===- RepairScopes.cpp - Values that outlive their regions ---------------===//

#include "Normalize/Passes.h"

using namespace cuclad;

static void repair(Context &Ctx, Value *V) {
  SmallVector<Op *> Strays;
  for (Op *User : V->Users)
    if (!isVisibleIn(V, User->Parent) && !llvm::is_contained(Strays, User))
      Strays.push_back(User);
  if (Strays.empty())
    return;

  Op *Outermost = V->Def;
  for (Op *User : Strays)
    while (!Outermost->Parent->encloses(User->Parent))
      Outermost = Outermost->parentOp();
  if (V->from(Opcode::Var) || V->from(Opcode::Global) ||
      V->from(Opcode::Builtin))
    return V->Def->moveBefore(*Outermost);

  Builder B(Ctx, *Outermost);
  Value *Slot = B.var(V->Ty, V->Name);
  (V->producer() ? B.after(*V->Def) : B.atStart(V->Def->body())).store(Slot, V);
  for (Op *User : Strays) {
    Value *Copy = B.before(*User).load(Slot);
    for (auto [I, Operand] : llvm::enumerate(User->operands()))
      if (Operand == V)
        User->setOperand(I, Copy);
  }
}

void cuclad::repairScopes(Function &F) {
  for (Op *O : collect(*F.Body, [](Op &) { return true; }))
    for (Value *V : llvm::concat<Value *const>(O->Results, O->Args))
      repair(*F.Ctx, V);
}
