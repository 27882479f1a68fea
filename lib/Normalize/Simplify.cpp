//===- Simplify.cpp - Folding, common operations and control flow ---------===//

#include "Analysis/ZeroProducts.h"
#include "Normalize/Passes.h"

#include "llvm/ADT/Hashing.h"

#include <unordered_map>

using namespace cuclad;

namespace {

class Simplifier {
public:
  explicit Simplifier(Context &Ctx) : Ctx(Ctx) {}
  void region(Region &R);

  bool Changed = false;

private:
  /// What is known to be at an address.
  using Memory = SmallVector<std::pair<Value *, Value *>>;

  void region(Region &R, Memory &Known);
  void operation(Op &O, Memory &Known);
  void replace(Op &O, ArrayRef<Value *> With);
  void replace(Value *V, Value *With);
  bool reuse(Op &O);
  void dropOverwritten(Op &Store);
  void access(Op &O, Memory &Known);
  void branch(Op &If, Memory &Known);
  bool mergeWithPrevious(Op &If);
  void assume(Value *Test, bool Holds, Region &R);
  void loop(Op &Loop, Memory &Known);

  Context &Ctx;
  std::unordered_multimap<size_t, Op *> Available;
};

} // namespace

void Simplifier::replace(Value *V, Value *With) {
  if (V->Users.empty())
    return;
  V->replaceWith(With);
  Changed = true;
}

void Simplifier::replace(Op &O, ArrayRef<Value *> With) {
  for (auto [Old, New] : llvm::zip(O.Results, llvm::to_vector(With)))
    Old->replaceWith(New);
  O.erase();
  Changed = true;
}

/// Replaces a pure operation by an equal one before it.
bool Simplifier::reuse(Op &O) {
  if (O.Results.size() != 1 || O.is(Opcode::Var))
    return false;
  size_t Hash = llvm::hash_combine(
      O.Code, O.result()->Ty, O.Coordinate, O.FieldIndex, O.Sym,
      llvm::hash_combine_range(O.operands().begin(), O.operands().end()));
  for (auto [Key, Other] : llvm::make_range(Available.equal_range(Hash)))
    if (Other != &O && Other->Parent && Other->Parent->encloses(O.Parent) &&
        Other->computesSame(O) && Other->operands() == O.operands() &&
        Other->result()->Ty == O.result()->Ty && Other->Target == O.Target &&
        absorbsZero(*Other) == absorbsZero(O)) {
      replace(O, Other->result());
      return true;
    }
  Available.emplace(Hash, &O);
  return false;
}

static bool isIdentified(Value *Base) {
  return Base->from(Opcode::Var) || Base->from(Opcode::Global);
}

static bool areDistinct(Value *A, Value *B) {
  A = baseOf(A);
  B = baseOf(B);
  if (A->from(Opcode::Global) && B->from(Opcode::Global))
    return A->Def->Sym != B->Def->Sym;
  auto IsApart = [](Value *Local, Value *Other) {
    return Local->from(Opcode::Var) &&
           (isIdentified(Other) || Other->TheKind == Value::Param);
  };
  return A != B && (IsApart(A, B) || IsApart(B, A));
}

static void forget(Op &O, SmallVector<std::pair<Value *, Value *>> &Known) {
  if (Known.empty())
    return;
  if (O.is(Opcode::Store, Opcode::Update, Opcode::Accumulate, Opcode::Take))
    llvm::erase_if(Known, [&](const auto &Entry) {
      return !areDistinct(Entry.first, O.operand(0));
    });
  else if (O.Effects >= Effect::Writes &&
           !O.is(Opcode::Push, Opcode::Pop, Opcode::Guard))
    Known.clear();
  for (Region *R : O.Regions)
    for (Op &Inner : R->Ops)
      forget(Inner, Known);
}

/// Drops a store to the same address just before \p Store.
void Simplifier::dropOverwritten(Op &Store) {
  for (auto It = Store.getIterator(); It != Store.Parent->Ops.begin();) {
    Op &Before = *--It;
    if (Before.is(Opcode::Store) && Before.operand(0) == Store.operand(0))
      return replace(Before, {});
    if (!isSpeculatable(Before))
      return;
  }
}

