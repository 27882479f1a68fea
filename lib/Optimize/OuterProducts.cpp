//===- OuterProducts.cpp - Rows that a warp adds multiples of vectors to --===//
//
//   for j: for d: row[j][d] += a(j) * q[d]
//
// All lanes have the same row, and an `a` and a `q` of their own. If the lanes
// trade their q once, lane d can sum word d with no more than each lane's a.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Uniformity.h"
#include "IR/Runtime.h"
#include "Optimize/Accumulation.h"
#include "Optimize/Passes.h"

#include "llvm/ADT/MapVector.h"

using namespace cuclad;

static constexpr size_t MinWords = 8, MaxWords = 32;

namespace {

/// Sums into adjacent words whose terms have one factor in common.
struct Row {
  ArrayRef<Op *> Sums;
  Value *Scale;
  bool IsNegated;
  /// Where it is added, and from where the warp is in step until then.
  Op *Last = nullptr, *Start = nullptr;
};

} // namespace

/// What \p Sum's term is, apart from the scale and the sign of \p Like.
static Value *vectorPart(Op &Sum, const Row &Like) {
  Value *Term = Sum.operand(1);
  if (Like.IsNegated && Term->from(Opcode::Neg))
    Term = Term->Def->operand(0);
  else if (Like.IsNegated)
    return nullptr;
  Op *Product = Term->from(Opcode::Mul);
  return Product && llvm::is_contained(Product->operands(), Like.Scale)
             ? Product->operand(Product->operand(0) == Like.Scale)
             : nullptr;
}

/// The longest row that \p Run begins with. It may be empty.
static Row findRow(ArrayRef<Op *> Run) {
  Op *Negation = Run[0]->operand(1)->from(Opcode::Neg);
  Op *Product =
      (Negation ? Negation->operand(0) : Run[0]->operand(1))->from(Opcode::Mul);
  Row Best{{}, nullptr, false};
  for (Value *Scale : Product ? Product->operands() : ArrayRef<Value *>()) {
    Row Own{{}, Scale, Negation != nullptr};
    Own.Sums = Run.take_front(MaxWords).take_while(
        [&](Op *Sum) { return vectorPart(*Sum, Own); });
    if (Own.Sums.size() > Best.Sums.size())
      Best = Own;
  }
  return Best;
}

/// As far out of the loops around \p Use as \p Vector is known.
static Op &placeOfTrade(const Row &Use, ArrayRef<Value *> Vector) {
  Op *Place = Use.Last;
  for (Op *Outer = Use.Last; Outer != Use.Start;) {
    Outer = Outer->parentOp();
    if (llvm::any_of(Vector,
                     [&](Value *V) { return isDefinedInside(V, *Outer); }))
      break;
    if (Outer->repeats())
      Place = Outer;
  }
  return *Place;
}

void cuclad::sumOuterProducts(Accumulator &A) {
  Context &Ctx = *A.F.Ctx;
  Uniformity Uniform(A.F);
  std::vector<SmallVector<Op *>> Runs =
      findRuns(A, [](Op &O) { return accumulates(O, Sharing::Warp); });
  using Key = std::tuple<Region *, const Type *, std::vector<Value *>>;
  llvm::MapVector<Key, SmallVector<Row>, std::map<Key, unsigned>> Uses;
  for (ArrayRef<Op *> Run : Runs)
    while (!Run.empty()) {
      Row Found = findRow(Run);
      Run = Run.drop_front(std::max<size_t>(Found.Sums.size(), 1));
      if (Found.Sums.size() < MinWords || !Found.Scale->Ty->isReal())
        continue;
      Found.Last = A.lastOf(Found.Sums);
      Found.Start =
          Found.Last ? findCommonStart(*Found.Last, Uniform) : nullptr;
      if (!Found.Start)
        continue;
      std::vector<Value *> Vector;
      for (Op *Sum : Found.Sums)
        Vector.push_back(vectorPart(*Sum, Found));
      Uses[{Found.Last->Parent, Found.Last->operand(0)->Ty->Element, Vector}]
          .push_back(Found);
    }

  for (auto &[Shared, Rows] : Uses) {
    const auto &[Home, Element, Vector] = Shared;
    const Row &First = *llvm::min_element(Rows, [](const Row &L, const Row &R) {
      return L.Last->First < R.Last->First;
    });
    Op &Place = placeOfTrade(First, Vector);
    // The trade costs as much as a few rows do.
    if (&Place == First.Last && Rows.size() < 4)
      continue;
    Value *Sums =
        Builder(Ctx, Place).var(RuntimeCall::NewOuterSums, "_outer", Vector);
    Sums->Def->ElementType = Element;
    Sums->Def->Capacity = Vector.size();
    for (const Row &Each : Rows) {
      Builder B(Ctx, *Each.Last);
      B.runtime(
          RuntimeCall::AddToOuterSums,
          {Each.Sums[0]->operand(0), Sums,
           Each.IsNegated ? B.unary(Opcode::Neg, Each.Scale) : Each.Scale});
      for (Op *Sum : Each.Sums) {
        A.Report(*Sum, false,
                 "part of a small matrix product, which the warp makes "
                 "together");
        Sum->erase();
      }
    }
  }
}
