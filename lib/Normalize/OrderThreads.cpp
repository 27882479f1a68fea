//===- OrderThreads.cpp - Barriers that the original does without ---------===//
//
//   if (t < 16) s[t] += s[t + 16];
//   if (t < 8) s[t] += s[t + 8];
//
// This works because a warp runs in step, and a thread that reads early usually
// beats one that writes late. The reverse sweep has no such luck, so the order
// of the statements is made explicit. convergeBarriers then sees to it that all
// threads meet the new barriers.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Induction.h"
#include "Analysis/LinearForm.h"
#include "Analysis/Uniformity.h"
#include "Normalize/Passes.h"

#include "llvm/ADT/MapVector.h"

using namespace cuclad;

namespace {

class Orderer {
public:
  explicit Orderer(Function &F);
  void run();

private:
  bool isSeparated(const Op &Earlier, const Op &Later) const;
  bool mayMeet(const Op &Earlier, const Op &Later) const;
  bool areNeighbours(Value *A, Value *B) const;
  void orderShared(ArrayRef<Op *> Accesses);
  void orderGlobal(ArrayRef<Op *> Accesses);

  Function &F;
  Uniformity Uniform;
  SmallVector<Op *> Barriers;
  /// Operations in front of which a barrier is wanted.
  llvm::SetVector<Op *> Wanted;
};

} // namespace

Orderer::Orderer(Function &F)
    : F(F), Uniform(F, /*Hopeful=*/true), Barriers(collect(*F.Body, [](Op &O) {
        return O.is(Opcode::Barrier, Opcode::WarpBarrier);
      })) {
  F.number();
}

static Region *commonRegion(const Op &A, const Op &B) {
  Region *R = A.Parent;
  while (!R->encloses(B.Parent))
    R = R->parent();
  return R;
}

/// The operation of \p R that is \p O, or holds it.
static Op &ancestorIn(const Region *R, Op &O) {
  return O.Parent == R ? O : ancestorIn(R, *O.parentOp());
}

static Op *loopAround(const Region *R) {
  while (R->Owner && !R->Owner->repeats())
    R = R->parent();
  return R->Owner;
}

/// If \p Later stands first, it is that of the next trip.
bool Orderer::isSeparated(const Op &Earlier, const Op &Later) const {
  bool Wraps = Later.First < Earlier.First;
  const Op *Loop = loopAround(commonRegion(Earlier, Later));
  return llvm::any_of(Barriers, [&](Op *Barrier) {
    bool Follows = Barrier->First > Earlier.First;
    bool Precedes = Barrier->First < Later.First;
    // One in a branch of its own may be skipped.
    const Op *Branch = Barrier->parentOp();
    bool IsMet = !Branch || Branch->repeats() || Earlier.isInside(*Branch) ||
                 Later.isInside(*Branch);
    return IsMet && (Wraps ? Barrier->isInside(*Loop) && (Follows || Precedes)
                           : Follows && Precedes);
  });
}

bool Orderer::mayMeet(const Op &Earlier, const Op &Later) const {
  return (Earlier.First < Later.First ||
          loopAround(commonRegion(Earlier, Later))) &&
         !isSeparated(Earlier, Later);
}

/// Whether \p B is what \p A is in another lane of the warp: a few lanes away,
/// or by a distance that a loop halves or doubles.
bool Orderer::areNeighbours(Value *A, Value *B) const {
  constexpr int64_t WarpSize = 32;
  LinearForm From(A), To(B);
  int64_t Stride = 0;
  for (auto [V, Factor] : From.Terms) {
    if (Op *Index = V->from(Opcode::Builtin);
        Index && Index->Coordinate == ThreadIdx)
      Stride = Factor;
    To.Terms[V] -= Factor;
    if (!To.Terms[V])
      To.Terms.erase(V);
  }
  int64_t Distance = std::abs(To.Constant - From.Constant);
  if (Stride <= 0 || To.Terms.size() > 1)
    return false;
  if (To.Terms.empty())
    return Distance && Distance % Stride == 0 && Distance < WarpSize * Stride;
  auto [V, Factor] = *To.Terms.begin();
  return !Distance && std::abs(Factor) == Stride && V->TheKind == Value::Arg &&
         Uniform.of(V) != Uniformity::Thread && !inductionOf(V);
}

