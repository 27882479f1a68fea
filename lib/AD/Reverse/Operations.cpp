//===- Operations.cpp - The adjoints of single operations -----------------===//

#include "AD/Reverse/Sweeps.h"
#include "AD/Rules/MathRules.h"
#include "IR/Runtime.h"
#include "Support/Compatibility.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace cuclad;

void Sweeps::reverseArithmetic(Op &O) {
  Value *G = adjointOf(O.result()), *Zero = Ctx.constant(G->Ty, 0);
  Value *X = O.operand(0), *Y = O.operands().back();
  auto Share = [&](Value *To, llvm::function_ref<Value *()> Term) {
    if (P.Active.isActive(To))
      accumulate(To, Term());
  };
  auto Primal = [&](Value *V) {
    return V->Ty->isInt() ? B.cast(recall(V), G->Ty) : recall(V);
  };
  auto Times = [&](Value *Term, Value *V) {
    return B.binary(Opcode::Mul, Term, Primal(V));
  };
  switch (O.Code) {
  case Opcode::Add:
    accumulate(X, G);
    return accumulate(Y, G);
  case Opcode::Sub:
    accumulate(X, G);
    [[fallthrough]];
  case Opcode::Neg:
    return accumulate(Y, B.unary(Opcode::Neg, G));
  case Opcode::Cast:
    return accumulate(X, G);
  case Opcode::Mul:
    if (X == Y)
      return accumulate(
          X, Times(B.binary(Opcode::Mul, Ctx.constant(G->Ty, 2), G), X));
    Share(X, [&] { return Times(G, Y); });
    return Share(Y, [&] { return Times(G, X); });
  case Opcode::Div: {
    // r = 1 / y:  _d_y -= _d_r * r * r
    if (X->equals(1) && X->Ty->isReal())
      return accumulate(
          Y, B.unary(Opcode::Neg, Times(Times(G, O.result()), O.result())));
    // r = x / y:  q = _d_r / y;  _d_x += q;  _d_y -= q * r
    Value *Quotient = B.binary(Opcode::Div, G, Primal(Y));
    accumulate(X, Quotient);
    return Share(Y, [&] {
      // An integer's r has lost its fraction.
      return B.unary(Opcode::Neg,
                     X->Ty->isInt()
                         ? B.binary(Opcode::Div, Times(Quotient, X), Primal(Y))
                         : Times(Quotient, O.result()));
    });
  }
  case Opcode::Select: {
    Value *IsTie = Ctx.boolean(P.Tied.Shared.contains(&O));
    auto Wide = [&](Value *V) { return B.cast(recall(V), Ctx.widened(V->Ty)); };
    for (auto [L, R] : P.Tied.Shared.lookup(&O))
      IsTie =
          B.binary(Opcode::And, IsTie, B.binary(Opcode::Eq, Wide(L), Wide(R)));
    auto Pick = [&](Value *Then, Value *Else) {
      Value *Taken = B.select(recall(X), Then, Else);
      return IsTie->isConstant() && !IsTie->Int
                 ? Taken
                 : B.select(IsTie,
                            B.binary(Opcode::Mul, Ctx.real(G->Ty, 0.5), G),
                            Taken);
    };
    Share(O.operand(1), [&] { return Pick(G, Zero); });
    return Share(Y, [&] { return Pick(Zero, G); });
  }
  case Opcode::Math: {
    std::optional<bool> Side;
    if (P.Tied.Sided.contains(&O))
      Side = P.Tied.Sided.lookup(&O);
    for (auto [I, V] : llvm::enumerate(O.operands()))
      Share(V, [&, I = I] {
        return mathAdjoint(B, O, I, G, Side,
                           [&](Value *Each) { return recall(Each); });
      });
    return;
  }
  default:
    llvm_unreachable(
        "the activity analysis knows an operation that has no rule");
  }
}

Op &Sweeps::addTo(Value *Adjoint, Value *Term) {
  const Type *Ty = Adjoint->Ty->Element;
  if (Ty->isInt())
    Term = B.cast(B.math(RuntimeCall::Whole, Term, Ctx.Long), Ty);
  else
    Term = B.cast(Term, Ctx.widened(Ty));
  return B.create(Opcode::Accumulate, {Adjoint, Term});
}

