//===- Loads.cpp - When a kernel's gradient reads global memory -----------===//

#include "Analysis/Induction.h"
#include "Analysis/LinearForm.h"
#include "Analysis/Uniformity.h"
#include "IR/Runtime.h"
#include "Optimize/Accumulation.h"
#include "Optimize/Passes.h"

#include "llvm/ADT/MapVector.h"

using namespace cuclad;

void cuclad::hoistBounds(Function &F) {
  for (Op *Loop : collect(*F.Body, Opcode::Loop)) {
    auto Stays = [&](Value *Address) {
      Value *Root = baseOf(Address);
      return Root->TheKind == Value::Param && !Address->Ty->PointsToVolatile &&
             !anyOp(*Loop, [&](Op &O) {
               if (O.Effects < Effect::Writes)
                 return false;
               Value *Written =
                   O.is(Opcode::Store, Opcode::Update, Opcode::Atomic)
                       ? rootOf(O.operand(0))
                       : nullptr;
               return !Written || Written == Root ||
                      Written->from(Opcode::Global) || O.hasUsedResult();
             });
    };
    // The test runs at least once, so its load is safe before the loop.
    for (Op &O : llvm::make_early_inc_range(Loop->Regions[0]->Ops))
      if (llvm::none_of(O.operands(),
                        [&](Value *V) { return isDefinedInside(V, *Loop); }) &&
          (O.is(Opcode::Load) ? O.result()->Ty->isInt() && Stays(O.operand(0))
                              : isSpeculatable(O)))
        O.moveBefore(*Loop);
  }
}

/// Adds the operations of \p Loop that compute \p V to \p Slice, in order, if
/// they are arithmetic on its counters.
static bool followsCounters(Value *V, Op &Loop, llvm::SetVector<Op *> &Slice) {
  if (!isDefinedInside(V, Loop) || Slice.contains(V->Def))
    return true;
  if (V->Def == &Loop)
    return V->Ty->Size >= 4 && inductionOf(V);
  if (!isSpeculatable(*V->Def) ||
      !llvm::all_of(V->Def->operands(), [&](Value *Each) {
        return followsCounters(Each, Loop, Slice);
      }))
    return false;
  Slice.insert(V->Def);
  return true;
}

///   for i: f(p[i])   =>   for i by 4: load p[i] to p[i + 3], then f of each
///
/// Sums over the warp then share their shuffles too. The loop stays, for the
/// trips that are left over.
static bool batch(Accumulator &A, Op &Loop, const Uniformity &Uniform) {
  constexpr unsigned Trips = 4, MaxOperations = 160, MaxLoads = 4, MaxSums = 4;
  Context &Ctx = *A.F.Ctx;
  Region &Head = *Loop.Regions[0], &Body = Loop.body();
  llvm::SetVector<Op *> Test, Early;
  if (Loop.IsParallel || Loop.Unrolling ||
      Loop.Last - Loop.First > MaxOperations ||
      maxTripCountOf(Ctx, Loop).value_or(UINT64_MAX) <= 16 ||
      !followsCounters(Head.yield().operand(0), Loop, Test) ||
      anyOp(Body, [&](Op &O) {
        return O.repeats() || O.is(Opcode::Var) ||
               (accumulates(O, Sharing::Warp) &&
                (O.Parent != &Body || !Uniform.keepsTogether(Loop))) ||
               (O.Effects != Effect::Pure && !isAccess(O));
      }))
    return false;
  unsigned Loads = 0;
  for (Op &O : Body.Ops) {
    Value *Address = O.is(Opcode::Load) || (O.is(Opcode::Take) &&
                                            O.SharedWith == Sharing::Anyone)
                         ? O.operand(0)
                         : nullptr;
    if (!Address || baseOf(Address)->Def || Address->Ty->PointsToVolatile ||
        Uniform.of(Address) != Uniformity::Thread ||
        !isDefinedInside(Address, Loop) || anyOp(Body, [&](Op &Other) {
          return &Other != &O &&
                 !(O.is(Opcode::Load) && Other.is(Opcode::Load)) &&
                 A.mayTouch(Other, Address);
        }))
      continue;
    if (followsCounters(Address, Loop, Early)) {
      Early.insert(&O);
      ++Loads;
    }
  }
  size_t Sums = llvm::count_if(
      Body.Ops, [](Op &O) { return accumulates(O, Sharing::Warp); });
  if (Loads + Sums == 0 || Loads > MaxLoads || Sums > MaxSums)
    return false;

  Builder B(Ctx, Loop);
  Op &Batch = B.cloneShell(Loop, Loop.operands());
  Batch.Unrolling = 1;
  Batch.IsBatch = true;
  // Each trip's counters, and what \p Slice makes of them.
  auto Ahead = [&](Builder At, ArrayRef<Op *> Slice) {
    std::vector<Cloner> Copies(Trips);
    for (auto [Trip, Copy] : llvm::enumerate(Copies)) {
      for (Value *Arg : Loop.Args)
        if (std::optional<Induction> Moves = inductionOf(Arg);
            Moves && Arg->Ty->Size >= 4) {
          Value *Before = Trip ? Copies[Trip - 1].map(Arg) : nullptr;
          Copy.Values[Arg] =
              !Before ? Batch.Args[Arg->Index]
              : Arg->Ty->isPointer()
                  ? At.offset(Before, Moves->Step)
                  : At.binary(Moves->Descends ? Opcode::Sub : Opcode::Add,
                              Before, At.cast(Moves->Step, Arg->Ty));
        }
      for (Op *O : Slice)
        Copy.clone(*O, At);
    }
    return Copies;
  };
  Builder At = B.atEnd(*Batch.Regions[0]);
  Value *AllRun = Ctx.boolean(true);
  for (Cloner &Copy : Ahead(At, Test.getArrayRef()))
    AllRun = At.binary(Opcode::And, AllRun, Copy.map(Head.yield().operand(0)));
  Batch.Regions[0]->yield().addOperand(AllRun);

  At = B.atEnd(Batch.body());
  SmallVector<Value *> State(Batch.Args.begin(), Batch.Args.end());
  for (Cloner &Copy : Ahead(At, Early.getArrayRef())) {
    for (auto [Arg, V] : llvm::zip(Loop.Args, State))
      Copy.Values.try_emplace(Arg, V);
    for (Op &O : llvm::drop_end(Body.Ops))
      if (!Early.contains(&O))
        Copy.clone(O, At);
    State = Copy.map(Body.yield().operands());
  }
  for (auto [I, V] : llvm::enumerate(State)) {
    Batch.body().yield().addOperand(V);
    Loop.setOperand(I, Batch.Results[I]);
  }
  Loop.Unrolling = 1;
  return true;
}

