//===- Cooperation.cpp - What threads share, and what a pullback skips ----===//

#include "AD/Reverse/Plan.h"
#include "Analysis/Chain.h"
#include "Analysis/Effects.h"
#include "Analysis/Induction.h"
#include "Analysis/Ownership.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace cuclad;

static bool isAccess(const Op &O) {
  return O.is(Opcode::Load, Opcode::Store, Opcode::Update, Opcode::Atomic);
}

void cuclad::omitEffects(Plan &P) {
  if (P.Request.TheKind != ReverseRequest::KernelPullback)
    return;
  Effects Memory(P.F, P.Pointers, P.Request.IsFast);
  llvm::erase_if(Memory.Reads, [](const Effects::Access &Read) {
    return Read.By->is(Opcode::Call) && Read.By->Target->IsSink;
  });
  for (const Effects::Access &Write : Memory.Writes) {
    Op &O = *Write.By;
    bool IsCall = O.is(Opcode::Call);
    if ((IsCall && O.Effects != Effect::Opaque) ||
        (!IsCall && P.Pointers.any(Write.Objects, [](const Object &Each) {
          return Each.TheKind == Object::Local;
        })))
      continue;
    // What stays needed, of what must not repeat, is refused later.
    O.IsOmitted = !Memory.isFollowedBy(Write, Memory.Reads) ||
                  (IsCall && O.Target->IsSink);
  }
}

namespace {

class Planner {
public:
  explicit Planner(Plan &P)
      : P(P), Uniform(P.F), Owners(P.F, Uniform, P.Request.IsFast) {}
  void run();

private:
  struct Buffer {
    SmallVector<Op *> Accesses, Stores;
    /// Some access may be to another object, or is not a plain one.
    bool IsMuddled = false, HasAtomics = false;
    bool AllOwned = false, StoresOwned = false;
  };

  bool planTable(Op &Load);
  bool traceContents(Op &Store, const Buffer &Shared,
                     llvm::SetVector<Value *> &Slice);
  Value *previousContents(Op &Store, const Buffer &Shared);
  Sharing sharingOf(Op &O);
  void planRestoring(unsigned Index, Buffer &Shared);
  bool commutes(Op &Loop, const Object &Which, const Buffer &Own);
  void planParallel(Op &Loop);
  void planStaging();
  bool onlySums(Op &Loop);

  Plan &P;
  Uniformity Uniform;
  Ownership Owners;
  std::map<unsigned, Buffer> Buffers;
};

} // namespace

/// Whether the address of \p Load is computed from what another buffer holds.
static bool isGather(Op &Load) {
  llvm::SetVector<Value *> Sources;
  Sources.insert(Load.operand(0));
  for (size_t I = 0; I < Sources.size(); ++I) {
    if (Op *Read = Sources[I]->from(Opcode::Load);
        Read && !baseOf(Read->operand(0))->Def)
      return true;
    if (Op *O = Sources[I]->producer())
      Sources.set_union(O->operands());
  }
  return false;
}

/// A table pays if it is small, and a block adds to each entry several times.
bool Planner::planTable(Op &Load) {
  constexpr int64_t MaxTableBytes = 8 << 10;
  // A gather in a loop may be from a few words, and it costs little to find
  // out.
  constexpr int64_t TrialEntries = 256;
  if (isInLoop(Load) && isGather(Load))
    P.TableSizes[&Load] = TrialEntries;
  Op *Element = Load.operand(0)->from(Opcode::Offset);
  if (!Element || Element->operand(0)->Def)
    return false;
  int64_t Room =
      MaxTableBytes / int64_t(P.Ctx.widened(Load.result()->Ty)->Size);
  int64_t Entries = limitOf(Element->operand(1)).value_or(Room + 1);
  if (Entries > Room && !Owners.isAlikeInAllBlocks(Load))
    return false;
  // What this question assumes, nothing depends on.
  if (Ownership(Owners).areExclusive(&Load, /*InBlock=*/true))
    return false;
  P.TableSizes[&Load] = std::min(Entries, Room);
  return true;
}