Value *Sweeps::recallShadow(Op &O, unsigned Operand, const Type *As) {
  Value *Shadow = B.cast(recall(P.Shadows[&O][Operand]), As);
  if (!P.ByAddress.contains({&O, Operand}))
    return Shadow;
  Value *Primal = B.cast(recall(O.operand(Operand)), As);
  auto LookUp = [&](Builder At) {
    return At.runtime(RuntimeCall::ShadowAt, Primal, As).result();
  };
  if (stripPointerCasts(P.Shadows[&O][Operand]) ==
      stripPointerCasts(O.operand(Operand)))
    return LookUp(B);
  Op &IsOwn = B.createIf(B.binary(Opcode::Eq, Shadow, Primal));
  return B.merge(IsOwn, LookUp(B.atEnd(*IsOwn.Regions[0])), Shadow);
}

///   x = *p     =>  *_d_p += _d_x
///   *p = x     =>  _d_x += *_d_p;  *_d_p = 0
///   *p += x    =>  _d_x += *_d_p
void Sweeps::reverseAccess(Op &O) {
  Value *Shadow = recallShadow(O, 0, P.Shadows[&O][0]->Ty);
  Value *Seed = O.is(Opcode::Load) ? adjointOf(O.result()) : nullptr;
  llvm::SaveAndRestore Guarded(B);
  if (P.MayLackShadow.contains(&O) && !P.ByAddress.contains({&O, 0})) {
    Value *Primal = B.cast(recall(O.operand(0)), Shadow->Ty);
    B = B.atEnd(*B.createIf(B.binary(Opcode::Ne, Shadow, Primal)).Regions[0]);
  }
  if (const Type *Real = P.IntegerShadows.lookup(&O))
    Shadow = B.cast(Shadow, Ctx.pointerTo(Real));
  Sharing How = lookupOr(P.Sharings, &O, Sharing::Nobody);
  if (O.is(Opcode::Load) && Shadow->Ty->Element->isNarrow() &&
      P.Request.side() == Side::Host) {
    B.runtime(RuntimeCall::AddToHostSums, {hostSums(), Shadow, Seed});
  } else if (O.is(Opcode::Load)) {
    Op &Sum = addTo(Shadow, Seed);
    Sum.SharedWith = How;
    Sum.IsSoleAccess = P.SoleAccesses.contains(&O);
    Sum.Capacity = P.TableSizes.lookup(&O);
  } else if (O.is(Opcode::Store)) {
    Op &Take = B.create(Opcode::Take, Shadow, Shadow->Ty->Element);
    Take.SharedWith = How;
    Take.IsSoleAccess = P.SoleAccesses.contains(&O);
    accumulate(O.operand(1), Take.result());
  } else {
    Value *G = B.cast(B.load(Shadow), Ctx.widened(Shadow->Ty->Element));
    bool Subtracts = O.Combines == Combiner::Sub;
    accumulate(O.operand(1), Subtracts ? B.unary(Opcode::Neg, G) : G);
  }
}

void Sweeps::restore(Op &Store) {
  Value *Overwritten = P.Overwritten[&Store];
  Value *Address = recall(Store.operand(0)), *Old = recall(Overwritten);
  if (!P.Contested.contains(&Store))
    return B.store(Address, Old);
  // The others saw the new value, and have nothing to restore.
  Value *New = recall(Store.operand(1));
  Value *Same = B.runtime(RuntimeCall::SameBits, {Old, New}, Ctx.Bool).result();
  B.atEnd(*B.createIf(Same).Regions[1]).store(Address, Old);
}

/// Each lane sums the adjoints of the lanes that read from it.
void Sweeps::reverseShuffle(Op &O) {
  Value *G = adjointOf(O.result());
  Op &Back = B.runtime(RuntimeCall::ShufflePullback,
                       {recall(O.operand(0)), G, recall(O.operand(2)),
                        recall(O.operand(3)),
                        Ctx.boolean(P.RegularShuffles.contains(&O))},
                       G->Ty);
  Back.FunctionName = O.FunctionName;
  accumulate(O.operand(1), Back.result());
}
