//===- Promote.cpp - Variables become SSA values --------------------------===//

#include "IR/Runtime.h"
#include "Normalize/Passes.h"

using namespace cuclad;

namespace {

/// One scalar of a variable.
struct Slot {
  const Type *Ty;
  std::string Name;
  Value *Current;
  /// A Guard may read the memory, so stores to it stay.
  bool IsMirrored;
};

struct Access {
  Op *User;
  int64_t Offset;
};

class Promoter {
public:
  explicit Promoter(Function &F) : F(F), Ctx(*F.Ctx) {}

  bool run() {
    for (Op *Var : collect(*F.Body, Opcode::Var))
      consider(*Var);
    if (Slots.empty())
      return false;
    rewrite(*F.Body);
    return true;
  }

private:
  void consider(Op &Var);
  void rewrite(Region &R);
  void rewriteAccess(Op &O, Slot &S);
  void rewriteIf(Op &If, ArrayRef<Slot *> Changed);
  void rewriteLoop(Op &Loop, ArrayRef<Slot *> Changed);

  Function &F;
  Context &Ctx;
  std::deque<Slot> Slots;
  DenseMap<Op *, Slot *> SlotOf;
  DenseMap<Op *, llvm::SmallSetVector<Slot *, 4>> WrittenIn;
};

} // namespace

static bool findAccesses(Value *Address, int64_t Offset,
                         SmallVector<Access> &Found) {
  const Type *Element = Address->Ty->Element;
  for (Op *User : Address->Users) {
    if (User->is(Opcode::Guard) && User->operand(1) == Address) {
      Found.push_back({User, Offset});
      continue;
    }
    if (User->is(Opcode::Load, Opcode::Store, Opcode::Update,
                 Opcode::Accumulate, Opcode::Take)) {
      if (User->operands().size() > 1 && User->operand(1) == Address)
        return false;
      Found.push_back({User, Offset});
      continue;
    }
    if (!User->isAddressStep())
      return false;
    int64_t Step = 0;
    if (User->is(Opcode::Member))
      Step = Element->Fields[User->FieldIndex].Offset;
    if (User->is(Opcode::Offset)) {
      if (!User->operand(1)->isConstant())
        return false;
      Step = User->operand(1)->Int * Element->Size;
    }
    if (!findAccesses(User->result(), Offset + Step, Found))
      return false;
  }
  return true;
}

/// `v_x` for the field x of v, and `a_2` for an element.
static std::string nameOfPart(std::string Name, const Type *Ty, uint64_t At) {
  if (Name.empty() || !Ty->isAggregate())
    return Name;
  if (Ty->isArray() && Ty->Element->Size)
    return nameOfPart(Name + "_" + std::to_string(At / Ty->Element->Size),
                      Ty->Element, At % Ty->Element->Size);
  for (const Field &Part : Ty->Fields)
    if (At >= Part.Offset && At < Part.Offset + Part.Ty->Size &&
        Part.Ty->countScalars()) {
      return nameOfPart(nameOfField(Name, Part), Part.Ty, At - Part.Offset);
    }
  return Name;
}

static bool areInterchangeable(const Type *A, const Type *B) {
  return A->Size == B->Size && A->isPointer() == B->isPointer();
}

static Value *reinterpret(Builder &B, Value *V, const Type *To) {
  bool Converts =
      V->Ty->isReal() == To->isReal() || V->isUndefined() || V->equals(0);
  return Converts ? B.cast(V, To) : B.make(Opcode::Bitcast, {V}, To);
}

/// A loop's test cannot hand values on, and neither can a recursive call.
static bool canCarry(Op &Write, Op &Var) {
  for (Region *R = Write.Parent; R != Var.Parent; R = R->parent())
    if (R->Owner->is(Opcode::Recursion) ||
        (R->Owner->is(Opcode::Loop) && R != &R->Owner->body()))
      return false;
  return true;
}