/// Whether \p Store only ever overwrites what it stored on the trip before, and
/// that can be computed again from the kernel's inputs, by \p Slice.
bool Planner::traceContents(Op &Store, const Buffer &Shared,
                            llvm::SetVector<Value *> &Slice) {
  Op *Loop = Store.parentOp();
  if (!P.Request.IsFast || !P.Request.Allowed.Tiles || !Shared.StoresOwned ||
      Shared.Stores.size() > 1 || !Store.is(Opcode::Store) || !Loop ||
      !Loop->is(Opcode::Loop))
    return false;
  for (Op *Outer = Loop->parentOp(); Outer; Outer = Outer->parentOp())
    if (Outer->repeats())
      return false;

  auto Trace = [&](Value *Root, bool MayVary) {
    Slice.clear();
    Slice.insert(Root);
    for (size_t I = 0; I < Slice.size(); ++I) {
      Value *V = Slice[I];
      if (!isDefinedInside(V, *Loop) ||
          (MayVary && V->Def == Loop && V->Ty->isInt() && inductionOf(V)))
        continue;
      if (!V->producer() || anyOp(*V->Def, [&](Op &O) {
            Slice.set_union(O.operands());
            if (!O.is(Opcode::Load))
              return O.Effects != Effect::Pure || O.repeats() ||
                     O.is(Opcode::Var);
            Value *Base = baseOf(O.operand(0));
            return Base->Def || !Base->Ty->PointsToConst ||
                   Base->Ty->PointsToVolatile;
          }))
        return false;
    }
    return true;
  };
  return Trace(Store.operand(0), false) && Trace(Store.operand(1), true);
}

/// What \p Store overwrites, computed again, or null.
Value *Planner::previousContents(Op &Store, const Buffer &Shared) {
  Op *Loop = Store.parentOp();
  llvm::SetVector<Value *> Slice;
  if (!traceContents(Store, Shared, Slice))
    return nullptr;

  // The first trip overwrites nothing of interest, so any value will do.
  Builder B(P.Ctx, Store);
  Cloner Copier;
  for (Value *Arg : Loop->Args)
    if (std::optional<Induction> Moves = inductionOf(Arg);
        Moves && Slice.contains(Arg)) {
      Value *Before = B.binary(Moves->Descends ? Opcode::Add : Opcode::Sub, Arg,
                               B.cast(Moves->Step, Arg->Ty));
      Copier.Values[Arg] =
          B.select(B.binary(Opcode::Eq, Arg, Moves->Start), Arg, Before);
    }
  for (Op *O : collect(Loop->body(), [&](Op &Each) {
         return Each.Parent == Store.Parent &&
                llvm::any_of(Each.Results,
                             [&](Value *V) { return Slice.contains(V); });
       }))
    Copier.clone(*O, B);
  return Copier.map(Store.operand(1));
}

Sharing Planner::sharingOf(Op &O) {
  const ObjectSet &Targets = P.Pointers.of(O.operand(0));
  auto IsLocal = [](const Object &Each) {
    return Each.TheKind == Object::Local;
  };
  if (!P.Pointers.any(Targets, std::not_fn(IsLocal)))
    return Sharing::Nobody;
  if (!P.Request.isKernel() || P.Pointers.any(Targets, IsLocal))
    return Sharing::Unknown;
  const Buffer &Own = Buffers[Targets.find_first()];
  if (O.is(Opcode::Load) ? Own.AllOwned : Own.StoresOwned)
    return Sharing::Nobody;
  Uniformity::Level Level = Uniform.of(O.operand(0));
  if (!O.is(Opcode::Load))
    return Sharing::Anyone;
  // Nobody waits for the adjoint of a buffer that is only read.
  bool CanWait = P.Request.IsFast && !Own.IsMuddled && Own.Stores.empty() &&
                 !Own.HasAtomics;
  if (Level == Uniformity::Thread)
    return CanWait && P.Request.Allowed.Tables && planTable(O)
               ? Sharing::Table
               : Sharing::Anyone;
  if (!P.Request.Allowed.Reductions)
    return Sharing::Anyone;
  return Level == Uniformity::Grid && CanWait &&
                 P.StaticSharedBytes < MaxStaticShared
             ? Sharing::Grid
             : Sharing::Warp;
}

