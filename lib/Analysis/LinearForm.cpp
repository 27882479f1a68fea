//===- LinearForm.cpp - Addresses that differ by a constant ---------------===//

#include "Analysis/LinearForm.h"

#include "Analysis/Induction.h"

using namespace cuclad;

static bool isSmall(Value *V) {
  return V->isConstant() && llvm::isInt<20>(V->Int);
}

void LinearForm::add(Value *V, int64_t Factor, unsigned Depth) {
  V = stripIndexCasts(V);
  Op *O = Depth < 12 && std::abs(Factor) < (1 << 20) ? V->producer() : nullptr;
  if (V->isConstant() && llvm::isInt<32>(V->Int)) {
    Constant += Factor * V->Int;
  } else if (O && O->isAddressStep()) {
    const Type *Element = O->operand(0)->Ty->Element;
    add(O->operand(0), Factor, Depth + 1);
    if (O->is(Opcode::Offset))
      add(O->operand(1), Factor * int64_t(Element->Size), Depth + 1);
    if (O->is(Opcode::Member))
      Constant += int64_t(Element->Fields[O->FieldIndex].Offset);
  } else if (O && O->is(Opcode::Add, Opcode::Sub) &&
             O->operand(0)->Ty->isInt()) {
    add(O->operand(0), Factor, Depth + 1);
    add(O->operand(1), O->is(Opcode::Sub) ? -Factor : Factor, Depth + 1);
  } else if (O && O->is(Opcode::Mul) && llvm::any_of(O->operands(), isSmall)) {
    bool Left = isSmall(O->operand(0));
    add(O->operand(Left), Factor * O->operand(!Left)->Int, Depth + 1);
  } else {
    if (!Terms.count(V))
      Order.push_back(V);
    Terms[V] += Factor;
  }
}
