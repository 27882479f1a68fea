//===- Operations.cpp - The adjoints of single operations -----------------===//

#include "Reverse/MathRules.h"
#include "Reverse/Sweeps.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace cuclad;

void Sweeps::reverseArithmetic(Op &O) {
  Value *G = adjointOf(O.result()), *Zero = Ctx.constant(G->Ty, 0);
  Value *X = O.operand(0), *Y = O.operands().back();
  auto Share = [&](Value *To, llvm::function_ref<Value *()> Term) {
    if (P.Active.isActive(To))
      accumulate(To, Term());
  };
  auto Times = [&](Value *Term, Value *V) {
    return B.binary(Opcode::Mul, Term, recall(V));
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
    if (X->equals(1) && G->Ty->isReal())
      return accumulate(
          Y, B.unary(Opcode::Neg, Times(Times(G, O.result()), O.result())));
    // r = x / y:  q = _d_r / y;  _d_x += q;  _d_y -= q * r
    Value *Quotient = B.binary(Opcode::Div, G, recall(Y));
    accumulate(X, Quotient);
    return Share(
        Y, [&] { return B.unary(Opcode::Neg, Times(Quotient, O.result())); });
  }
  case Opcode::Select:
    Share(O.operand(1), [&] { return B.select(recall(X), G, Zero); });
    return Share(Y, [&] { return B.select(recall(X), Zero, G); });
  case Opcode::Math:
    for (auto [I, V] : llvm::enumerate(O.operands()))
      Share(V, [&, I = I] {
        return mathAdjoint(B, O, I, G,
                           [&](Value *Each) { return recall(Each); });
      });
    return;
  default:
    llvm_unreachable(
        "the activity analysis knows an operation that has no rule");
  }
}