void Promoter::consider(Op &Var) {
  SmallVector<Access> Accesses;
  if (Var.IsZeroed || !Var.is(RuntimeCall::None) ||
      !findAccesses(Var.result(), 0, Accesses))
    return;
  size_t Count = Accesses.size();
  llvm::erase_if(Accesses, [](Access A) { return A.User->is(Opcode::Guard); });
  bool IsGuarded = Accesses.size() < Count;
  if (IsGuarded && llvm::none_of(Accesses, [](Access A) {
        return A.User->is(Opcode::Load);
      }))
    return;
  std::map<int64_t, const Type *> Layout;
  for (auto [User, Offset] : Accesses) {
    const Type *Ty = User->operand(0)->Ty->Element;
    if (!areInterchangeable(Layout.emplace(Offset, Ty).first->second, Ty) ||
        (!User->is(Opcode::Load) && !canCarry(*User, Var)))
      return;
  }
  int64_t End = 0;
  for (auto [Offset, Ty] : Layout) {
    if (Offset < End)
      return;
    End = Offset + Ty->Size;
  }

  std::map<int64_t, Slot *> Made;
  Value *Address = Var.result();
  for (auto [Offset, Ty] : Layout)
    Made[Offset] = &Slots.emplace_back(
        Slot{Ty, nameOfPart(Address->Name, Address->Ty->Element, Offset),
             Ctx.undefined(Ty), IsGuarded});
  for (auto [User, Offset] : Accesses)
    SlotOf[User] = Made[Offset];
  // By offset, so that the order of carried values is that of the fields.
  llvm::sort(Accesses, [](Access A, Access B) { return A.Offset < B.Offset; });
  for (auto [User, Offset] : Accesses)
    if (!User->is(Opcode::Load))
      for (Region *R = User->Parent; R != Var.Parent; R = R->parent())
        WrittenIn[R->Owner].insert(Made[Offset]);
}

void Promoter::rewriteAccess(Op &O, Slot &S) {
  Builder B(Ctx, O);
  const Type *Ty = O.operand(0)->Ty->Element;
  Value *New = nullptr;
  if (O.is(Opcode::Store)) {
    New = O.operand(1);
  } else if (O.is(Opcode::Update, Opcode::Accumulate)) {
    New =
        B.cast(B.binary(Opcode::Add,
                        B.cast(reinterpret(B, S.Current, Ty), O.operand(1)->Ty),
                        O.operand(1)),
               Ty);
  } else {
    O.result()->replaceWith(reinterpret(B, S.Current, Ty));
    if (O.is(Opcode::Take))
      New = Ctx.constant(Ty, 0);
  }
  if (New) {
    S.Current = reinterpret(B, New, S.Ty);
    if (S.Current->producer() && S.Current->Name.empty())
      S.Current->Name = S.Name;
  }
  if (!S.IsMirrored || O.is(Opcode::Load))
    O.erase();
}

void Promoter::rewriteIf(Op &If, ArrayRef<Slot *> Changed) {
  SmallVector<Value *> Other;
  for (Slot *S : Changed)
    Other.push_back(S->Current);
  rewrite(*If.Regions[0]);
  for (auto [S, V] : llvm::zip(Changed, Other))
    std::swap(S->Current, V);
  rewrite(*If.Regions[1]);
  for (auto [S, Then] : llvm::zip(Changed, Other)) {
    S->Current = Builder(Ctx, If).merge(If, Then, S->Current);
    S->Current->Name = S->Name;
  }
}

void Promoter::rewriteLoop(Op &Loop, ArrayRef<Slot *> Changed) {
  unsigned First = Loop.Args.size();
  for (Slot *S : Changed)
    S->Current = Builder(Ctx, Loop).carry(Loop, S->Current, S->Name);
  for (Region *R : Loop.Regions)
    rewrite(*R);
  for (auto [I, S] : llvm::enumerate(Changed)) {
    Loop.body().yield().setOperand(First + I, S->Current);
    S->Current = Loop.Results[First + I];
  }
}

void Promoter::rewrite(Region &R) {
  for (Op &O : llvm::make_early_inc_range(R.Ops)) {
    if (Slot *S = SlotOf.lookup(&O))
      rewriteAccess(O, *S);
    else if (O.is(Opcode::If))
      rewriteIf(O, WrittenIn.lookup(&O).getArrayRef());
    else if (O.is(Opcode::Loop))
      rewriteLoop(O, WrittenIn.lookup(&O).getArrayRef());
    else if (O.is(Opcode::Recursion))
      rewrite(O.body());
  }
}

bool cuclad::promoteVariables(Function &F) { return Promoter(F).run(); }

void cuclad::normalize(Function &F) {
  for (bool Changed = true; Changed;) {
    Changed = promoteVariables(F);
    Changed |= simplify(F);
    removeDeadCode(F);
  }
}
