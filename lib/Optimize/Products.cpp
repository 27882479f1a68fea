//===- Products.cpp - Products in which zero wins -------------------------===//
//
// A zero adjoint contributes zero, even through an infinite slope. Testing the
// factors of each product would cost more than the product. But the plain
// product differs only where it is a NaN, and that spreads to all that follows:
//
//   a = g * x;  b = a * y + c;
//   if (is_nan(b)) { a = times(g, x);  b = times(a, y) + c; }
//
// A loop may also write small local arrays, which the second try starts again.
//
//===----------------------------------------------------------------------===//

#include "Optimize/Products.h"

#include "IR/Runtime.h"
#include "Optimize/Passes.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/MapVector.h"

using namespace cuclad;

/// Fewer products are cheaper to test one by one than a branch is.
static constexpr unsigned MinProducts = 6;
/// How many operations arithmetic may be moved past, to join a run.
static constexpr unsigned MaxLookahead = 512;
static constexpr uint64_t MaxArrayScalars = 64;

static void spellOut(Op &O, RuntimeCall Product) {
  O.Calls = O.is(Opcode::Mul) ? Product : RuntimeCall::Over;
  O.Code = Opcode::Math;
}

/// Whether a NaN among the operands of \p O always makes its result one.
static bool spreadsNaN(const Op &O) {
  return O.is(Opcode::Add, Opcode::Sub, Opcode::Mul, Opcode::Div, Opcode::Neg,
              Opcode::Cast) &&
         O.result()->Ty->isReal() && !O.result()->Ty->isNarrow();
}

static bool isOnlyAccessed(Value *Address) {
  return llvm::all_of(Address->Users, [&](Op *User) {
    return User->isAddressStep()
               ? isOnlyAccessed(User->result())
               : User->is(Opcode::Load) ||
                     (User->is(Opcode::Store, Opcode::Update) &&
                      User->operand(1) != Address);
  });
}

/// The local object that \p O accesses, if any.
static Value *arrayOf(const Op &O) {
  Value *Base = O.is(Opcode::Load, Opcode::Store, Opcode::Update)
                    ? baseOf(O.operand(0))
                    : nullptr;
  return Base && Base->from(Opcode::Var) ? Base : nullptr;
}

static bool canCopy(Value *Array) {
  const Type *Ty = Array->Ty->Element;
  return Ty->countScalars() <= MaxArrayScalars && Ty->innermost()->isReal() &&
         !Ty->innermost()->isNarrow() && isOnlyAccessed(Array);
}

static void copyScalars(Builder &B, Value *To, Value *From) {
  B.runtime(RuntimeCall::CopyScalars, {To, From});
}

namespace {

/// Products of one region, with the arithmetic that depends on them.
class Run {
public:
  /// Gathers the run that starts with the first product from \p First on.
  explicit Run(Op &First);
  bool pays(bool IsUnrolled) const;
  void tryPlainFirst(Context &Ctx);

  /// The first operation that is left for the next run.
  Op *End;

private:
  bool join(Op &O);
  bool dependsOnRun(Op &O) const;
  bool hoist(Op &O, llvm::DenseSet<Op *> &Later);
  Op *inRegionOfRun(Op *O) const;
  bool isUsedOutside(Value *V, const Op *Except = nullptr) const;
  void dropNeedlessTail();
  ValueMap copyArrays(Builder &Again);

  llvm::SetVector<Op *> Members;
  llvm::DenseSet<Value *> Derived;
  /// The local arrays that members write, each with the first that does.
  llvm::MapVector<Value *, Op *> Written;
  unsigned Products = 0;
  bool HasLoop = false, HasLoad = false;
};

} // namespace

bool Run::dependsOnRun(Op &O) const {
  return anyOp(O, [&](Op &Each) {
    return Written.contains(arrayOf(Each)) ||
           llvm::any_of(Each.operands(),
                        [&](Value *V) { return Derived.contains(V); });
  });
}

