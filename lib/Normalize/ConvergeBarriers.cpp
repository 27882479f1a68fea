//===- ConvergeBarriers.cpp - Every thread meets every barrier ------------===//
//
//   if (c) { A; barrier; B }   =>   if (c) A; barrier; if (c) B;
//   while (c) { A; barrier }   =>   while (any(c)) { if (c) A; barrier }
//
// The hardware forgets a thread that has returned. In a gradient that thread
// goes on to the reverse sweep, so the branch that skips a barrier must go.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Uniformity.h"
#include "Normalize/Passes.h"

#include "llvm/ADT/DenseSet.h"

using namespace cuclad;

static bool hasBarrier(Op &O) {
  return anyOp(O, [](Op &Any) { return Any.is(Opcode::Barrier); });
}

namespace {

class Converger {
public:
  explicit Converger(Function &F) : Ctx(*F.Ctx), Facts(F) {}

  /// Makes the operations of \p R run only where \p Runs holds.
  void predicate(Region &R, Value *Runs);

private:
  void barrier(Op &O, Value *Runs);
  void branch(Op &If, Value *Runs);
  void loop(Op &Loop, Value *Runs);
  bool isKnownToAll(Value *V, llvm::DenseSet<Value *> &Seen);

  Context &Ctx;
  Uniformity Facts;
  /// Operations that only some threads run now.
  llvm::DenseSet<Op *> Guards;
  /// Loops whose variables stand still in the threads that have left.
  llvm::DenseSet<Op *> Voted;
};

} // namespace

static bool isLogic(Op &O) {
  return isSpeculatable(O) && !O.result()->Ty->isReal();
}

void Converger::predicate(Region &R, Value *Runs) {
  Op *Guard = nullptr;
  for (Op &O : llvm::make_early_inc_range(llvm::drop_end(R.Ops))) {
    if (hasBarrier(O)) {
      Guard = nullptr;
      if (O.is(Opcode::If))
        branch(O, Runs);
      else if (O.is(Opcode::Loop))
        loop(O, Runs);
      else if (O.is(Opcode::Barrier))
        barrier(O, Runs);
      continue;
    }
    if (Runs->equals(1))
      continue;
    // Indices stay outside, where loops and addresses can still be analysed.
    bool Needs = Guard && llvm::any_of(O.operands(), [&](Value *V) {
                   return isDefinedInside(V, *Guard);
                 });
    if ((isLogic(O) || O.is(Opcode::Var)) && !Needs) {
      if (Guard)
        O.moveBefore(*Guard);
      continue;
    }
    if (!Guard)
      Guards.insert(Guard = &Builder(Ctx, O).createIf(Runs));
    O.moveBefore(Guard->Regions[0]->yield());
  }
}

void Converger::barrier(Op &O, Value *Runs) {
  if (O.operands().empty())
    return;
  Value *Neutral = Ctx.constant(Ctx.Int, O.Combines == Combiner::And);
  O.setOperand(0, Builder(Ctx, O).select(Runs, O.operand(0), Neutral));
}

/// Whether all threads of the block compute \p V, and agree on it.
bool Converger::isKnownToAll(Value *V, llvm::DenseSet<Value *> &Seen) {
  if (!V->Def || !Seen.insert(V).second)
    return true;
  if (Facts.of(V) == Uniformity::Thread || Voted.contains(V->Def))
    return false;
  for (Op *O = V->Def; O; O = O->parentOp())
    if (Guards.contains(O))
      return false;
  auto IsKnown = [&](Value *Each) { return isKnownToAll(Each, Seen); };
  if (V->Def->is(Opcode::Loop))
    return IsKnown(V->Def->operand(V->Index)) &&
           IsKnown(V->Def->body().yield().operand(V->Index)) &&
           (V->TheKind == Value::Arg || !hasBarrier(*V->Def));
  // Inside a loop that is not predicated yet, only logic will stay outside.
  return (isLogic(*V->Def) || V->Def->Parent->Owner == nullptr) &&
         llvm::all_of(V->Def->operands(), IsKnown);
}

