//===- Sparse.cpp - Adjoints that are zero unless a branch is taken -------===//
//
//   g = c ? G : 0;  p[j] += g * x   =>   if (c) p[j] += G * x
//
// What computes a branch's test comes before the branch, so its adjoint comes
// after. Zero times anything is zero there, so it can move inside.
//
//===----------------------------------------------------------------------===//

#include "Optimize/Accumulation.h"

#include "llvm/ADT/DenseSet.h"

using namespace cuclad;

namespace {

class Sinker {
public:
  /// \p Taken is the region of \p If that gives more than zeros.
  Sinker(Accumulator &A, Op &If, Region &Taken) : A(A), If(If), Taken(Taken) {}
  bool run();

private:
  bool vanishes(Op &O) const;
  bool bringForward(Value *V);
  void sink(Op &O);

  Accumulator &A;
  Op &If;
  Region &Taken;
  /// Results of the branch that are zero unless it is taken.
  llvm::DenseSet<Value *> Zeros;
  /// What has been passed, and stays after the branch.
  llvm::SetVector<Op *> Passed;
};

} // namespace

bool Sinker::vanishes(Op &O) const {
  auto IsZero = [&](Value *V) { return Zeros.contains(V); };
  if (O.is(Opcode::Accumulate))
    return IsZero(O.operand(1)) && llvm::none_of(Passed, [&](Op *Other) {
             return anyOp(*Other, [&](Op &Each) {
               return !onlyAdds(Each) && A.mayTouch(Each, O.operand(0));
             });
           });
  if (!O.IsAdjoint)
    return false;
  if (O.is(Opcode::Mul))
    return llvm::any_of(O.operands(), IsZero);
  if (O.is(Opcode::Select))
    return llvm::any_of(O.operands(), IsZero) &&
           llvm::all_of(O.operands().drop_front(),
                        [&](Value *V) { return IsZero(V) || V->equals(0); });
  if (O.is(Opcode::Div))
    return IsZero(O.operand(0));
  return O.is(Opcode::Add, Opcode::Sub, Opcode::Neg, Opcode::Cast) &&
         O.result()->Ty->isReal() && llvm::all_of(O.operands(), IsZero);
}

/// Makes \p V known in the branch, if arithmetic can.
bool Sinker::bringForward(Value *V) {
  Op *O = V->Def;
  if (!Passed.contains(O))
    return true;
  if (!isSpeculatable(*O) || !llvm::all_of(O->operands(), [&](Value *Each) {
        return Each->Def != &If && bringForward(Each);
      }))
    return false;
  Passed.remove(O);
  O->moveBefore(If);
  return true;
}

void Sinker::sink(Op &O) {
  O.moveBefore(Taken.yield());
  for (auto [I, V] : llvm::enumerate(O.operands()))
    if (V->Def == &If)
      O.setOperand(I, Taken.yield().operand(V->Index));
  for (Value *V : O.Results) {
    Value *Zero = A.F.Ctx->constant(V->Ty, 0),
          *Merged = Builder(*A.F.Ctx, If).merge(If, Zero, Zero);
    V->replaceWith(Merged);
    Taken.yield().setOperand(Merged->Index, V);
    Zeros.insert(Merged);
  }
}

bool Sinker::run() {
  Region &Other = *If.Regions[&Taken == If.Regions[0]];
  for (Value *V : If.Results)
    if (V->Ty->isReal() && Other.yield().operand(V->Index)->equals(0))
      Zeros.insert(V);
  bool Changed = false;
  for (Op &O : llvm::make_early_inc_range(llvm::make_range(
           std::next(If.getIterator()), std::prev(If.Parent->Ops.end())))) {
    if (Zeros.empty() || Passed.size() > MaxDistance)
      break;
    if (vanishes(O) &&
        llvm::all_of(O.operands(), [&](Value *V) { return bringForward(V); })) {
      sink(O);
      Changed = true;
    } else {
      Passed.insert(&O);
    }
  }
  return Changed;
}

void cuclad::sinkIntoBranches(Accumulator &A, Remarker Report) {
  bool Changed = false;
  for (Op *If : collect(*A.F.Body, Opcode::If)) {
    Op *Loop = If->parentOp();
    while (Loop && !Loop->repeats())
      Loop = Loop->parentOp();
    for (unsigned I : {0, 1})
      if (Loop && If->Regions[!I]->isEmpty() && !If->Regions[I]->isEmpty() &&
          Sinker(A, *If, *If->Regions[I]).run()) {
        Report(*If, "adjoints that only this branch feeds are computed in it");
        Changed = true;
      }
  }
  if (Changed)
    normalize(A.F);
}