/// A tile is read far more often than it is written, so it is cheaper to save
/// what each store overwrites than what each load saw.
void Planner::planRestoring(unsigned Index, Buffer &Shared) {
  if (Shared.IsMuddled || Shared.HasAtomics)
    return;
  // Stores that no load can precede overwrite nothing of interest.
  auto *FirstLoad = llvm::find_if(Shared.Accesses, [&](Op *O) {
    return O->is(Opcode::Load) && isInLoop(*O);
  });
  if (FirstLoad == Shared.Accesses.end())
    return;
  unsigned From = 0;
  for (Op *O = *FirstLoad; O; O = O->parentOp())
    if (O->repeats())
      From = O->First;
  for (Op *Store : Shared.Stores) {
    if (Store->First < From || Store->IsOmitted)
      continue;
    P.Restored.insert(P.Pointers.Objects[Index].Sym);
    P.Work.insert(Store);
    Value *Old = previousContents(*Store, Shared);
    P.Overwritten[Store] =
        Old ? Old : Builder(P.Ctx, *Store).load(Store->operand(0));
    if (!Shared.StoresOwned && Store->is(Opcode::Store))
      P.Contested.insert(Store);
  }
}

/// Whether a trip of \p Loop depends on those before it, or on other threads.
static bool hasState(Op &Loop) {
  return llvm::any_of(
             Loop.Args,
             [](Value *V) { return !inductionOf(V) && !onlyAccumulates(V); }) ||
         anyOp(Loop, [&](Op &O) {
           if (!O.is(Opcode::Load))
             return O.Effects == Effect::Collective ||
                    O.is(Opcode::WarpBarrier);
           Value *Base = baseOf(O.operand(0));
           return Base->from(Opcode::Var) && !isDefinedInside(Base, Loop);
         });
}

/// Whether a thread that has run \p O has nothing left to do.
static bool comesLast(Op &O) {
  Op *Outer = O.parentOp();
  return !O.hasUsedResult() && std::next(O.getIterator())->is(Opcode::Yield) &&
         (!Outer || (Outer->is(Opcode::If) && comesLast(*Outer)));
}

/// Whether the adjoint of a buffer is the same in any order of the trips.
bool Planner::commutes(Op &Loop, const Object &Which, const Buffer &Own) {
  SmallVector<Op *> Inside(llvm::make_filter_range(
      Own.Accesses, [&](Op *O) { return O->isInside(Loop); }));
  auto AllAre = [&](Opcode Code) {
    return llvm::all_of(Inside, [&](Op *O) { return O->is(Code); });
  };
  if (AllAre(Opcode::Load) || AllAre(Opcode::Atomic) ||
      AllAre(Opcode::Update) ||
      llvm::none_of(Inside, [&](Op *O) { return P.Work.contains(O); }))
    return true;
  if (Which.TheKind == Object::Local)
    return Which.Root->Def->isInside(Loop);
  if (Op *Filler = Which.isShared() ? P.Staged.lookup(Which.Sym) : nullptr)
    return Filler == &Loop || Filler->isInside(Loop);
  return !Own.IsMuddled && Which.TheKind == Object::Argument &&
         Owners.separatesTrips(Loop, Inside);
}