void Simplifier::access(Op &O, Memory &Known) {
  Value *Address = O.operand(0);
  Builder B(Ctx, O);
  // std::min and its kin choose between addresses, which pins them in memory.
  if (Op *Choice = stripPointerCasts(Address)->from(Opcode::Select);
      Choice && O.is(Opcode::Load) &&
      (baseOf(Choice->operand(1))->from(Opcode::Var) ||
       baseOf(Choice->operand(2))->from(Opcode::Var))) {
    Op &If = B.createIf(Choice->operand(0));
    auto Load = [&](int I) {
      Builder Inside = B.atEnd(*If.Regions[I]);
      return Inside.load(Inside.cast(Choice->operand(1 + I), Address->Ty));
    };
    return replace(O, B.merge(If, Load(0), Load(1)));
  }
  if (O.is(Opcode::Load))
    for (auto [At, V] : Known)
      if (At == Address && isVisibleIn(V, O.Parent))
        return replace(O, V);
  if (O.is(Opcode::Store) && !O.IsOmitted && !Address->Ty->PointsToVolatile)
    dropOverwritten(O);
  forget(O, Known);
  // The bound keeps this linear in long functions.
  if (Known.size() == 64)
    Known.erase(Known.begin());
  if (!Address->Ty->PointsToVolatile && !O.IsOmitted)
    Known.emplace_back(Address, O.is(Opcode::Load) ? O.result() : O.operand(1));
}

void Simplifier::assume(Value *Test, bool Holds, Region &R) {
  if (Test->isLiteral())
    return;
  for (Op *User : llvm::to_vector(Test->Users))
    if (R.encloses(User->Parent))
      for (auto [I, V] : llvm::enumerate(User->operands()))
        if (V == Test) {
          User->setOperand(I, Ctx.boolean(Holds));
          Changed = true;
        }
  if (Op *Both = Test->from(Holds ? Opcode::And : Opcode::Or))
    for (Value *Part : Both->operands())
      assume(Part, Holds, R);
  if (Op *Negated = Test->from(Opcode::Not))
    assume(Negated->operand(0), !Holds, R);
}

/// Joins two branches on one condition, such as the last of the forward sweep
/// and the first of the reverse one.
bool Simplifier::mergeWithPrevious(Op &If) {
  SmallVector<Op *> Between;
  Op *First = nullptr;
  for (auto It = If.getIterator(); !First && It != If.Parent->Ops.begin();) {
    Op &O = *--It;
    if (O.is(Opcode::If) && O.operand(0) == If.operand(0))
      First = &O;
    else if (isSpeculatable(O) || O.is(Opcode::Comment, Opcode::Var))
      Between.push_back(&O);
    else
      return false;
  }
  if (!First || llvm::any_of(Between, [&](Op *O) {
        return llvm::any_of(O->operands(),
                            [&](Value *V) { return V->Def == First; });
      }))
    return false;

  for (Op *O : llvm::reverse(Between))
    O->moveBefore(O->is(Opcode::Comment)
                      ? First->Regions[If.Regions[0]->isEmpty()]->yield()
                      : *First);
  SmallVector<Op *> Seams;
  for (auto [Early, Late] : llvm::zip(First->Regions, If.Regions)) {
    auto Inner =
        llvm::find_if(Late->Ops, [](Op &O) { return O.is(Opcode::If); });
    if (Inner != Late->Ops.end())
      Seams.push_back(&*Inner);
    walk(*Late, [&, Early = Early](Op &O) {
      for (auto [I, V] : llvm::enumerate(O.operands()))
        if (V->Def == First)
          O.setOperand(I, Early->yield().operand(V->Index));
    });
    splice(*Late, Early->yield());
  }
  SmallVector<Value *> Results;
  for (unsigned I = 0; I < If.Results.size(); ++I)
    Results.push_back(
        Builder(Ctx, If).merge(*First, If.Regions[0]->yield().operand(I),
                               If.Regions[1]->yield().operand(I)));
  replace(If, Results);
  // At once, or a ladder would take a round of all passes for each rung.
  for (Op *Inner : Seams)
    mergeWithPrevious(*Inner);
  return true;
}

/// Whether \p R is a little logic that may as well run always.
static bool isCheap(Region &R) {
  unsigned Count = 0;
  for (Op &O : llvm::drop_end(R.Ops))
    if (++Count > 8 || !isSpeculatable(O) || O.result()->Ty->isReal() ||
        (O.is(Opcode::Math) && O.operand(0)->Ty->isReal()))
      return false;
  return true;
}

