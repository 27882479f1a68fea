//===- StructureExits.cpp - Jumps become flags ----------------------------===//
//
//   scope { A; if (c) { B; exit } C }    =>    A; if (c) B; else C;
//
// Where no branch is sure to leave, what follows is guarded by a flag instead,
// and so is the test of each loop that the jump crosses.
//
//===----------------------------------------------------------------------===//

#include "Normalize/Passes.h"

using namespace cuclad;

namespace {

class Structurer {
public:
  using Scopes = llvm::SmallSetVector<Op *, 2>;

  explicit Structurer(Context &Ctx) : Ctx(Ctx) {}

  /// Returns the scopes around \p R that it may leave.
  Scopes region(Region &R) {
    Scopes Left;
    for (Op *O = &R.Ops.front(); !O->is(Opcode::Yield);) {
      if (O->is(Opcode::If))
        moveRestIntoBranch(*O);
      if (O->is(Opcode::Exit))
        while (&*std::next(O->getIterator()) != &R.yield())
          std::prev(R.yield().getIterator())->erase();
      Op *Next = &*std::next(O->getIterator());
      Left.set_union(operation(*O));
      O = Left.empty() || Next->is(Opcode::Yield) ? Next : &guard(*Next, Left);
    }
    return Left;
  }

private:
  static bool alwaysLeaves(Region &R) {
    return llvm::any_of(R.Ops, [](Op &O) {
      return O.is(Opcode::Exit) ||
             (O.is(Opcode::If) && alwaysLeaves(*O.Regions[0]) &&
              alwaysLeaves(*O.Regions[1]));
    });
  }

  /// Each jump nests what follows it one level deeper, so this stops after a
  /// number of them. The remainder gets a guard of its own.
  static void moveRest(Op &First, Region &To) {
    constexpr unsigned MaxJumps = 32;
    unsigned Jumps = 0;
    for (Op *O = &First; !O->is(Opcode::Yield) && Jumps < MaxJumps;) {
      Jumps += O->is(Opcode::If) &&
               anyOp(*O, [](Op &Inner) { return Inner.is(Opcode::Exit); });
      std::exchange(O, &*std::next(O->getIterator()))->moveBefore(To.yield());
    }
  }

  static void moveRestIntoBranch(Op &If) {
    for (int I : {0, 1})
      if (alwaysLeaves(*If.Regions[I]))
        return moveRest(*std::next(If.getIterator()), *If.Regions[1 - I]);
  }

  /// Puts \p First and all after it under a test that no scope was left.
  Op &guard(Op &First, const Scopes &Left) {
    Builder B(Ctx, First);
    Value *Stays = Ctx.boolean(true);
    for (Op *Scope : Left)
      Stays = B.binary(Opcode::And, Stays, B.load(Flags[Scope]));
    Op &If = B.createIf(Stays);
    moveRest(First, *If.Regions[0]);
    return If;
  }

  Scopes operation(Op &O) {
    Builder B(Ctx, O);
    Scopes Left;
    switch (O.Code) {
    case Opcode::Exit:
      B.store(Flags[O.Leaves], Ctx.boolean(false));
      Left.insert(O.Leaves);
      O.erase();
      break;
    case Opcode::Scope:
      B.store(Flags[&O] = B.var(Ctx.Bool, "_going"), Ctx.boolean(true));
      Left = region(O.body());
      Left.remove(&O);
      splice(O.body(), O);
      O.erase();
      break;
    case Opcode::Loop:
      return loop(O);
    default:
      for (Region *R : O.Regions)
        Left.set_union(region(*R));
    }
    return Left;
  }

  Scopes loop(Op &Loop) {
    Region &Head = *Loop.Regions[0], &Body = Loop.body();
    region(Head);
    // A step that may run after a jump stays out of its guards.
    Op *Step = nullptr;
    if (std::exchange(Loop.EndsInStep, false)) {
      Step = &*std::prev(Body.yield().getIterator());
      Step->moveBefore(Loop);
    }
    Scopes Left = region(Body);
    if (Step) {
      Step->moveBefore(Body.yield());
      operation(*Step);
    }
    if (!Left.empty()) {
      Op &If = guard(Head.Ops.front(), Left);
      Head.yield().setOperand(0, Builder(Ctx, If).merge(If,
                                                        Head.yield().operand(0),
                                                        Ctx.boolean(false)));
    }
    return Left;
  }

  Context &Ctx;
  /// For each scope, a variable that is true until it is left.
  DenseMap<Op *, Value *> Flags;
};

} // namespace

void cuclad::structureExits(Function &F) { Structurer(*F.Ctx).region(*F.Body); }
