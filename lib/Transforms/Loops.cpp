//===- Loops.cpp - Normal forms of loops ----------------------------------===//

#include "Analysis/Induction.h"
#include "Transforms/Passes.h"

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

/// Whether the counter picks a component of a small local array, or a word
/// next to those of the other trips.
static bool picksComponents(Op &Loop) {
  Value *Counter = asCountedLoop(Loop)->Counter;
  return anyOp(Loop.body(), [&](Op &O) {
    if (!O.is(Opcode::Offset) || !O.result()->Ty->Element->isReal())
      return false;
    Value *Index = stripIndexCasts(O.operand(1));
    if (baseOf(O.result())->from(Opcode::Var))
      return Index == Counter;
    return Index->from(Opcode::Add) &&
           llvm::any_of(Index->Def->operands(), [&](Value *V) {
             return stripIndexCasts(V) == Counter;
           });
  });
}

void cuclad::unrollComponentLoops(Function &F) {
  constexpr uint64_t MaxTrips = 4, MaxBody = 40;
  for (Op *Loop : collect(*F.Body, Opcode::Loop)) {
    uint64_t Trips = tripCountOf(*F.Ctx, *Loop).value_or(0);
    if (!Trips || Trips > MaxTrips || Loop->body().Ops.size() > MaxBody ||
        !asCountedLoop(*Loop) ||
        anyOp(Loop->body(),
              [](Op &O) {
                return !O.Regions.empty() || O.Effects > Effect::Writes;
              }) ||
        !picksComponents(*Loop))
      continue;
    SmallVector<Value *> State(Loop->operands());
    while (Trips--) {
      Cloner Copier;
      for (auto [Arg, V] : llvm::zip(Loop->Args, State))
        Copier.Values[Arg] = V;
      State = Copier.cloneInto(Loop->body(), Builder(*F.Ctx, *Loop));
    }
    for (auto [Result, V] : llvm::zip(Loop->Results, State))
      Result->replaceWith(V);
    Loop->erase();
  }
  normalize(F);
}

void cuclad::markShortLoops(Function &F) {
  constexpr uint64_t MaxTrips = 16, MaxOperations = 1024;
  F.number();
  for (Op *Loop : collect(*F.Body, Opcode::Loop)) {
    uint64_t Trips = tripCountOf(*F.Ctx, *Loop).value_or(0);
    if (Trips > 1 && Trips <= MaxTrips &&
        Trips * (Loop->Last - Loop->First) <= MaxOperations &&
        !anyOp(Loop->body(), [](Op &O) {
          return O.repeats() || O.is(Opcode::Push, Opcode::Pop);
        }))
      Loop->Text = "#pragma unroll";
  }
}