/// Takes \p O in if it can be repeated, and no NaN can act in it unnoticed.
bool Run::join(Op &O) {
  llvm::SmallSetVector<Value *, 2> Writes;
  if (anyOp(O, [&](Op &Each) {
        if (Value *Array = arrayOf(Each); Array && !Each.is(Opcode::Load) &&
                                          O.is(Opcode::Loop) &&
                                          canCopy(Array)) {
          Writes.insert(Array);
          return false;
        }
        return Each.Effects != Effect::Pure
                   ? !Each.is(Opcode::Load, Opcode::Comment)
                   : Each.is(Opcode::Var, Opcode::Recursion);
      }))
    return false;
  // Only products are worth an array's copy.
  if (!Writes.empty() && !anyOp(O, absorbsZero))
    return false;
  llvm::DenseSet<Value *> Added;
  auto IsDerived = [&](Value *V) {
    return Derived.contains(V) || Added.contains(V);
  };
  for (size_t Before = ~size_t(0); Before != Added.size();) {
    Before = Added.size();
    bool Hides = anyOp(O, [&](Op &Each) {
      forEachTransfer(Each, [&](Value *From, Value *To) {
        if (IsDerived(From))
          Added.insert(To);
      });
      // All of a written array is tested.
      if (Value *Array = arrayOf(Each);
          Written.contains(Array) || Writes.contains(Array)) {
        Added.insert(Each.Results.begin(), Each.Results.end());
        return false;
      }
      if (Each.is(Opcode::Yield, Opcode::Loop) ||
          (!absorbsZero(Each) && llvm::none_of(Each.operands(), IsDerived)))
        return false;
      if (!spreadsNaN(Each) && !Each.is(Opcode::Select))
        return true;
      Added.insert(Each.result());
      return false;
    });
    if (Hides)
      return false;
  }
  Members.insert(&O);
  for (Value *Array : Writes)
    Written.insert({Array, &O});
  Derived.insert(Added.begin(), Added.end());
  anyOp(O, [&](Op &Each) {
    Products += absorbsZero(Each);
    HasLoad |= Each.is(Opcode::Load);
    HasLoop |= Each.repeats() && anyOp(Each, absorbsZero);
    return false;
  });
  return true;
}

/// Moves \p O before End, with the arithmetic among \p Later that it needs.
bool Run::hoist(Op &O, llvm::DenseSet<Op *> &Later) {
  if (!isSpeculatable(O) || !llvm::all_of(O.operands(), [&](Value *V) {
        return !Later.contains(V->Def) ||
               (V->Def != End && !dependsOnRun(*V->Def) &&
                !absorbsZero(*V->Def) && hoist(*V->Def, Later));
      }))
    return false;
  Later.erase(&O);
  O.moveBefore(*End);
  return true;
}

Run::Run(Op &First) : End(&First) {
  for (; !End->is(Opcode::Yield); End = &*std::next(End->getIterator())) {
    bool Belongs = anyOp(*End, absorbsZero) || dependsOnRun(*End);
    if (Belongs ? !join(*End) : HasLoad && anyOp(*End, [](Op &O) {
                                  return O.Effects >= Effect::Writes;
                                }))
      break;
  }
  if (Members.empty())
    return;
  // Adjoints go to memory between the products, which would make runs short.
  llvm::DenseSet<Op *> Later;
  unsigned Passed = 0;
  for (Op &O : llvm::make_early_inc_range(
           llvm::make_range(End->getIterator(), End->Parent->Ops.end()))) {
    if (++Passed > MaxLookahead || O.is(Opcode::Barrier, Opcode::Comment) ||
        O.repeats())
      break;
    Later.insert(&O);
    bool Belongs = absorbsZero(O) || (spreadsNaN(O) && dependsOnRun(O));
    if (&O != End && Belongs && hoist(O, Later))
      join(O);
  }
}

/// A branch would keep the loads of an unrolled loop from overlapping.
bool Run::pays(bool IsUnrolled) const {
  return HasLoop || (!IsUnrolled && Products >= MinProducts);
}

/// \p O, or the operation around it that stands beside the members.
Op *Run::inRegionOfRun(Op *O) const {
  while (O->Parent != End->Parent)
    O = O->parentOp();
  return O;
}

bool Run::isUsedOutside(Value *V, const Op *Except) const {
  return llvm::any_of(V->Users, [&](Op *User) {
    User = inRegionOfRun(User);
    return User != Except && !Members.contains(User);
  });
}

/// A sum of values that are corrected anyway need not be repeated.
void Run::dropNeedlessTail() {
  for (Op *O : llvm::to_vector(llvm::reverse(Members))) {
    if (!spreadsNaN(*O) || absorbsZero(*O) ||
        llvm::any_of(
            O->result()->Users,
            [&](Op *User) { return Members.contains(inRegionOfRun(User)); }) ||
        llvm::any_of(O->operands(), [&](Value *V) {
          return Derived.contains(V) && !isUsedOutside(V, O);
        }))
      continue;
    Members.remove(O);
    O->moveBefore(*End);
    End = O;
  }
}

