//===- FuseSweeps.cpp - One loop for a sum and its adjoint ----------------===//
//
//   for i up: s += f(i);  out = s;  for i down: reverse f(i)
//
// If the reverse loop does not need the sum, and its trips do not need each
// other, it can run upwards inside the forward loop and share its work.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Induction.h"
#include "Optimize/Accumulation.h"
#include "Optimize/Passes.h"

#include "llvm/ADT/DenseSet.h"

using namespace cuclad;

/// Whether \p Backward visits the counters of \p Forward from the last down.
static bool mirrors(const CountedLoop &Forward, Op &Backward) {
  Op *Test = Backward.Regions[0]->yield().operand(0)->from(Opcode::Ge);
  if (!Test || Backward.Args.empty() || Test->operand(0) != Backward.Args[0] ||
      Test->operand(1) != Forward.Start)
    return false;
  std::optional<Induction> Moves = inductionOf(Backward.Args[0]);
  if (!Moves || !Moves->Descends || !Moves->Step->equals(1) ||
      !Backward.Results[0]->Users.empty())
    return false;
  Op *Last = Moves->Start->from(Opcode::Sub);
  return Forward.End->isConstant() ? Moves->Start->equals(Forward.End->Int - 1)
                                   : Last && Last->operand(0) == Forward.End &&
                                         Last->operand(1)->equals(1);
}

/// Whether \p Arg only has terms added to it.
static bool isPlainSum(Value *Arg) {
  Op &Yield = Arg->Def->body().yield();
  Value *V = Arg;
  while (V->Users.size() == 1 && V->Users[0] != &Yield) {
    Op &User = *V->Users[0];
    if (!User.is(Opcode::Add) &&
        !(User.is(Opcode::Sub) && User.operand(0) == V))
      return false;
    V = User.result();
  }
  return V->Users.size() == 1 && Yield.operand(Arg->Index) == V;
}

/// Whether the order of \p First and \p Second may matter to memory.
static bool conflict(const Accumulator &A, Op &First, Op &Second) {
  return anyOp(First, [&](Op &X) {
    if (X.Effects == Effect::Pure || X.is(Opcode::Comment))
      return false;
    return !isAccess(X) || anyOp(Second, [&](Op &Y) {
      bool Commute = X.Code == Y.Code && X.is(Opcode::Load, Opcode::Accumulate);
      return !Commute && A.mayTouch(Y, X.operand(0));
    });
  });
}

static bool tryToFuse(const Accumulator &A, Op &Forward,
                      const CountedLoop &Counted, Op &Backward) {
  if (!mirrors(Counted, Backward) ||
      !llvm::all_of(llvm::drop_begin(Backward.Args), isPlainSum) ||
      conflict(A, Backward, Backward) || conflict(A, Forward, Backward))
    return false;

  // What needs the forward loop's results has to follow it past the other.
  llvm::SetVector<Op *> Moved;
  Moved.insert(&Forward);
  for (auto It = Forward.getIterator(); &*It++ != &Backward;) {
    bool Needs = anyOp(*It, [&](Op &O) {
      return llvm::any_of(O.operands(),
                          [&](Value *V) { return Moved.contains(V->Def); });
    });
    if (Needs ||
        llvm::any_of(Moved, [&](Op *O) { return conflict(A, *O, *It); }))
      Moved.insert(&*It);
  }
  if (Moved.contains(&Backward))
    return false;
  for (Op *O : Moved)
    O->moveBefore(Backward);

  Builder B(*A.F.Ctx, Forward);
  Cloner Copier;
  Copier.Values[Backward.Args[0]] = Counted.Counter;
  for (Value *Arg : llvm::drop_begin(Backward.Args))
    Copier.Values[Arg] =
        B.carry(Forward, Backward.operand(Arg->Index), Arg->Name);
  SmallVector<Value *> Next =
      Copier.cloneInto(Backward.body(), B.atEnd(Forward.body()));
  for (Value *Arg : llvm::drop_begin(Backward.Args)) {
    unsigned Slot = Copier.Values[Arg]->Index;
    Forward.body().yield().setOperand(Slot, Next[Arg->Index]);
    Backward.Results[Arg->Index]->replaceWith(Forward.Results[Slot]);
  }
  Backward.erase();
  B.comment("Both sweeps of this loop at once");
  return true;
}

void cuclad::fuseSweeps(Accumulator &A) {
  constexpr size_t MaxOperations = 2000;
  A.F.number();
  if (A.F.Body->yield().First > MaxOperations)
    return;
  SmallVector<Op *> Loops = collect(*A.F.Body, Opcode::Loop);
  for (auto [I, Forward] : llvm::enumerate(Loops)) {
    std::optional<CountedLoop> Counted =
        Forward->Parent ? asCountedLoop(*Forward) : std::nullopt;
    for (Op *Backward : llvm::drop_begin(Loops, I + 1))
      if (Counted && Backward->Parent == Forward->Parent &&
          tryToFuse(A, *Forward, *Counted, *Backward))
        return normalize(A.F);
  }
}
