//===- Retry.cpp - Long sums of products, tested for NaNs once ------------===//
//
// Testing a sum on each trip (see Products.cpp) keeps its old value beside the
// new one, which doubles the registers of an array of sums. But a NaN stays in
// a sum, so one test after the loop will do. If that fails, the sums alone are
// made again.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Chain.h"
#include "IR/Runtime.h"
#include "Optimize/Accumulation.h"
#include "Optimize/Products.h"

using namespace cuclad;

static constexpr size_t MinSums = 8;

static bool canRunWithoutAdding(const Accumulator &A, Op &Loop) {
  SmallVector<Op *> Adds = collect(Loop.body(), Opcode::Accumulate);
  return !Adds.empty() && !anyOp(Loop, [&](Op &O) {
    if (O.is(Opcode::Load))
      return llvm::any_of(
          Adds, [&](Op *Add) { return A.mayTouch(O, Add->operand(0)); });
    return !O.is(Opcode::Accumulate) &&
           (O.Effects != Effect::Pure || O.is(Opcode::Var) ||
            (O.repeats() && &O != &Loop));
  });
}

static void testAfterLoop(Accumulator &A, Op &Loop) {
  SmallVector<Op *> Products;
  SmallVector<Value *> Sums;
  for (Value *Arg : Loop.Args) {
    std::optional<Chain> Sum =
        Arg->Ty->isReal() ? chainOf(Arg, addsTo) : std::nullopt;
    if (!Sum || !Sum->Copies.empty() || !Sum->Readers.empty())
      continue;
    size_t Before = Products.size();
    for (Value *Step : Sum->Steps)
      for (Value *Term : Step->Def->operands())
        if (Term->producer() && absorbsZero(*Term->Def) &&
            Term->Users.size() == 1)
          Products.push_back(Term->Def);
    if (Products.size() > Before)
      Sums.push_back(Loop.Results[Arg->Index]);
  }
  if (Sums.size() < MinSums || !canRunWithoutAdding(A, Loop))
    return;

  Context &Ctx = *A.F.Ctx;
  Builder B = Builder(Ctx, Loop).after(Loop);
  Op &Test = *B.math(RuntimeCall::AnyNaN, {}, Ctx.Bool)->Def;
  Op &If = B.createIf(Test.result());
  Builder Again = B.atEnd(*If.Regions[0]);
  Op &Careful = Cloner().clone(Loop, Again);
  for (Op *Add : collect(Careful.body(), Opcode::Accumulate))
    Add->erase();
  ValueMap Settled;
  for (Op *Product : Products) {
    Product->IsAdjoint = false;
    // A factor's own test ends here, and does not take the sums in.
    for (auto [I, V] : llvm::enumerate(Product->operands())) {
      if (!V->producer() || V->from(Opcode::Load) || !isDefinedInside(V, Loop))
        continue;
      Value *&Copy = Settled[V];
      if (!Copy)
        Copy = B.after(*V->Def).unary(Opcode::Detach, V);
      Product->setOperand(I, Copy);
    }
  }
  for (Value *Sum : Sums) {
    Value *Right = Careful.Results[Sum->Index];
    Value *Merged = B.merge(If, Right, Right);
    Merged->Name = Sum->Name;
    Sum->replaceWith(Merged);
    If.Regions[1]->yield().setOperand(Merged->Index, Sum);
    Test.addOperand(Sum);
  }
}

void cuclad::testSumsAfterLoops(Accumulator &A) {
  for (Op *Loop : collect(*A.F.Body, Opcode::Loop))
    testAfterLoop(A, *Loop);
}