/// Arrays for the second try, as the first found them. In these, loops need not
/// be unrolled to keep the first try's arrays in registers.
ValueMap Run::copyArrays(Builder &Again) {
  ValueMap Copies;
  for (Op *O : Members)
    anyOp(*O, [&](Op &Each) {
      Value *Array = arrayOf(Each), *Source = Array;
      if (!Array || Copies.contains(Array) || !canCopy(Array))
        return false;
      if (Op *First = Written.lookup(Array)) {
        Builder Before = Again.before(*First);
        copyScalars(Before, Source = Before.var(Array->Ty->Element), Array);
      }
      copyScalars(Again, Copies[Array] = Again.var(Array->Ty->Element), Source);
      return false;
    });
  return Copies;
}

void Run::tryPlainFirst(Context &Ctx) {
  dropNeedlessTail();
  SmallVector<Value *> Results, Tested;
  llvm::DenseSet<Value *> Covered;
  for (Op *O : llvm::reverse(Members))
    for (Value *V : O->Results) {
      if (Derived.contains(V) && isUsedOutside(V)) {
        Results.push_back(V);
        if (Covered.insert(V).second)
          Tested.push_back(V);
      }
      if (Covered.contains(V) && spreadsNaN(*O))
        Covered.insert(O->operands().begin(), O->operands().end());
    }
  Builder B(Ctx, *End);
  for (auto [Array, First] : Written)
    B.forEachScalar(
        Array, [&](ArrayRef<Value *> At) { Tested.push_back(B.load(At[0])); });
  if (Tested.empty())
    return;

  Value *Failed = B.math(RuntimeCall::AnyNaN, Tested, Ctx.Bool);
  Op &If = B.createIf(Failed);
  Builder Again = B.atEnd(*If.Regions[0]);
  Again.comment("Again, with zero times anything as zero");
  Cloner Copier;
  if (!Written.empty())
    Copier.Values = copyArrays(Again);
  llvm::DenseSet<Value *> Cold;
  for (auto [Array, Copy] : Copier.Values)
    Cold.insert(Copy);
  Copier.Outside = [&](Value *V) {
    if (!V->producer() || !V->Def->isAddressStep() ||
        !Cold.contains(Copier.Values.lookup(baseOf(V))))
      return V;
    // It was computed before the run, so it can stand before all of the copies.
    Builder At = Again.after(*Copier.map(V->Def->operand(0))->Def);
    return Copier.clone(*V->Def, At).result();
  };
  auto PinsArray = [&](Op &O) {
    return arrayOf(O) && !Cold.contains(arrayOf(O));
  };
  for (Op *O : Members) {
    anyOp(Copier.clone(*O, Again), [&](Op &Each) {
      if (absorbsZero(Each))
        spellOut(Each, RuntimeCall::TimesAgain);
      // Unrolled, it would hold all that the first try loaded in registers.
      else if (Each.is(Opcode::Loop) && !anyOp(Each, PinsArray))
        Each.Unrolling = 1;
      return false;
    });
    anyOp(*O, [](Op &Each) { return Each.IsAdjoint = false; });
  }
  for (auto [Array, First] : Written)
    copyScalars(Again, Array, Copier.map(Array));
  for (Value *V : llvm::reverse(Results)) {
    SmallVector<Op *> Users(V->Users.begin(), V->Users.end());
    Value *Right = B.merge(If, Copier.map(V), V);
    Right->Name = V->Name;
    for (Op *User : Users) {
      Op *Outer = inRegionOfRun(User);
      if (Members.contains(Outer) || Outer == Failed->Def)
        continue;
      for (auto [I, Operand] : llvm::enumerate(User->operands()))
        if (Operand == V)
          User->setOperand(I, Right);
    }
  }
}

static void tryPlainFirst(Context &Ctx, Region &R, bool IsUnrolled) {
  for (Op *Next = &R.Ops.front(); !Next->is(Opcode::Yield);) {
    Run Found(*Next);
    if (Found.pays(IsUnrolled))
      Found.tryPlainFirst(Ctx);
    if (Found.End != Next) {
      Next = Found.End;
      continue;
    }
    for (Region *Inner : Next->Regions)
      tryPlainFirst(Ctx, *Inner,
                    Next->repeats() ? Next->Unrolling == UnrollFully
                                    : IsUnrolled);
    Next = &*std::next(Next->getIterator());
  }
}

void cuclad::lowerProducts(Function &F, bool ForSpeed) {
  if (ForSpeed)
    tryPlainFirst(*F.Ctx, *F.Body, /*IsUnrolled=*/false);
  for (Op *O : collect(*F.Body, absorbsZero))
    spellOut(*O, RuntimeCall::Times);
  removeDeadCode(F);
}
