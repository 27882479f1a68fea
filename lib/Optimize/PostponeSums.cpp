//===- PostponeSums.cpp - Time loops that need not wait for their kernels -===//
//
// The adjoint of an argument by value comes from the device, and to read it
// stops the host. A loop that only adds multiples of it to a sum can go on:
//
//   for (...) {                          pending = 0;
//     k_pullback<<<...>>>(&t);     =>    for (...) {
//     sum += s * t;                        k_pullback<<<...>>>(&t);
//   }                                      addLater(&pending, s, &t);
//                                        }
//                                        sum += total(&pending);
//
//===----------------------------------------------------------------------===//

#include "IR/Runtime.h"
#include "Optimize/Passes.h"

#include "llvm/ADT/MapVector.h"

using namespace cuclad;

namespace {

/// One way from a kernel's result to a sum.
struct Term {
  /// A result of the loop, or the address that it updates.
  Value *Sum = nullptr;
  /// Mul or Div, each with the other operand.
  SmallVector<std::pair<Opcode, Value *>> Factors;
  bool IsNegated = false;
};

class Postponer {
public:
  Postponer(Context &Ctx, Op &Loop);
  bool postpone(Op &Read);

private:
  bool addsTo(Value *V, DenseMap<Value *, bool> &Known) const;
  bool isOnlyUpdated(Value *Address) const;
  bool follow(Value *V, const Op &Read, const Term &SoFar,
              SmallVector<Term> &Terms) const;
  Value *pendingFor(Value *Sum);

  Context &Ctx;
  Op &Loop;
  /// The partial sums that nothing else reads, each with the loop's result.
  DenseMap<Value *, Value *> Sums;
  DenseMap<Value *, Value *> Pending;
};

} // namespace

/// Whether \p V is a \p Known sum plus other terms, on every path.
bool Postponer::addsTo(Value *V, DenseMap<Value *, bool> &Known) const {
  if (auto Found = Known.find(V); Found != Known.end())
    return Found->second;
  Op *O = isDefinedInside(V, Loop) ? V->producer() : nullptr;
  bool Adds = false;
  if (O && O->is(Opcode::Add, Opcode::Sub))
    Adds = addsTo(O->operand(0), Known) ||
           (O->is(Opcode::Add) && addsTo(O->operand(1), Known));
  else if (O && O->is(Opcode::If))
    Adds = llvm::all_of(O->Regions, [&](Region *Arm) {
      return addsTo(Arm->yield().operand(V->Index), Known);
    });
  return Known[V] = Adds;
}

Postponer::Postponer(Context &Ctx, Op &Loop) : Ctx(Ctx), Loop(Loop) {
  for (Value *Arg : Loop.Args) {
    DenseMap<Value *, bool> Known = {{Arg, true}};
    if (!Arg->Ty->isReal() ||
        !addsTo(Loop.body().yield().operand(Arg->Index), Known))
      continue;
    SmallVector<Value *> Partial;
    for (auto [V, Adds] : Known)
      if (Adds)
        Partial.push_back(V);
    // Each step takes one, as do each arm of a branch and the loop's end.
    size_t Needed = 1, Uses = 0;
    for (Value *V : Partial) {
      Uses += V->Users.size();
      Needed += V == Arg ? 0 : V->from(Opcode::If) ? 2 : 1;
    }
    if (Uses == Needed)
      for (Value *V : Partial)
        Sums[V] = Loop.Results[Arg->Index];
  }
}

/// Whether the loop does nothing else with what \p Address leads to.
bool Postponer::isOnlyUpdated(Value *Address) const {
  return llvm::all_of(Address->Users, [&](Op *User) {
    if (User->isAddressStep())
      return isOnlyUpdated(User->result());
    if (User->is(Opcode::Update) || User->isInside(Loop))
      return User->is(Opcode::Update);
    return User->is(Opcode::Load, Opcode::CopyAdjoint) ||
           (User->is(Opcode::Store) && User->operand(1) != Address);
  });
}

