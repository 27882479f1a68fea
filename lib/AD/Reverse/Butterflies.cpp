//===- Butterflies.cpp - Lanes that must break a tie alike ----------------===//
//
//   other = __shfl_xor_sync(mask, m, step);
//   if (other > m) { m = other; index = ...; }
//
// With an index beside it a maximum takes one side. Here each lane would take
// its own, and the lanes would end with one number but different derivatives.
// So at a tie the upper lane of a pair takes the number that the lower takes.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Butterflies.h"

#include "IR/Builder.h"

using namespace cuclad;

/// What \p Choice, a result of a Select or an If, is in the arm \p Arm.
static Value *armOf(Value *Choice, unsigned Arm) {
  Op &O = *Choice->Def;
  return O.is(Opcode::Select) ? O.operand(1 + Arm)
                              : O.Regions[Arm]->yield().operand(Choice->Index);
}

/// An index as a real, or a count of hits.
static bool hasNoSlope(Value *V) {
  return (V->from(Opcode::Cast) && !V->Def->operand(0)->Ty->isReal()) ||
         ((V->from(Opcode::Select) || V->from(Opcode::If)) &&
          armOf(V, 0)->isConstant() && armOf(V, 1)->isConstant());
}

/// Whether \p Test chooses an index beside \p Maximum, and that index leads to
/// no other real, which would have to stay on the maximum's side.
static bool choosesOnlyAnIndex(Value *Test, Value *Maximum) {
  llvm::SetVector<Value *> Reached;
  Reached.insert(Test);
  for (size_t I = 0; I < Reached.size(); ++I) {
    Value *V = Reached[I];
    if (V->Ty->isReal() && !hasNoSlope(V))
      return false;
    for (Op *User : V->Ty->isReal() ? ArrayRef<Op *>() : V->Users) {
      if (V == Test && User->is(Opcode::If) &&
          anyOp(*User, [](Op &O) { return O.Effects >= Effect::Writes; }))
        return false;
      forEachTransfer(*User, [&](Value *From, Value *To) {
        if (From == V)
          Reached.insert(To);
      });
      for (Value *Result : User->Results)
        if (Result != Maximum && !User->repeats())
          Reached.insert(Result);
    }
  }
  return Reached.size() > 1;
}

static Value *threadNumber(Builder &B) {
  auto Read = [&](int Coordinate) {
    Op &O = B.create(Opcode::Builtin, {}, B.Ctx->Unsigned);
    O.Coordinate = Coordinate;
    return O.result();
  };
  Value *Number = Read(ThreadIdx + 2);
  for (int Axis : {1, 0})
    Number = B.binary(Opcode::Add,
                      B.binary(Opcode::Mul, Number, Read(BlockDim + Axis)),
                      Read(ThreadIdx + Axis));
  return Number;
}

static void agree(Context &Ctx, Op &Exchange, Value *Test, Value *Maximum) {
  Builder B = Builder(Ctx, Exchange).after(*Maximum->Def);
  Value *Thread = threadNumber(B);
  Value *Partner =
      B.binary(Opcode::Xor, Thread, B.cast(Exchange.operand(2), Ctx.Unsigned));
  Value *Mirrors =
      B.binary(Opcode::And, B.binary(Opcode::Lt, Partner, Thread),
               B.binary(Opcode::Eq, Exchange.result(), Exchange.operand(1)));
  Maximum->replaceWith(B.select(B.binary(Opcode::Ne, Test, Mirrors),
                                armOf(Maximum, 0), armOf(Maximum, 1)));
}

void cuclad::breakTiesAlike(Function &F) {
  for (Op *Exchange : collect(*F.Body, Opcode::Shuffle)) {
    std::array Pair{Exchange->result(), Exchange->operand(1)};
    if (Exchange->FunctionName != "__shfl_xor_sync" || !Pair[0]->Ty->isReal() ||
        Pair[0]->Ty->isNarrow())
      continue;
    auto IsPair = [&](ArrayRef<Value *> Two) {
      return std::is_permutation(Pair.begin(), Pair.end(), Two.begin());
    };
    for (Op *Test : llvm::to_vector(Pair[0]->Users)) {
      if (!Test->is(Opcode::Lt, Opcode::Le, Opcode::Gt, Opcode::Ge) ||
          !IsPair(Test->operands()))
        continue;
      for (Op *Choice : llvm::to_vector(Test->result()->Users))
        for (Value *V : Choice->Results)
          if (Choice->is(Opcode::Select, Opcode::If) &&
              IsPair({armOf(V, 0), armOf(V, 1)}) &&
              choosesOnlyAnIndex(Test->result(), V))
            agree(*F.Ctx, *Exchange, Test->result(), V);
    }
  }
}
