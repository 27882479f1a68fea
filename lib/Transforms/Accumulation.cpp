//===- Accumulation.cpp - How each adjoint gets to memory -----------------===//

#include "Transforms/Accumulation.h"

#include "Transforms/Passes.h"

using namespace cuclad;

/// What may be declared statically, less the scratch of clad::block_add.
static constexpr uint64_t MaxStaticShared = 47 << 10;
/// How many operations a write may be moved past.
static constexpr unsigned MaxDistance = 512;

bool Accumulator::mayTouch(Op &O, Value *Address) const {
  if (O.Effects == Effect::Pure || O.is(Opcode::Comment, Opcode::Push, Opcode::Pop))
    return false;
  if (!O.is(Opcode::Load, Opcode::Store, Opcode::Update, Opcode::Accumulate, Opcode::Take))
    return true;
  Value *Own = baseOf(Address), *Other = baseOf(O.operand(0));
  auto IsKnown = [](Value *Base) { return Base->from(Opcode::Var) || Base->TheKind == Value::Param; };
  return Own == Other || !IsKnown(Own) || !IsKnown(Other) || (!Own->Def && !Other->Def && !Disjoint);
}

bool Accumulator::canSink(Op &Sum, Op &To) const {
  unsigned Passed = 0;
  for (auto It = Sum.getIterator(); &*It != &To;)
    if (++Passed > MaxDistance || anyOp(*++It, [&](Op &O) {
          return !O.is(Opcode::Accumulate) && mayTouch(O, Sum.operand(0));
        }))
      return false;
  return true;
}

Value *Accumulator::newShared(Builder &B, const Type *Element, uint64_t Count, const std::string &Name) const {
  llvm::SmallSetVector<const Symbol *, 8> Declared;
  for (Op *Global : collect(*F.Body, Opcode::Global))
    if (Global->Sym->isShared())
      Declared.insert(Global->Sym);
  uint64_t Bytes = Element->Size * Count;
  for (const Symbol *Sym : Declared)
    Bytes += llvm::alignTo(Sym->Ty->Size, 16);
  if (Bytes > MaxStaticShared)
    return nullptr;
  return B.decay(B.global(F.Ctx->newSymbol({Name, F.Ctx->arrayOf(Element, Count), Space::Shared, false, 16})));
}

static void lowerSum(Op &Sum, Builder B) {
  Value *Address = Sum.operand(0), *Term = Sum.operand(1);
  if (Sharing(Sum.Imm) != Sharing::Nobody)
    B.verbatim(Sharing(Sum.Imm) == Sharing::Unknown ? "clad::generic_add($0, $1)" : "clad::atomic_add($0, $1)",
               {Address, Term}, nullptr, Effect::Writes);
  else if (Address->Ty->Element == Term->Ty)
    B.create(Opcode::Update, {Address, Term});
  else
    B.store(Address, B.binary(Opcode::Add, B.cast(B.load(Address), Term->Ty), Term));
  Sum.erase();
}

void cuclad::lowerAccumulation(Accumulator &A) {
  if (A.IsKernel) {
    if (A.Allowed.Tiles)
      sumOverTiles(A);
    if (A.Allowed.Runs)
      mergeNeighbours(A);
    sumOverGrid(A);
    sumInTables(A);
    sumOverWarps(A);
    for (Op *Sum : collect(*A.F.Body, Opcode::Accumulate))
      if (bool IsPlain = Sharing(Sum->Imm) == Sharing::Nobody; !baseOf(Sum->operand(0))->from(Opcode::Var))
        A.Report(*Sum, !IsPlain, IsPlain ? "a plain add, as no other thread touches its address"
                                         : "an atomic, as other threads may touch its address");
  }
  lowerTakes(A);
  for (Op *Sum : collect(*A.F.Body, Opcode::Accumulate))
    lowerSum(*Sum, Builder(*A.F.Ctx, *Sum));
}