/// Adds a Term for each use of \p V, unless one of them is not linear.
bool Postponer::follow(Value *V, const Op &Read, const Term &SoFar,
                       SmallVector<Term> &Terms) const {
  constexpr size_t MaxTerms = 16;
  return llvm::all_of(V->Users, [&](Op *User) {
    // It must run whenever the launch does.
    if (!User->Parent->encloses(Read.Parent) || Terms.size() > MaxTerms ||
        llvm::count(User->operands(), V) > 1 || !User->isInside(Loop))
      return false;
    Term Next = SoFar;
    bool IsFirst = User->operand(0) == V;
    switch (User->Code) {
    case Opcode::Update:
      Next.Sum = User->operand(0);
      Terms.push_back(Next);
      return baseOf(Next.Sum)->from(Opcode::Var) &&
             !isDefinedInside(Next.Sum, Loop) &&
             isOnlyUpdated(baseOf(Next.Sum));
    case Opcode::Mul:
    case Opcode::Div: {
      Value *By = User->operand(IsFirst);
      if ((User->is(Opcode::Div) && !IsFirst) ||
          !isVisibleIn(By, Read.Parent) ||
          (By->Def && By->Def->First >= Read.First))
        return false;
      Next.Factors.emplace_back(User->Code, By);
      break;
    }
    case Opcode::Neg:
    case Opcode::Sub:
      Next.IsNegated ^= User->is(Opcode::Neg) || !IsFirst;
      break;
    case Opcode::Add:
    case Opcode::Cast:
      break;
    default:
      return false;
    }
    Next.Sum = Sums.lookup(User->result());
    if (Next.Sum)
      Terms.push_back(Next);
    return Next.Sum || (User->result()->Ty->isReal() &&
                        follow(User->result(), Read, Next, Terms));
  });
}

Value *Postponer::pendingFor(Value *Sum) {
  Value *&Var = Pending[Sum];
  if (Var)
    return Var;
  Builder Before(Ctx, Loop), After = Before.after(Loop);
  Var = Before.var(Ctx.Double, "_pending");
  Before.store(Var, Ctx.constant(Ctx.Double, 0));
  Value *Total =
      After.runtime(RuntimeCall::TotalOfArguments, Var, Ctx.Double).result();
  if (Sum->Ty->isPointer()) {
    After.create(Opcode::Update, {Sum, After.cast(Total, Sum->Ty->Element)});
    return Var;
  }
  Op &Add =
      After.create(Opcode::Add, {Total, After.cast(Total, Sum->Ty)}, Sum->Ty);
  Sum->replaceWith(Add.result());
  Add.setOperand(0, Sum);
  return Var;
}

bool Postponer::postpone(Op &Read) {
  const Type *Ty = Read.result()->Ty;
  SmallVector<Term> Terms;
  if (Ty->isNarrow() || !follow(Read.result(), Read, {}, Terms))
    return false;
  Builder B(Ctx, Read);
  for (const Term &Each : Terms) {
    Value *Scale = Ctx.constant(Ctx.Double, Each.IsNegated ? -1 : 1);
    for (auto [Code, By] : Each.Factors)
      Scale = B.binary(Code, Scale, B.cast(By, Ctx.Double));
    B.runtime(RuntimeCall::AddArgumentLater,
              {Read.operand(0), Read.operand(1), Scale, pendingFor(Each.Sum)})
        .ElementType = Ty;
  }
  Read.result()->replaceWith(Ctx.constant(Ty, 0));
  return true;
}

void cuclad::postponeSums(Function &F, Remarker Report) {
  llvm::MapVector<Op *, SmallVector<Op *>> Reads;
  walk(*F.Body, [&](Op &O) {
    if (!O.is(RuntimeCall::AdjointOfArgument))
      return;
    Op *Loop = O.parentOp();
    while (Loop && !Loop->repeats())
      Loop = Loop->parentOp();
    if (Loop && Loop->is(Opcode::Loop) && !Loop->IsParallel)
      Reads[Loop].push_back(&O);
  });
  bool Changed = false;
  for (auto &[Loop, Inside] : Reads) {
    F.number();
    Postponer Later(*F.Ctx, *Loop);
    for (Op *Read : Inside)
      if (Later.postpone(*Read)) {
        Report(*Read, "the loop does not wait for this argument's adjoint");
        Read->erase();
        Changed = true;
      }
  }
  if (Changed)
    normalize(F);
}