void Simplifier::branch(Op &If, Memory &Known) {
  Value *Test = If.operand(0);
  if (Test->isLiteral()) {
    Region &Taken = *If.Regions[Test->isConstant() && Test->Int ? 0 : 1];
    region(Taken, Known);
    splice(Taken, If);
    return replace(If, Taken.yield().operands());
  }
  for (int I : {0, 1}) {
    Memory Inside = Known;
    assume(Test, I == 0, *If.Regions[I]);
    region(*If.Regions[I], Inside);
  }
  forget(If, Known);

  Region &Then = *If.Regions[0], &Else = *If.Regions[1];
  if (isCheap(Then) && isCheap(Else)) {
    splice(Then, If);
    splice(Else, If);
  }
  bool IsEmpty = Then.isEmpty() && Else.isEmpty();
  Builder B(Ctx, If);
  for (Value *Result : If.Results) {
    Value *A = Then.yield().operand(Result->Index);
    Value *Z = Else.yield().operand(Result->Index);
    if (!Result->Users.empty() && isVisibleIn(A, If.Parent) &&
        isVisibleIn(Z, If.Parent) &&
        (IsEmpty || A == Z || A->isUndefined() || Z->isUndefined() ||
         A->Ty->isBool()))
      replace(Result, B.select(Test, A, Z));
  }
  if (!IsEmpty && mergeWithPrevious(If))
    Known.clear();
}

void Simplifier::loop(Op &Loop, Memory &Known) {
  forget(Loop, Known);
  Region &Head = *Loop.Regions[0];
  for (Region *R : Loop.Regions) {
    Memory Inside = Known;
    region(*R, Inside);
    if (R == &Head)
      assume(Head.yield().operand(0), true, Loop.body());
  }
  if (Head.isEmpty() && Head.yield().operand(0)->equals(0))
    return replace(Loop, Loop.operands());
  for (auto [I, Arg] : llvm::enumerate(Loop.Args)) {
    Value *Next = Loop.body().yield().operand(I), *Initial = Loop.operand(I);
    if (Next == Arg || Next == Initial) {
      replace(Arg, Initial);
      replace(Loop.Results[I], Initial);
    }
  }
}

/// Compares the address of a variable with null or with that of another.
static Value *foldAddressTest(Context &Ctx, Op &O) {
  if (!O.is(Opcode::Eq, Opcode::Ne, Opcode::Cast) || !O.result()->Ty->isBool())
    return nullptr;
  Value *L = stripPointerCasts(O.operand(0));
  Value *R = stripPointerCasts(O.operands().back());
  if (!L->from(Opcode::Var))
    return nullptr;
  bool Differ =
      O.is(Opcode::Cast) || R->equals(0) || (R != L && R->from(Opcode::Var));
  return Differ ? Ctx.boolean(!O.is(Opcode::Eq)) : nullptr;
}

void Simplifier::operation(Op &O, Memory &Known) {
  Builder B(Ctx, O);
  switch (O.Code) {
  case Opcode::If:
    return branch(O, Known);
  case Opcode::Loop:
    return loop(O, Known);
  case Opcode::Recursion:
    Known.clear();
    region(O.body());
    if (anyOp(O.body(), [&](Op &Inner) { return Inner.Reenters == &O; }))
      return;
    for (auto [Arg, V] : llvm::zip(O.Args, O.operands()))
      Arg->replaceWith(V);
    splice(O.body(), O);
    return replace(O, O.body().yield().operands());
  case Opcode::Load:
  case Opcode::Store:
    return access(O, Known);
  case Opcode::Pop:
    // Its push was in a branch that is never taken, so neither is this one.
    if (!O.PushedBy->Parent)
      return replace(O, Ctx.undefined(O.result()->Ty));
    break;
  case Opcode::Accumulate:
    if (O.operand(1)->equals(0))
      return replace(O, {});
    break;
  case Opcode::Call:
    if (Op *Named = O.Target->IsIndirect
                        ? O.operand(0)->from(Opcode::FunctionRef)
                        : nullptr) {
      O.Target = Named->Target;
      O.removeOperand(0);
      for (auto [I, Param] : llvm::enumerate(O.Target->Parameters))
        O.setOperand(I, B.cast(O.operand(I), Param.Ty));
      Changed = true;
    }
    break;
  default:
    break;
  }
  if (O.Effects != Effect::Pure)
    return forget(O, Known);
  if (O.Results.size() != 1)
    return;
  Value *Folded = foldAddressTest(Ctx, O);
  if (!Folded)
    Folded = fold(B, O.Code, O.operands(), O.result()->Ty);
  if (Folded)
    replace(O, Folded);
  else
    reuse(O);
}

void Simplifier::region(Region &R, Memory &Known) {
  for (Op &O : llvm::make_early_inc_range(R.Ops))
    operation(O, Known);
}

void Simplifier::region(Region &R) {
  Memory Known;
  region(R, Known);
}

bool cuclad::simplify(Function &F) {
  Simplifier S(*F.Ctx);
  S.region(*F.Body);
  return S.Changed;
}