/// A grid-stride loop is a row of threads, and is best reversed as those are.
void Planner::planParallel(Op &Loop) {
  bool IsEntangled =
      llvm::any_of(Loop.Args, [&](Value *V) { return P.Active.isActive(V); }) ||
      anyOp(Loop, [&](Op &O) {
        return O.is(Opcode::Barrier, Opcode::WarpBarrier) ||
               (O.is(Opcode::Call) && P.Work.contains(&O) &&
                !P.Pointers.touchedBy(O, false, true).empty());
      });
  // A short loop has strategies of its own.
  if (IsEntangled || maxTripCountOf(P.Ctx, Loop) ||
      !anyOp(Loop, [&](Op &O) { return P.Work.contains(&O); }) ||
      !llvm::all_of(Buffers, [&](const auto &Each) {
        return commutes(Loop, P.Pointers.Objects[Each.first], Each.second);
      }))
    return;
  P.Parallel = &Loop;
  if (P.Request.TheKind != ReverseRequest::KernelPullback)
    return;
  // No other trip reads what one stores to a buffer that has an adjoint.
  Effects Memory(P.F, P.Pointers, /*Disjoint=*/true);
  for (const Effects::Access &Write : Memory.Writes)
    if (Write.By->is(Opcode::Store, Opcode::Update) &&
        Write.By->isInside(Loop) && P.Work.contains(Write.By) &&
        !P.Pointers.any(Write.Objects,
                        [](const Object &O) { return O.isOwn(); }))
      Write.By->IsOmitted = !Memory.isFollowedBy(Write, Memory.Reads, &Loop);
}

void Planner::planStaging() {
  // Undoing a plain copy takes fewer barriers than making it again.
  llvm::DenseSet<Op *> Intricate;
  for (auto &[Index, Each] : Buffers) {
    const Object &Which = P.Pointers.Objects[Index];
    Op *Loop = Which.isShared() && !Each.IsMuddled
                   ? findStagingLoop(Each.Accesses, Uniform)
                   : nullptr;
    if (!Loop)
      continue;
    P.Staged[Which.Sym] = Loop;
    llvm::SetVector<Value *> Slice;
    if (!traceContents(*Each.Stores[0], Each, Slice) || hasState(*Loop))
      Intricate.insert(Loop);
  }
  for (auto [Tile, Loop] : llvm::to_vector(P.Staged))
    if (!Intricate.contains(Loop))
      P.Staged.erase(Tile);
  dropUnrepeatableStaging(P);
}

/// Whether each derivative that \p Loop carries only has terms added to it. The
/// adjoints of its trips are then independent, whatever else it carries.
bool Planner::onlySums(Op &Loop) {
  for (Value *Arg : Loop.Args) {
    if (!P.Active.isActive(Arg))
      continue;
    std::optional<Chain> Sum = chainOf(Arg, addsTo);
    if (!Arg->Ty->isReal() || !Sum ||
        llvm::any_of(Sum->Copies,
                     [&](Value *V) { return P.Active.isActive(V); }) ||
        llvm::any_of(Sum->Readers, [&](Op *O) { return P.Work.contains(O); }))
      return false;
  }
  return !anyOp(Loop, [&](Op &O) {
    return P.Work.contains(&O) &&
           O.is(Opcode::Call, Opcode::Copy, Opcode::Fill) &&
           !P.Pointers.touchedBy(O, false, true).empty();
  }) && llvm::all_of(Buffers, [&](const auto &Each) {
    return commutes(Loop, P.Pointers.Objects[Each.first], Each.second);
  });
}