///   x = *p     =>  *_d_p += _d_x
///   *p = x     =>  _d_x += *_d_p;  *_d_p = 0
///   *p += x    =>  _d_x += *_d_p
void Sweeps::reverseAccess(Op &O) {
  Value *Shadow = recall(P.Shadows[&O][0]);
  Value *Seed = O.is(Opcode::Load) ? adjointOf(O.result()) : nullptr;
  llvm::SaveAndRestore Guarded(B);
  if (P.MayLackShadow.contains(&O)) {
    Value *Primal = B.cast(recall(O.operand(0)), Shadow->Ty);
    B = B.atEnd(*B.createIf(B.binary(Opcode::Ne, Shadow, Primal)).Regions[0]);
  }
  int How = int(P.Sharings.lookup_or(&O, Sharing::Nobody));
  if (O.is(Opcode::Load)) {
    Op &Sum = B.create(Opcode::Accumulate, {Shadow, Seed});
    Sum.Imm = How;
    if (P.SoleAccesses.contains(&O))
      Sum.addOperand(Ctx.boolean(true));
    if (int64_t Entries = P.TableSizes.lookup(&O))
      Sum.addOperand(Ctx.constant(Ctx.Int, Entries));
  } else if (O.is(Opcode::Store)) {
    Op &Take = B.create(Opcode::Take, Shadow, Shadow->Ty->Element);
    Take.Imm = How;
    if (P.SoleAccesses.contains(&O))
      Take.addOperand(Ctx.boolean(true));
    accumulate(O.operand(1), Take.result());
  } else {
    Value *G = B.cast(B.load(Shadow), Ctx.widened(Shadow->Ty->Element));
    bool Subtracts = StringRef(O.Text).starts_with("atomicSub");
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
  Value *Same =
      B.verbatim("clad::same_bits($0, $1)", {Old, New}, Ctx.Bool, Effect::Pure)
          .result();
  B.atEnd(*B.createIf(Same).Regions[1]).store(Address, Old);
}

/// Each lane sums the adjoints of the lanes that read from it.
void Sweeps::reverseShuffle(Op &O) {
  StringRef Kind = StringRef(O.Text).drop_front(2).drop_back(5);
  Value *G = adjointOf(O.result());
  std::string Pattern = "clad::" + Kind.str() + "_pullback<" +
                        (P.RegularShuffles.contains(&O) ? "true" : "false") +
                        ">($0, $1, $2, $3)";
  accumulate(O.operand(1),
             B.verbatim(Pattern,
                        {recall(O.operand(0)), G, recall(O.operand(2)),
                         recall(O.operand(3))},
                        G->Ty, Effect::Collective)
                 .result());
}

/// Calls the user's rule: the arguments, the result's adjoint, and an adjoint
/// for each argument.
void Sweeps::reverseCall(Op &O) {
  Callee &Target = *O.Target;
  SmallVector<Value *> Operands, Adjoints;
  SmallVector<std::string> Holes;
  auto Refuse = [&](const std::string &Why, const char *Advice) {
    P.refuse(O.Where, "cannot use '" + Target.Pullback + "' here: " + Why,
             Advice);
  };
  auto Temporary = [&](Value *Initial) {
    Value *Var = B.var(Initial->Ty);
    B.store(Var, Initial);
    return Var;
  };
  auto Pass = [&](Value *V, char Sign) {
    Holes.push_back(Sign + std::to_string(Operands.size()));
    Operands.push_back(V);
  };

  for (auto [I, Param] : llvm::enumerate(Target.Parameters)) {
    Value *V = O.operand(I), *Shadow = P.Shadows[&O][I];
    if (Param.How == Passing::Result)
      return Refuse("the function returns an object",
                    "return it through a pointer");
    if (Value *Referent = P.Referents.lookup({&O, I})) {
      Pass(Temporary(recall(Referent)), '@');
      Value *Seed = Ctx.constant(Referent->Ty, 0);
      if (Shadow && !V->Ty->PointsToConst) {
        Op &Take = B.create(Opcode::Take, recall(Shadow), Referent->Ty);
        Take.Imm = int(P.Request.side() == Side::Host ? Sharing::Nobody
                                                      : Sharing::Unknown);
        Seed = Take.result();
      }
      Adjoints.push_back(Temporary(Seed));
      continue;
    }
    Pass(recall(V),
         Param.How == Passing::Scalar || Param.Name == "self" ? '$' : '@');
    if (!V->Ty->isPointer()) {
      Adjoints.push_back(Temporary(Ctx.constant(V->Ty, 0)));
      continue;
    }
    const ObjectSet &Objects = Pointers->of(V);
    // The rule must see memory as the call found it, so the call's own writes
    // count too.
    if (Memory->mayBeOverwritten({&O, Pointers->closure(Objects), nullptr},
                                 Innermost->Forward->Replayed))
      return Refuse("the memory that argument " + std::to_string(I + 1) +
                        " points to may change before the reverse sweep",
                    "pass a pointer to const that nothing overwrites, or pass "
                    "the numbers by "
                    "value or by reference");
    if (Shadow && P.Request.isKernel() &&
        Pointers->any(Objects, [](const Object &Each) {
          return Each.TheKind != Object::Local;
        }))
      return Refuse("threads may share the adjoint of argument " +
                        std::to_string(I + 1),
                    "pass the numbers by value or by reference, or copy them "
                    "to a local array");
    Adjoints.push_back(Shadow ? recall(Shadow)
                              : Ctx.constant(Ctx.pointerTo(V->Ty->Element), 0));
  }
  if (!O.Results.empty())
    Pass(P.Active.isActive(O.result())
             ? B.cast(adjointOf(O.result()), O.result()->Ty)
             : Ctx.constant(O.result()->Ty, 0),
         '$');
  for (Value *Adjoint : Adjoints)
    Pass(Adjoint, '$');
  B.verbatim(Target.Pullback + "(" + llvm::join(Holes, ", ") + ")", Operands);

  for (auto [I, V] : llvm::enumerate(O.operands())) {
    Value *Shadow = P.Shadows[&O][I];
    if (!V->Ty->isPointer())
      accumulate(V, B.load(Adjoints[I]));
    else if (Shadow && P.Referents.contains({&O, I}))
      B.create(Opcode::Accumulate,
               {recall(Shadow),
                B.cast(B.load(Adjoints[I]), Ctx.widened(V->Ty->Element))})
          .Imm = int(P.Request.side() == Side::Host ? Sharing::Nobody
                                                    : Sharing::Unknown);
  }
}
