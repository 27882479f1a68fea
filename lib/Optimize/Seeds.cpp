//===- Seeds.cpp - Reading an adjoint and zeroing it ----------------------===//
//
// On a GPU, a store that closely follows a load of the same global address is
// several times slower than one that comes later, or than an exchange.
//
//===----------------------------------------------------------------------===//

#include "IR/Runtime.h"
#include "Optimize/Accumulation.h"

using namespace cuclad;

static void storeZero(Builder B, Value *Address) {
  B.store(Address, B.Ctx->constant(Address->Ty->Element, 0));
}

/// Whether the loop's control and \p Take's address need nothing but
/// arithmetic.
static bool canZeroAfterLoop(Op &Take) {
  Op &Loop = *Take.parentOp();
  llvm::SetVector<Value *> Slice;
  Slice.set_union(
      std::array{Take.operand(0), Loop.Regions[0]->yield().operand(0)});
  for (size_t I = 0; I < Slice.size(); ++I) {
    Value *V = Slice[I];
    if (!isDefinedInside(V, Loop))
      continue;
    if (V->Def == &Loop)
      Slice.insert(Loop.body().yield().operand(V->Index));
    else if (isSpeculatable(*V->Def))
      Slice.set_union(V->Def->operands());
    else
      return false;
  }
  return true;
}

/// The rest of the copied loop is dead code.
static void zeroAfterLoop(Context &Ctx, Op &Take) {
  Op &Loop = *Take.parentOp();
  Builder B = Builder(Ctx, Loop).atEnd(*Loop.Parent);
  Cloner Copier;
  Op &Copy = Copier.cloneShell(Loop, B);
  for (auto [Old, New] : llvm::zip(Loop.Regions, Copy.Regions)) {
    Builder Inside = B.atEnd(*New);
    for (Op &O : llvm::drop_end(Old->Ops))
      if (isSpeculatable(O))
        Copier.clone(O, Inside);
      else
        for (Value *V : O.Results)
          Copier.Values[V] = Ctx.undefined(V->Ty);
    for (Value *V : Copier.map(Old->yield().operands()))
      New->yield().addOperand(V);
  }
  storeZero(B.atEnd(Copy.body()), Copier.map(Take.operand(0)));
}

/// Zeroes the adjoint that \p Take reads, as late as may be. If the next access
/// adds to it, that becomes the store. Declines where that would be slow.
static bool zeroLate(Accumulator &A, Op &Take) {
  Value *Address = Take.operand(0), *Base = baseOf(Address);
  bool IsSlow = A.IsKernel && !Base->Def;
  // A second operand says that no other access has this address.
  bool IsAlone = Take.IsSoleAccess;
  Op *Outer = Take.parentOp();
  bool InLoop = Outer && Outer->is(Opcode::Loop) && !Outer->IsParallel;
  if (IsAlone && InLoop && canZeroAfterLoop(Take)) {
    zeroAfterLoop(*A.F.Ctx, Take);
    return true;
  }

  Builder B = Builder(*A.F.Ctx, Take).after(Take);
  bool IsUsed = false;
  for (unsigned Passed = 0;
       (IsAlone || Passed < MaxDistance) && !B.Before->is(Opcode::Yield);
       ++Passed) {
    Op &Next = *B.Before;
    if (accumulates(Next, Sharing::Nobody) && Next.operand(0) == Address) {
      B.store(Address, Next.operand(1));
      Next.erase();
      return true;
    }
    if (!IsAlone &&
        (anyOp(Next, [&](Op &O) { return A.mayTouch(O, Address); }) ||
         (!A.Disjoint && !Next.Regions.empty())))
      break;
    IsUsed |= anyOp(Next, [&](Op &O) {
      return llvm::is_contained(O.operands(), Take.result());
    });
    B = B.after(Next);
  }
  if (IsSlow && !Take.result()->Users.empty() && (InLoop || !IsUsed))
    return false;
  storeZero(B, Address);
  return true;
}

void cuclad::lowerTakes(Accumulator &A) {
  for (Op *Take : collect(*A.F.Body, Opcode::Take)) {
    Builder B(*A.F.Ctx, *Take);
    Value *Address = Take->operand(0), *Seed = nullptr;
    if (Take->SharedWith == Sharing::Nobody && zeroLate(A, *Take)) {
      Seed = Take->IsSoleAccess ? A.loadEarly(*Take) : B.load(Address);
      if (!Seed->Name.empty())
        Seed->Name = "_seed";
    } else {
      bool IsKnown = Take->SharedWith != Sharing::Unknown;
      Seed = B.runtime(IsKnown ? RuntimeCall::AtomicTake
                               : RuntimeCall::GenericTake,
                       Address, Take->result()->Ty)
                 .result();
    }
    Take->result()->replaceWith(Seed);
    Take->erase();
  }
}
