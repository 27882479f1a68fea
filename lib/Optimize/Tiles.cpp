//===- Tiles.cpp - Sums into a shared tile that a loop reads --------------===//
//
//   for k: _d_a[ty][k] += seed * b[k][tx]
//
// All threads of a row add to each cell. If the loop has as many trips as the
// row has threads, loop and thread can swap, and each cell gets one sum:
//
//   seeds[ty][tx] = seed; barrier;
//   _d_a[ty][tx] += sum over j of seeds[ty][j] * b[tx][j]
//
//===----------------------------------------------------------------------===//

#include "Analysis/Sources.h"
#include "Analysis/Uniformity.h"
#include "Optimize/Accumulation.h"
#include "Optimize/Passes.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/MapVector.h"

using namespace cuclad;

static constexpr uint64_t MinTrips = 4, MaxTrips = 32, MaxStaged = 2,
                          MaxBlock = 1024;

namespace {

/// What a value is computed from, as far back as any thread could follow it.
struct Slice {
  /// A bit for each of threadIdx's dimensions.
  unsigned Dimensions = 0;
  /// Values from before the loop that only their own thread has.
  llvm::SetVector<Value *> Private;
  bool IsPortable = true, Loads = false;
  llvm::DenseSet<Value *> Seen;
};

class Swapper {
public:
  Swapper(Accumulator &A, Op &Loop, const Uniformity &Uniform)
      : A(A), Ctx(*A.F.Ctx), Loop(Loop), Uniform(Uniform) {}
  bool run(unsigned Asked);

private:
  bool isRecomputed(Value *V) const;
  void trace(Value *V, Slice &Into) const;
  Value *rebuild(Value *V, Builder &B, ValueMap &Known, int Dimension,
                 Value *Index) const;
  Value *builtin(Builder &B, int Which) const;
  Value *threadNumber(Builder &B, int Dimension = -1,
                      Value *Index = nullptr) const;
  void gather(Op &Sum, int Dimension, Builder B);

  Accumulator &A;
  Context &Ctx;
  Op &Loop;
  const Uniformity &Uniform;
  int64_t Trips = 0;
  llvm::MapVector<Value *, Value *> Stages;
};

} // namespace

bool Swapper::isRecomputed(Value *V) const {
  return V->producer() && (isDefinedInside(V, Loop) ||
                           (Uniform.of(V) == Uniformity::Thread &&
                            isSpeculatable(*V->Def) && !V->Ty->isReal()));
}

void Swapper::trace(Value *V, Slice &Into) const {
  if (!Into.Seen.insert(V).second || V == Loop.Args[0])
    return;
  if (!isRecomputed(V)) {
    Into.IsPortable &= !isDefinedInside(V, Loop);
    if (Uniform.of(V) == Uniformity::Thread)
      Into.IsPortable &= Into.Private.insert(V) && !V->Ty->isPointer();
    return;
  }
  Op &O = *V->Def;
  if (O.is(Opcode::Builtin) && O.Coordinate < BlockIdx)
    Into.Dimensions |= 1U << O.Coordinate;
  Into.Loads |= O.is(Opcode::Load);
  Into.IsPortable &= isSpeculatable(O) || O.is(Opcode::Load);
  for (Value *Operand : O.operands())
    trace(Operand, Into);
}

Value *Swapper::builtin(Builder &B, int Which) const {
  Op &Read = B.create(Opcode::Builtin, {}, Ctx.Unsigned);
  Read.Coordinate = Which;
  return Read.result();
}

/// In the block, for the thread that differs from this one in \p Dimension.
Value *Swapper::threadNumber(Builder &B, int Dimension, Value *Index) const {
  auto At = [&](int D) {
    return D == Dimension ? Index : builtin(B, ThreadIdx + D);
  };
  Value *Width =
      Dimension == 0 ? Ctx.constant(Ctx.Unsigned, Trips) : builtin(B, BlockDim);
  return B.binary(Opcode::Add, B.binary(Opcode::Mul, At(1), Width), At(0));
}

/// \p V as the thread with \p Index in \p Dimension would compute it.
Value *Swapper::rebuild(Value *V, Builder &B, ValueMap &Known, int Dimension,
                        Value *Index) const {
  if (Value *Made = Known.lookup(V))
    return Made;
  if (Value *Stage = Stages.lookup(V))
    return Known[V] =
               B.load(B.offset(Stage, threadNumber(B, Dimension, Index)));
  if (!isRecomputed(V))
    return V;
  if (V->from(Opcode::Builtin) && V->Def->Coordinate == Dimension)
    return Index;
  SmallVector<Value *> Operands;
  for (Value *Operand : V->Def->operands())
    Operands.push_back(rebuild(Operand, B, Known, Dimension, Index));
  Value *Made = B.cloneShell(*V->Def, Operands).result();
  if (!isDefinedInside(V, Loop))
    Made->Name.clear();
  return Known[V] = Made;
}

