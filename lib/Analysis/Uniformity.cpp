//===- Uniformity.cpp - Which threads agree on a value --------------------===//

#include "Analysis/Uniformity.h"

#include "Support/Compatibility.h"

using namespace cuclad;

Uniformity::Level Uniformity::of(const Value *V) const {
  return V->Def ? lookupOr(Levels, V, Thread) : Grid;
}

bool Uniformity::keepsTogether(Op &O) const {
  return !O.is(Opcode::Recursion) &&
         of(O.is(Opcode::If) ? O.operand(0)
                             : O.Regions[0]->yield().operand(0)) != Thread;
}

void Uniformity::raise(Value *V, Level To) {
  if (To > Levels[V]) {
    Levels[V] = To;
    Changed = true;
  }
}

/// Whether nothing changes the memory at \p Address while the kernel runs.
static bool isReadOnly(Value *Address) {
  Value *Base = baseOf(Address);
  if (Op *Global = Base->from(Opcode::Global))
    return Global->Sym->IsConst || Global->Sym->Where == Space::Constant;
  return Base->TheKind == Value::Param && Base->Ty->PointsToConst &&
         !Base->Ty->PointsToVolatile;
}

void Uniformity::visit(Op &O) {
  if (O.is(Opcode::Loop)) {
    for (auto [I, Arg] : llvm::enumerate(O.Args)) {
      raise(Arg, std::max(of(O.operand(I)), of(O.body().yield().operand(I))));
      raise(O.Results[I], of(Arg));
      if (!Hopeful)
        raise(O.Results[I], of(O.Regions[0]->yield().operand(0)));
    }
    return;
  }
  Level Own = Grid;
  for (Value *V : O.operands())
    Own = std::max(Own, of(V));
  if (O.is(Opcode::Builtin))
    Own = O.Coordinate < BlockIdx   ? Thread
          : O.Coordinate < BlockDim ? Block
                                    : Grid;
  else if (O.is(Opcode::Global))
    Own = O.Sym->isShared() ? Block : Grid;
  else if (O.is(Opcode::Barrier) || (Hopeful && O.is(Opcode::If)))
    Own = Block;
  else if (Hopeful && O.is(Opcode::Pop))
    Own = of(O.PushedBy->operand(1));
  else if (Hopeful && O.is(Opcode::Load))
    Own = std::max(Own, Block);
  else if (O.is(Opcode::Load)
               ? !isReadOnly(O.operand(0))
               : O.Effects != Effect::Pure ||
                     O.is(Opcode::Var, Opcode::Call, Opcode::Recursion))
    Own = Thread;

  for (Value *V : O.Args)
    raise(V, Thread);
  for (Value *V : O.Results) {
    raise(V, Own);
    if (O.is(Opcode::If))
      for (Region *R : O.Regions)
        raise(V, of(R->yield().operand(V->Index)));
  }
}

Uniformity::Uniformity(Function &F, bool Hopeful) : Hopeful(Hopeful) {
  walk(*F.Body, [&](Op &O) {
    for (Value *V : llvm::concat<Value *const>(O.Results, O.Args))
      Levels[V] = Grid;
  });
  do
    walk(*F.Body, [&](Op &O) { visit(O); });
  while (std::exchange(Changed, false));
}
