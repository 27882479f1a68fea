//===- LaneGroups.cpp - Sums into a tile whose cells lanes have in common -===//
//
//   _d_a[k][8 * ty + i] += x[i], for i from 0 to 7
//
// All lanes of a row add to the same eight cells, and in shared memory their
// atomics would take turns. Instead they trade halves of their terms until each
// has one cell's sum. Which lanes make a row depends on the block's shape, so
// they find that out when they run, outside the loops.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Induction.h"
#include "Analysis/LinearForm.h"
#include "Analysis/Sources.h"
#include "Analysis/Uniformity.h"
#include "IR/Runtime.h"
#include "Optimize/Accumulation.h"

#include "llvm/ADT/bit.h"

using namespace cuclad;

static constexpr uint64_t MaxWords = 16, MaxTrips = 16, MaxOperations = 1024;

/// Whether \p Sum is into a tile, at a place that follows from the thread's
/// indices and that loses some of one. \p Asked has a bit for each that the
/// kernel reads.
static bool isSharedByLanes(Op &Sum, unsigned Asked) {
  if (!accumulates(Sum, Sharing::Anyone))
    return false;
  Value *Address = Sum.operand(0), *Root = rootOf(Address);
  const Type *Ty = Address->Ty->Element;
  if (!Root || !isInShared(Root) || !Ty->isReal() || Ty->isNarrow() ||
      Address->Ty->PointsToVolatile || comesFromData(Address))
    return false;
  auto Loses = [](Value *V) {
    return V->Def->is(Opcode::Div, Opcode::Rem, Opcode::Shr, Opcode::And);
  };
  for (Value *V : sourcesOf(Address, Loses))
    if (V->from(Opcode::Builtin))
      Asked &= ~(1U << V->Def->Coordinate);
  return Asked & ((1U << BlockIdx) - 1);
}

static bool isInvariantIn(Value *V, Op &Outer) {
  return !isDefinedInside(V, Outer) ||
         (V->producer() && isSpeculatable(*V->Def) &&
          llvm::all_of(V->Def->operands(), [&](Value *Each) {
            return isInvariantIn(Each, Outer);
          }));
}

namespace {

class Grouper {
public:
  explicit Grouper(Accumulator &A) : A(A), Ctx(*A.F.Ctx), Uniform(A.F) {}
  /// \p Sums are in the order of their \p Offsets, which are in bytes.
  void add(ArrayRef<Op *> Sums, ArrayRef<int64_t> Offsets);

private:
  using Terms = SmallVector<std::pair<Value *, int64_t>>;
  Value *groupsFor(Op &Sum);

  Accumulator &A;
  Context &Ctx;
  Uniformity Uniform;
  std::map<std::pair<Op *, Terms>, Value *> Known;
};

} // namespace

/// Compares the parts of the address that may differ between lanes.
Value *Grouper::groupsFor(Op &Sum) {
  Op *Start = findCommonStart(Sum, Uniform), *Place = &Sum;
  Terms Own;
  LinearForm Form(Sum.operand(0));
  for (Value *V : Form.Order)
    if (!Start || Uniform.of(V) == Uniformity::Thread)
      Own.emplace_back(V, Form.Terms[V]);
  while (Start && Place != Start && llvm::all_of(Own, [&](const auto &Term) {
           return isInvariantIn(Term.first, *Place->parentOp());
         }))
    Place = Place->parentOp();
  Value *&Groups = Known[{Place, Own}];
  if (Groups)
    return Groups;
  Builder B(Ctx, *Place);
  Cloner Copier;
  Copier.Outside = [&](Value *V) {
    return isDefinedInside(V, *Place) ? Copier.clone(*V->Def, B).result() : V;
  };
  Value *Key = Ctx.constant(Ctx.Unsigned, 0);
  for (auto [V, Factor] : Own) {
    Value *Term = Copier.map(V);
    if (Term->Ty->isPointer())
      Term = B.cast(Term, Ctx.Size);
    Key = B.binary(Opcode::Add, Key,
                   B.binary(Opcode::Mul, B.cast(Term, Ctx.Unsigned),
                            Ctx.constant(Ctx.Unsigned, Factor)));
  }
  return Groups = B.var(RuntimeCall::NewLaneGroups, "_groups", Key);
}

void Grouper::add(ArrayRef<Op *> Sums, ArrayRef<int64_t> Offsets) {
  size_t Count = Sums.size();
  Op *Last = llvm::has_single_bit(Count) && Count <= MaxWords ? A.lastOf(Sums)
                                                              : nullptr;
  if (!Last) {
    size_t Half = llvm::bit_floor(Count - 1);
    add(Sums.take_front(Half), Offsets.take_front(Half));
    return add(Sums.drop_front(Half), Offsets.drop_front(Half));
  }
  auto Size = int64_t(Sums[0]->operand(0)->Ty->Element->Size);
  size_t Width = std::min<size_t>(Count, 16 / Size);
  for (size_t I = 1; I < Count; ++I)
    while (I % Width && Offsets[I] != Offsets[I - 1] + Size)
      Width /= 2;
  Value *Groups = groupsFor(*Last);
  Op &Call =
      Builder(Ctx, *Last)
          .runtime(RuntimeCall::AddInGroups, {Sums[0]->operand(0), Groups});
  Call.Capacity = Width;
  for (auto [Sum, Offset] : llvm::zip(Sums, Offsets)) {
    A.Report(*Sum, false,
             "a sum over the lanes that share its cell of the tile");
    Call.addOperand(Ctx.constant(Ctx.Int, (Offset - Offsets[0]) / Size));
    Call.addOperand(Sum->operand(1));
    Sum->erase();
  }
}

void cuclad::sumInLaneGroups(Accumulator &A) {
  unsigned Asked = builtinsReadBy(A.F);
  auto Qualifies = [&](Op &O) { return isSharedByLanes(O, Asked); };
  if (!anyOp(*A.F.Body, Qualifies))
    return;
  // The more terms a lane has at once, the fewer shuffles each takes.
  bool Changed = false;
  for (Op *Loop : collect(*A.F.Body, Opcode::Loop)) {
    uint64_t Trips = tripCountOf(*A.F.Ctx, *Loop).value_or(0);
    if (Trips && Trips <= MaxTrips && mayUnrollFully(*Loop) &&
        Trips * Loop->body().Ops.size() <= MaxOperations &&
        llvm::any_of(Loop->body().Ops, Qualifies) &&
        llvm::all_of(Loop->body().Ops,
                     [](Op &O) { return O.Regions.empty(); })) {
      unroll(*A.F.Ctx, *Loop);
      Changed = true;
    }
  }
  if (Changed) {
    normalize(A.F);
    mergeRepeats(A);
  }

  Grouper Lanes(A);
  for (const Cluster &Each : findClusters(A, Qualifies))
    Lanes.add(llvm::to_vector(llvm::make_second_range(Each)),
              llvm::to_vector_of<int64_t>(llvm::make_first_range(Each)));
}