void Swapper::gather(Op &Sum, int Dimension, Builder B) {
  Value *Own = builtin(B, ThreadIdx + Dimension),
        *Count = Ctx.constant(Ctx.Unsigned, Trips);
  ValueMap Outside;
  Outside[Loop.Args[0]] = B.cast(Own, Loop.Args[0]->Ty);
  ValueMap Known = Outside;
  Op &Others = B.createFor(Ctx.constant(Ctx.Unsigned, 0), Opcode::Lt, Count, 1,
                           "_other");
  Value *Total = B.carry(Others, Ctx.constant(Sum.operand(1)->Ty, 0), "_sum");
  Builder Inside = B.atEnd(Others.body());
  // Lanes start at different places, so that a column is no bank conflict.
  Value *Index =
      Dimension ? Others.Args[0]
                : Inside.binary(Opcode::Rem,
                                Inside.binary(Opcode::Add, Others.Args[0], Own),
                                Count);
  Others.body().yield().setOperand(
      1,
      Inside.binary(Opcode::Add, Total,
                    rebuild(Sum.operand(1), Inside, Known, Dimension, Index)));
  B.cloneShell(Sum, {rebuild(Sum.operand(0), B, Outside, Dimension, Own),
                     Others.Results[1]})
      .Capacity = 0;
}

/// \p Asked has a bit for each of threadIdx's dimensions that the kernel reads.
bool Swapper::run(unsigned Asked) {
  Trips = int64_t(countdownOf(Ctx, Loop));
  if (uint64_t(Trips) < MinTrips || uint64_t(Trips) > MaxTrips)
    return false;
  for (Op *Outer = Loop.parentOp(); Outer; Outer = Outer->parentOp())
    if (!Uniform.keepsTogether(*Outer))
      return false;

  llvm::DenseSet<Value *> Written;
  for (Op &O : Loop.body().Ops) {
    if (O.is(Opcode::Accumulate))
      Written.insert(baseOf(O.operand(0)));
    else if (!O.Regions.empty() ||
             (O.Effects != Effect::Pure && !O.is(Opcode::Load)))
      return false;
  }
  if (anyOp(Loop.body(), [&](Op &O) {
        return O.is(Opcode::Load) && Written.contains(baseOf(O.operand(0)));
      }))
    return false;

  llvm::MapVector<Op *, int> Chosen;
  for (Op &Sum : Loop.body().Ops) {
    Op *Tile = accumulates(Sum, Sharing::Anyone)
                   ? baseOf(Sum.operand(0))->from(Opcode::Global)
                   : nullptr;
    if (!Tile || !Tile->Sym->isShared())
      continue;
    Slice Address, Term;
    trace(Sum.operand(0), Address);
    trace(Sum.operand(1), Term);
    unsigned Free = Asked & ~Address.Dimensions & 3;
    if (!Free || !Address.IsPortable || Address.Loads ||
        !Address.Private.empty() || !Term.IsPortable)
      continue;
    Chosen[&Sum] = Free & 1 ? 0 : 1;
    for (Value *V : Term.Private)
      Stages[V] = nullptr;
  }
  if (Chosen.empty() || Stages.size() > MaxStaged)
    return false;
  Builder B(Ctx, Loop);
  for (auto &[V, Stage] : Stages) {
    Stage = A.newShared(B, V->Ty, MaxBlock, "_all" + V->Name);
    if (!Stage)
      return false;
  }

  // Any other shape of block gets the loop as it is.
  Value *Fits = B.binary(Opcode::Eq, builtin(B, BlockDim + 2),
                         Ctx.constant(Ctx.Unsigned, 1));
  for (int D : {0, 1})
    if (llvm::is_contained(llvm::make_second_range(Chosen), D))
      Fits = B.binary(Opcode::And, Fits,
                      B.binary(Opcode::Eq, builtin(B, BlockDim + D),
                               Ctx.constant(Ctx.Unsigned, Trips)));
  Op &If = B.createIf(Fits);
  Builder Then = B.atEnd(*If.Regions[0]);
  for (auto [V, Stage] : Stages)
    Then.store(Then.offset(Stage, threadNumber(Then)), V);
  Then.barrier();
  Cloner Copier;
  Op &Rest = Copier.clone(Loop, Then);
  for (auto [Sum, Dimension] : Chosen) {
    A.Report(*Sum, false,
             "summed by the thread that owns its cell of the tile");
    gather(*Sum, Dimension, Then);
    Copier.Ops[Sum]->erase();
  }
  // The stages will be written again.
  auto Later =
      llvm::make_range(std::next(Loop.getIterator()), Loop.Parent->Ops.end());
  if (llvm::none_of(Later, [](Op &O) { return O.is(Opcode::Barrier); }))
    Then.barrier();

  Loop.moveBefore(If.Regions[1]->yield());
  // Unrolled, it would decide how many registers the kernel takes.
  Loop.Unrolling = 1;
  for (auto [Swapped, Plain] : llvm::zip(Rest.Results, Loop.Results)) {
    Plain->replaceWith(B.merge(If, Swapped, Ctx.undefined(Plain->Ty)));
    If.Regions[1]->yield().setOperand(Plain->Index, Plain);
  }
  return true;
}

void cuclad::sumOverTiles(Accumulator &A) {
  unsigned Asked = builtinsReadBy(A.F);
  if (Asked >> (ThreadIdx + 2) & 1)
    return;
  Uniformity Uniform(A.F);
  bool Changed = false;
  for (Op *Loop : collect(*A.F.Body, Opcode::Loop))
    Changed |= Swapper(A, *Loop, Uniform).run(Asked);
  if (Changed)
    normalize(A.F);
}