void cuclad::batchLoads(Accumulator &A, Remarker Report) {
  demoteGridSums(A);
  A.F.number();
  Uniformity Uniform(A.F);
  bool Changed = false;
  for (Op *Loop : collect(*A.F.Body, Opcode::Loop))
    if (batch(A, *Loop, Uniform)) {
      Report(*Loop, "this loop loads for several trips at once");
      Changed = true;
    }
  if (Changed)
    normalize(A.F);
}

void cuclad::reloadConstants(Accumulator &A, Remarker Report) {
  constexpr unsigned Far = 400, MaxHeld = 48;
  Context &Ctx = *A.F.Ctx;
  A.F.number();
  SmallVector<Op *> Writes = collect(*A.F.Body, [](Op &O) {
    return O.Effects >= Effect::Writes &&
           !O.is(Opcode::Barrier, Opcode::WarpBarrier, Opcode::Accumulate);
  });
  // Loads at a fixed place, with those of their users that are far away.
  llvm::MapVector<Op *, SmallVector<Op *>> Held;
  for (Op *Load : collect(*A.F.Body, Opcode::Load)) {
    Value *Address = Load->operand(0), *Root = baseOf(Address);
    SmallVector<Op *> Users(
        llvm::make_filter_range(Load->result()->Users, [&](Op *User) {
          return User->First > Load->Last + Far && User->Parent == Load->Parent;
        }));
    if (!Users.empty() && !Root->from(Opcode::Var) &&
        !Address->Ty->PointsToVolatile &&
        LinearForm(Address).Terms == std::map<Value *, int64_t>{{Root, 1}} &&
        llvm::none_of(Writes, [&](Op *O) {
          return A.mayTouch(*O, Address) && mayFollow(*O, *Load);
        }))
      Held[Load] = std::move(Users);
  }
  if (Held.size() <= MaxHeld)
    return;

  DenseMap<std::pair<Region *, Value *>, Value *> Disguised;
  for (auto &[Load, Users] : Held) {
    Value *Address = Load->operand(0), *Root = baseOf(Address);
    // The compiler would see that the load is the same, and hold it after all.
    Value *&Again = Disguised[{Load->Parent, Root}];
    if (!Again) {
      Builder At(Ctx, *Load);
      Again = At.offset(
          Root, At.runtime(RuntimeCall::HiddenZero, {}, Ctx.Int).result());
      Report(*Load, "these values are read again in the reverse sweep, as they "
                    "would not fit in registers");
    }
    Builder B(Ctx, **llvm::min_element(Users, [](Op *L, Op *R) {
                return L->First < R->First;
              }));
    Value *Fresh = B.load(rebase(B, Address, Again));
    for (Op *User : Users)
      for (auto [I, V] : llvm::enumerate(User->operands()))
        if (V == Load->result())
          User->setOperand(I, Fresh);
  }
}