void Planner::run() {
  bool HasIndirect = false;
  walk(*P.F.Body, [&](Op &O) {
    if (O.is(Opcode::Barrier, Opcode::WarpBarrier))
      P.Work.insert(&O);
    if (O.is(Opcode::Loop) && Uniform.keepsTogether(O))
      P.UniformLoops.insert(&O);
    if (O.is(Opcode::Shuffle) &&
        Uniform.of(O.operand(2)) != Uniformity::Thread &&
        Uniform.of(O.operand(3)) != Uniformity::Thread)
      P.RegularShuffles.insert(&O);
    if (O.is(Opcode::Call, Opcode::Copy, Opcode::Fill))
      for (unsigned I : P.Pointers.touchedBy(O, true, false))
        Buffers[I].IsMuddled = true;
    // A rule adds to the adjoint of what its function reads.
    if (O.is(Opcode::Call) && P.Work.contains(&O))
      for (unsigned I : P.Pointers.touchedBy(O, false, true))
        Buffers[I].IsMuddled = true;
    if (!isAccess(O))
      return;
    const ObjectSet &Targets = P.Pointers.of(O.operand(0));
    for (unsigned I : Targets) {
      Buffer &Each = Buffers[I];
      Each.IsMuddled |= Targets.count() > 1;
      Each.HasAtomics |= O.is(Opcode::Atomic);
      Each.Accesses.push_back(&O);
      if (O.is(Opcode::Store, Opcode::Update))
        Each.Stores.push_back(&O);
      HasIndirect |= P.Pointers.Objects[I].TheKind == Object::Indirect &&
                     P.Work.contains(&O);
    }
  });

  // What the stores assume of a launch may then serve the loads.
  SmallVector<unsigned> Order;
  for (bool IsOnlyRead : {false, true})
    for (const auto &[Index, Each] : Buffers)
      if (Each.Stores.empty() == IsOnlyRead)
        Order.push_back(Index);
  for (unsigned Index : Order) {
    Buffer &Each = Buffers[Index];
    const Object &Which = P.Pointers.Objects[Index];
    // The launcher cannot see where pointers in device memory lead.
    Each.IsMuddled |= HasIndirect && !Which.isOwn();
    bool Matters =
        llvm::any_of(Each.Accesses, [&](Op *O) { return P.Work.contains(O); });
    if (P.Request.isKernel() && P.Request.Allowed.Ownership &&
        !Each.IsMuddled &&
        (Which.isShared() || (Matters && Which.TheKind == Object::Argument))) {
      Each.AllOwned = Owners.areExclusive(Each.Accesses, Which.isShared());
      Each.StoresOwned =
          Each.AllOwned || Owners.areExclusive(Each.Stores, Which.isShared());
      if (Each.AllOwned && !Which.isShared() &&
          Owners.areDistinct(Each.Accesses))
        P.SoleAccesses.insert(Each.Accesses.begin(), Each.Accesses.end());
    }
  }
  for (const Object &Each : P.Pointers.Objects)
    if (Each.isShared())
      P.StaticSharedBytes += llvm::alignTo(Each.Sym->Ty->Size, 16);
  for (Op *O : P.Work)
    if (isAccess(*O))
      P.Sharings[O] = sharingOf(*O);
  if (P.Request.isKernel() && P.Request.Allowed.Tiles &&
      P.Request.Allowed.Checkpoints)
    planStaging();
  for (auto &[Index, Each] : Buffers)
    if (const Object &Which = P.Pointers.Objects[Index];
        Which.isShared() && !P.Staged.contains(Which.Sym))
      planRestoring(Index, Each);
  if (P.Request.IsFast && P.Request.Allowed.Fusion)
    for (Op *Loop : collect(*P.F.Body, Opcode::Loop))
      if (!P.Parallel && comesLast(*Loop))
        planParallel(*Loop);
  if (P.Request.Allowed.Sums)
    for (Op *Loop : collect(*P.F.Body, Opcode::Loop))
      if (Loop != P.Parallel && hasState(*Loop) &&
          anyOp(*Loop, [&](Op &O) { return P.Work.contains(&O); }) &&
          onlySums(*Loop))
        P.Summing.insert(Loop);
  P.Result.Needs.Assumed = Owners.Assumed;
}

void cuclad::planCooperation(Plan &P) {
  if (P.Request.side() == Side::Device)
    Planner(P).run();
}
