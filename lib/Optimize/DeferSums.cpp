//===- DeferSums.cpp - Sums that wait in registers ------------------------===//
//
//   for k: p[i + k] += a;  for k: p[i + k] += b
//   =>  for k: A[k] = a;  for k: B[k] = b;  for k: p[i + k] += A[k] + B[k]
//
// The loops are short and get unrolled. Their loads then no longer wait for the
// writes between them, and each word is written once.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Induction.h"
#include "Optimize/Accumulation.h"
#include "Optimize/Passes.h"

#include "llvm/ADT/MapVector.h"

using namespace cuclad;

static constexpr uint64_t MaxTrips = 16, MaxWaitingBytes = 256;

uint64_t cuclad::countdownOf(Context &Ctx, Op &Loop) {
  std::optional<Induction> Moves =
      Loop.Args.empty() ? std::nullopt : inductionOf(Loop.Args[0]);
  uint64_t Trips = tripCountOf(Ctx, Loop).value_or(0);
  return Moves && Moves->Descends && Moves->Step->equals(1) &&
                 Moves->Start->equals(int64_t(Trips) - 1)
             ? Trips
             : 0;
}

static bool followsFromCounter(Value *V, Op &Loop) {
  return !isDefinedInside(V, Loop) || V == Loop.Args[0] ||
         (V->producer() && isSpeculatable(*V->Def) && !V->Ty->isReal() &&
          llvm::all_of(V->Def->operands(), [&](Value *Each) {
            return followsFromCounter(Each, Loop);
          }));
}

static bool canWait(const Accumulator &A, Op &Sum) {
  Op *Loop = Sum.parentOp();
  if (!(accumulates(Sum, Sharing::Nobody) ||
        accumulates(Sum, Sharing::Table)) ||
      baseOf(Sum.operand(0))->Def || !Loop || !Loop->is(Opcode::Loop))
    return false;
  uint64_t Trips = countdownOf(*A.F.Ctx, *Loop);
  return Trips > 1 && Trips <= MaxTrips &&
         followsFromCounter(Sum.operand(0), *Loop) &&
         std::none_of(Loop->getIterator(), Loop->Parent->Ops.end(),
                      [&](Op &Later) {
                        return anyOp(Later, [&](Op &O) {
                          return !O.is(Opcode::Accumulate) &&
                                 A.mayTouch(O, Sum.operand(0));
                        });
                      });
}

void cuclad::deferSums(Accumulator &A) {
  Context &Ctx = *A.F.Ctx;
  SmallVector<Op *> Sums =
      collect(*A.F.Body, [&](Op &O) { return canWait(A, O); });
  uint64_t Bytes = 0;
  for (Op *Sum : Sums)
    Bytes += countdownOf(Ctx, *Sum->parentOp()) * Sum->operand(1)->Ty->Size;
  if (Sums.size() < 2 || Bytes > MaxWaitingBytes)
    return;

  // Plain sums go first, as an atomic holds up the loads after it.
  std::map<std::tuple<Region *, uint64_t, Value *>, Op *> Flushes;
  for (Sharing How : {Sharing::Nobody, Sharing::Table})
    for (Op *&Sum : Sums) {
      if (!Sum || !accumulates(*Sum, How))
        continue;
      Op &Loop = *Sum->parentOp();
      uint64_t Trips = countdownOf(Ctx, Loop);
      Builder B(Ctx, *Sum);
      Value *Term = Sum->operand(1), *Base = baseOf(Sum->operand(0));
      Value *Waiting =
          B.before(Loop).var(Ctx.arrayOf(Term->Ty, Trips), "_for" + Base->Name);
      B.store(B.element(Waiting, Loop.Args[0]), Term);

      Op *&Flush = Flushes[{Loop.Parent, Trips, Base}];
      if (!Flush)
        Flush =
            &B.atEnd(*Loop.Parent)
                 .createFor(Ctx.constant(Ctx.Int, 0), Opcode::Lt,
                            Ctx.constant(Ctx.Int, int64_t(Trips)), 1, "_trip");
      B = B.atEnd(Flush->body());
      Cloner Copier;
      Copier.Values[Loop.Args[0]] = B.cast(Flush->Args[0], Loop.Args[0]->Ty);
      Copier.Outside = [&](Value *V) {
        return isDefinedInside(V, Loop) ? Copier.clone(*V->Def, B).result() : V;
      };
      Sum->setOperand(0, Copier.map(Sum->operand(0)));
      Sum->setOperand(1, B.load(B.element(Waiting, Flush->Args[0])));
      std::exchange(Sum, nullptr)->moveBefore(*B.Before);
    }
  normalize(A.F);
}