void Orderer::orderShared(ArrayRef<Op *> Accesses) {
  auto IsVolatile = [](Op *O) { return O->operand(0)->Ty->PointsToVolatile; };
  for (Op *Write : Accesses) {
    if (Write->is(Opcode::Load) || llvm::none_of(Accesses, [&](Op *Read) {
          return Read->is(Opcode::Load) &&
                 (IsVolatile(Read)
                      ? Read->operand(0) != Write->operand(0)
                      : areNeighbours(Write->operand(0), Read->operand(0))) &&
                 mayMeet(*Write, *Read);
        }))
      continue;
    // In step, all lanes have also read before any of them writes.
    Wanted.insert(Write);
    Wanted.insert(&*std::next(Write->getIterator()));
  }
  for (Op *Write : Accesses)
    if (!Write->is(Opcode::Load) && IsVolatile(Write) &&
        llvm::any_of(Accesses, [&](Op *Read) {
          return Read->is(Opcode::Load) && IsVolatile(Read) &&
                 Read->operand(0) != Write->operand(0) &&
                 mayMeet(*Read, *Write);
        }))
      Wanted.insert(Write);
}

/// An element that a whole block picks is some thread's own, too.
void Orderer::orderGlobal(ArrayRef<Op *> Accesses) {
  auto LevelOf = [&](Op *O) { return Uniform.of(O->operand(0)); };
  for (Op *Picked : Accesses)
    for (Op *Own : Accesses) {
      if (LevelOf(Picked) != Uniformity::Block ||
          LevelOf(Own) != Uniformity::Thread ||
          (Picked->is(Opcode::Load) && Own->is(Opcode::Load)))
        continue;
      auto [Earlier, Later] = std::minmax(
          Picked, Own, [](Op *A, Op *B) { return A->First < B->First; });
      Region *Common = commonRegion(*Earlier, *Later);
      Op &Second = ancestorIn(Common, *Later);
      if (!Earlier->isInside(Second) && !loopAround(Common) &&
          !isSeparated(*Earlier, *Later))
        Wanted.insert(&Second);
    }
}

/// A thread that waits for another in a loop would keep it from a barrier.
static bool mayPoll(Op &O) {
  return !O.Results.empty() && !O.result()->Ty->isReal() &&
         loopAround(O.Parent) &&
         (O.is(Opcode::Atomic)
              ? O.hasUsedResult()
              : O.is(Opcode::Load) && O.operand(0)->Ty->PointsToVolatile);
}

static bool followsBarrier(Op &O) {
  for (Op &Before :
       llvm::reverse(llvm::make_range(O.Parent->Ops.begin(), O.getIterator())))
    if (Before.Effects != Effect::Pure || !Before.Regions.empty())
      return Before.is(Opcode::Barrier);
  return false;
}

static bool isInRecursion(const Op &O) {
  return O.parentOp() &&
         (O.parentOp()->is(Opcode::Recursion) || isInRecursion(*O.parentOp()));
}

void Orderer::run() {
  llvm::MapVector<const Symbol *, SmallVector<Op *>> Shared;
  llvm::MapVector<Value *, SmallVector<Op *>> Global;
  walk(*F.Body, [&](Op &O) {
    if (!O.is(Opcode::Load, Opcode::Store) || isInRecursion(O) ||
        !O.operand(0)->Ty->Element->isReal())
      return;
    Value *Base = baseOf(O.operand(0));
    if (Base->TheKind == Value::Param && !Base->Ty->PointsToConst)
      Global[Base].push_back(&O);
    else if (Base->from(Opcode::Global) && Base->Def->Sym->isShared())
      Shared[Base->Def->Sym].push_back(&O);
  });
  for (auto &[Sym, Accesses] : Shared)
    orderShared(Accesses);
  for (auto &[Param, Accesses] : Global)
    orderGlobal(Accesses);
  for (Op *O : Wanted)
    if (!followsBarrier(*O))
      Builder(*F.Ctx, *O).barrier();

  // Barriers now do what 'volatile' was there for.
  for (auto &[Sym, Accesses] : Shared)
    for (Op *O : Accesses)
      if (const Type *Ty = O->operand(0)->Ty; Ty->PointsToVolatile)
        O->setOperand(
            0, Builder(*F.Ctx, *O)
                   .cast(O->operand(0),
                         F.Ctx->pointerTo(Ty->Element, Ty->PointsToConst)));
}

void cuclad::orderThreads(Function &F) {
  if (!anyOp(*F.Body, mayPoll))
    Orderer(F).run();
}
