//===- Arithmetic.cpp - The tangents of single operations -----------------===//

#include "AD/Forward/Tangents.h"
#include "AD/Rules/MathRules.h"

using namespace cuclad;

/// A copy of the condition \p Test that compares constants. A later pass takes
/// a comparison for a maximum only if it decides nothing else, and the choice
/// of a tangent must not count as that.
static Value *detached(Builder &B, Value *Test) {
  Op *O = Test->producer();
  if (!O)
    return Test;
  bool Compares = O->is(Opcode::Lt, Opcode::Le, Opcode::Gt, Opcode::Ge) &&
                  O->operand(0)->Ty->isReal();
  if (!Compares && !O->is(Opcode::And, Opcode::Or, Opcode::Not))
    return Test;
  SmallVector<Value *> Operands;
  for (Value *V : O->operands())
    Operands.push_back(Compares ? B.unary(Opcode::Detach, V) : detached(B, V));
  return B.make(O->Code, Operands, Test->Ty);
}

///   r = c ? a : b   =>   _t_r = tie ? _t_a / 2 + _t_b / 2 : c ? _t_a : _t_b
Value *Tangents::choice(Op &Select) {
  Value *Then = tangentOf(Select.operand(1)),
        *Else = tangentOf(Select.operand(2));
  Value *Taken = B.select(detached(B, Select.operand(0)), Then, Else);
  if (!P.Tied.Shared.contains(&Select))
    return Taken;
  Value *IsTie = Ctx.boolean(true);
  auto Wide = [&](Value *V) { return B.cast(V, tangentType(V)); };
  for (auto [L, R] : P.Tied.Shared.lookup(&Select))
    IsTie =
        B.binary(Opcode::And, IsTie, B.binary(Opcode::Eq, Wide(L), Wide(R)));
  auto Half = [&](Value *V) {
    return B.binary(Opcode::Mul, Ctx.real(V->Ty, 0.5), V);
  };
  return B.select(IsTie, B.binary(Opcode::Add, Half(Then), Half(Else)), Taken);
}

/// A rule multiplies by a partial derivative, which serves either direction.
Value *Tangents::mathCall(Op &Call) {
  const Type *Ty = tangentType(Call.result());
  std::optional<bool> Side;
  if (P.Tied.Sided.contains(&Call))
    Side = P.Tied.Sided.lookup(&Call);
  Value *Sum = Ctx.constant(Ty, 0);
  for (auto [I, V] : llvm::enumerate(Call.operands()))
    if (Value *Term = hasTangent(V)
                          ? mathAdjoint(B, Call, I, B.cast(tangentOf(V), Ty),
                                        Side, [](Value *Own) { return Own; })
                          : nullptr)
      Sum = B.binary(Opcode::Add, Sum, Term);
  for (Op &Made :
       llvm::make_range(std::next(Call.getIterator()), B.Before->getIterator()))
    if (Builder At = B.before(Made); Made.is(Opcode::Select))
      Made.setOperand(0, detached(At, Made.operand(0)));
  return Sum;
}

Value *Tangents::shuffle(Op &O) {
  SmallVector<Value *> Operands(O.operands());
  Operands[1] = tangentOf(Operands[1]);
  Value *Moved = B.cloneShell(O, Operands).result();
  Moved->Ty = Operands[1]->Ty;
  Moved->Name.clear();
  return Moved;
}

Value *Tangents::arithmetic(Op &O) {
  const Type *Ty = tangentType(O.result());
  Value *X = O.operand(0), *Y = O.operands().back();
  auto Times = [&](Value *Tangent, Value *V) {
    return B.binary(Opcode::Mul, Tangent, B.cast(V, Ty));
  };
  switch (O.Code) {
  case Opcode::Add:
  case Opcode::Sub:
    return B.binary(O.Code, tangentOf(X), tangentOf(Y));
  case Opcode::Neg:
    return B.unary(Opcode::Neg, tangentOf(X));
  case Opcode::Cast:
    return B.cast(tangentOf(X), Ty);
  case Opcode::Mul:
    if (X == Y)
      return Times(Times(tangentOf(X), Ctx.constant(Ty, 2)), X);
    return B.binary(Opcode::Add, Times(tangentOf(X), Y),
                    Times(tangentOf(Y), X));
  case Opcode::Div: {
    // r = x / y:  _t_r = (_t_x - _t_y * r) / y
    // An integer's r has lost its fraction.
    Value *Quotient = X->Ty->isInt()
                          ? B.binary(Opcode::Div, B.cast(X, Ty), B.cast(Y, Ty))
                          : O.result();
    Value *Dividend =
        B.binary(Opcode::Sub, tangentOf(X), Times(tangentOf(Y), Quotient));
    // r = 1 / y:  _t_r = -_t_y * r * r
    return X->equals(1) ? Times(Dividend, Quotient)
                        : B.binary(Opcode::Div, Dividend, B.cast(Y, Ty));
  }
  case Opcode::Select:
    return choice(O);
  case Opcode::Math:
    return mathCall(O);
  default:
    llvm_unreachable(
        "the activity analysis knows an operation that has no rule");
  }
}
