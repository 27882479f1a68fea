//===- Loops.cpp - Normal forms of loops ----------------------------------===//

#include "Analysis/Induction.h"
#include "Normalize/Passes.h"

using namespace cuclad;

/// while (Test) Body   =>   while (going) { going = Test; if (going) Body }
static void moveTestIntoBody(Context &Ctx, Op &Loop) {
  Region &Head = *Loop.Regions[0], &Body = Loop.body();
  Value *Holds = Head.yield().operand(0);
  Op &First = Body.Ops.front();
  splice(Head, First);
  Builder B(Ctx, First);
  Op &If = B.createIf(Holds);
  while (&*std::next(If.getIterator()) != &Body.yield())
    std::next(If.getIterator())->moveBefore(If.Regions[0]->yield());
  for (auto [I, Arg] : llvm::enumerate(Loop.Args)) {
    Value *Next = B.merge(If, Body.yield().operand(I), Arg);
    Next->Name = Arg->Name;
    Body.yield().setOperand(I, Next);
  }
  Value *Going = B.carry(Loop, Ctx.boolean(true), "_going");
  Head.yield().setOperand(0, Going);
  Body.yield().setOperand(Going->Index, Holds);
}

void cuclad::purifyLoopTests(Function &F) {
  for (Op *Loop : collect(*F.Body, Opcode::Loop))
    if (anyOp(*Loop->Regions[0], [](Op &O) {
          return O.Effects != Effect::Pure && O.Effects != Effect::Reads;
        }))
      moveTestIntoBody(*F.Ctx, *Loop);
}

void cuclad::signCounters(Function &F) {
  Context &Ctx = *F.Ctx;
  for (Op *Loop : collect(*F.Body, Opcode::Loop)) {
    Op *Test = Loop->Regions[0]->yield().operand(0)->from(Opcode::Lt);
    if (!Test || Test->operand(0)->Def != Loop ||
        isDefinedInside(Test->operand(1), *Loop))
      continue;
    Value *Old = Test->operand(0);
    std::optional<Induction> Moves = inductionOf(Old);
    // From a small start, no thread would live to reach the sign bit.
    if (!Moves || Moves->Descends || !Moves->Step->equals(1) ||
        !Old->Ty->isInt() || Old->Ty->Signed || Old->Ty->Size < 4 ||
        !Moves->Start->isConstant() || !limitOf(Moves->Start))
      continue;
    const Type *Ty = Old->Ty->Size == 8 ? Ctx.Long : Ctx.Int;
    Builder B(Ctx, *Loop);
    Value *New = B.carry(*Loop, B.cast(Moves->Start, Ty), Old->Name);
    Loop->Regions[0]->yield().setOperand(
        0,
        B.before(*Test).binary(Opcode::Lt, New, B.cast(Test->operand(1), Ty)));
    Loop->body().yield().setOperand(
        New->Index,
        B.atEnd(Loop->body()).binary(Opcode::Add, New, Ctx.constant(Ty, 1)));
    Value *Inside = B.atStart(Loop->body()).cast(New, Old->Ty);
    for (Op *User : llvm::to_vector(Old->Users))
      for (auto [I, V] : llvm::enumerate(User->operands()))
        if (V == Old && Loop->body().encloses(User->Parent))
          User->setOperand(I, Inside);
    Loop->Results[Old->Index]->replaceWith(
        B.after(*Loop).cast(Loop->Results[New->Index], Old->Ty));
  }
  normalize(F);
}

void cuclad::hoistInvariants(Function &F) {
  SmallVector<Op *> Loops = collect(*F.Body, Opcode::Loop);
  for (Op *Loop : llvm::reverse(Loops))
    for (Region *R : Loop->Regions)
      for (Op &O : llvm::make_early_inc_range(R->Ops))
        if (isSpeculatable(O) && O.result()->Ty->isInt() &&
            O.result()->Name.empty() &&
            llvm::none_of(O.operands(),
                          [&](Value *V) { return isDefinedInside(V, *Loop); }))
          O.moveBefore(*Loop);
}