void Converger::branch(Op &If, Value *Runs) {
  Value *Test = If.operand(0);
  llvm::DenseSet<Value *> Seen;
  if (Runs->equals(1) ? Facts.of(Test) != Uniformity::Thread
                      : isKnownToAll(Test, Seen)) {
    for (Region *R : If.Regions)
      predicate(*R, Runs);
    return;
  }
  Builder B(Ctx, If);
  for (int I : {0, 1}) {
    predicate(*If.Regions[I], B.binary(Opcode::And, Runs,
                                       I ? B.unary(Opcode::Not, Test) : Test));
    splice(*If.Regions[I], If);
  }
  for (Value *Result : If.Results)
    Result->replaceWith(
        B.select(Test, If.Regions[0]->yield().operand(Result->Index),
                 If.Regions[1]->yield().operand(Result->Index)));
  If.erase();
}

void Converger::loop(Op &Loop, Value *Runs) {
  Region &Head = *Loop.Regions[0], &Body = Loop.body();
  Value *Test = Head.yield().operand(0);
  llvm::DenseSet<Value *> Seen;
  if (Runs->equals(1) ? Facts.of(Test) != Uniformity::Thread
                      : isKnownToAll(Test, Seen))
    return predicate(Body, Runs);

  // The test runs once before the loop, and again at the end of each trip.
  auto Evaluate = [&](Builder B, Value *When, ArrayRef<Value *> State) {
    Cloner Copier;
    for (auto [Arg, V] : llvm::zip(Loop.Args, State))
      Copier.Values[Arg] = V;
    Op &If = B.createIf(When);
    Value *Holds =
        B.merge(If, Copier.cloneInto(Head, B.atEnd(*If.Regions[0]))[0],
                Ctx.boolean(false));
    Op &Vote = B.create(Opcode::Barrier, B.cast(Holds, Ctx.Int), Ctx.Int,
                        "__syncthreads_or");
    return std::pair(Holds, B.cast(Vote.result(), Ctx.Bool));
  };
  Builder B(Ctx, Loop);
  unsigned Count = Loop.Args.size();
  auto [Mine, Anyone] = Evaluate(B, Runs, Loop.operands());
  Value *Active = B.carry(Loop, Mine, "_going");
  Value *Continues = B.carry(Loop, Anyone, "_anyone");
  Voted.insert(&Loop);
  predicate(Body, Active);
  B = B.atEnd(Body);
  for (unsigned I = 0; I < Count; ++I)
    Body.yield().setOperand(
        I, B.select(Active, Body.yield().operand(I), Loop.Args[I]));
  std::tie(Mine, Anyone) = Evaluate(B, Active, Body.yield().operands());
  Body.yield().setOperand(Active->Index, Mine);
  Body.yield().setOperand(Continues->Index, Anyone);
  Head.yield().setOperand(0, Continues);
}

static bool takesMask(Op &O) {
  return O.is(Opcode::Shuffle, Opcode::Vote, Opcode::WarpBarrier) &&
         !O.operands().empty();
}

/// Limits the masks in \p R to the lanes of \p Here, which are those that get
/// there. Inside a loop nobody knows which lanes could be asked.
static void narrowMasks(Context &Ctx, Region &R, Value *Here, bool InLoop,
                        const Uniformity &Facts) {
  for (Op &O : R.Ops) {
    Builder B(Ctx, O);
    if (takesMask(O))
      O.setOperand(0, B.binary(Opcode::And, O.operand(0), Here));
    for (Region *Inner : O.Regions) {
      Value *Lanes = Here;
      if (O.is(Opcode::If) && !InLoop && anyOp(*Inner, takesMask) &&
          !anyOp(*O.Regions[Inner == O.Regions[0]], takesMask) &&
          Facts.of(O.operand(0)) == Uniformity::Thread) {
        Value *Enters = Inner == O.Regions[0]
                            ? O.operand(0)
                            : B.unary(Opcode::Not, O.operand(0));
        Lanes = B.create(Opcode::Vote, {Here, B.cast(Enters, Ctx.Int)},
                         Ctx.Unsigned, "__ballot_sync")
                    .result();
        Lanes->Name = "_lanes";
      }
      narrowMasks(Ctx, *Inner, Lanes, InLoop || O.repeats(), Facts);
    }
  }
}

void cuclad::convergeBarriers(Function &F) {
  Context &Ctx = *F.Ctx;
  narrowMasks(Ctx, *F.Body, Ctx.constant(Ctx.Unsigned, -1), false,
              Uniformity(F));
  Converger(F).predicate(*F.Body, Ctx.boolean(true));
  repairScopes(F);
  normalize(F);
}
