//===- Caches.cpp - Work that is skipped if an input repeats --------------===//

#include "Analysis/Caches.h"

using namespace cuclad;

namespace {

class Finder {
public:
  Finder(Function &F, const PointsTo &Pointers, const Activity &Active,
         ArrayRef<bool> Kept = {});
  SmallVector<Op *> run();
  SmallVector<std::pair<Op *, SmallVector<bool>>> launches() const;

private:
  bool writesVaried(Op &O) const;
  bool readsEarlierInput(Op &O) const;
  bool compares(Op &O) const;
  bool decidesOnResult(Op &Test) const;

  Function &F;
  const PointsTo &Pointers;
  const Activity &Active;
  /// What outlives the call and was not requested.
  ObjectSet State;
  /// What writes reals to that, in program order.
  SmallVector<std::pair<Op *, ObjectSet>> Writes;
};

} // namespace

/// The field that \p Address is in, or that it was loaded from.
static const Field *fieldOf(Value *Address) {
  for (Op *Step = Address->producer();
       Step && (Step->isAddressStep() || Step->is(Opcode::Load));
       Step = Step->operand(0)->producer())
    if (Step->is(Opcode::Member))
      return &Step->operand(0)->Ty->Element->Fields[Step->FieldIndex];
  return nullptr;
}

static bool mayShareField(const Op &Read, const Op &Write) {
  if (!Read.is(Opcode::Load) ||
      !Write.is(Opcode::Store, Opcode::Update, Opcode::Copy))
    return true;
  const Field *A = fieldOf(Read.operand(0)), *B = fieldOf(Write.operand(0));
  return !A || !B || A == B;
}

bool Finder::writesVaried(Op &O) const {
  if (O.is(Opcode::Store, Opcode::Update))
    return Active.isVaried(O.operand(1));
  if (O.is(Opcode::Copy))
    return !Active.varied(Pointers.of(O.operand(O.SourceIndex)), &O).empty();
  return O.is(Opcode::Call, Opcode::Launch) && !O.Target->IsSink &&
         !O.Target->IsNonDifferentiable && Active.hasVariedInput(O);
}

Finder::Finder(Function &F, const PointsTo &Pointers, const Activity &Active,
               ArrayRef<bool> Kept)
    : F(F), Pointers(Pointers), Active(Active) {
  for (auto [I, Each] : llvm::enumerate(Pointers.Objects))
    if (I != PointsTo::Elsewhere && !Each.isOwn() && !Each.IsNew &&
        (Kept.empty() ? !Active.isRequested(Each) : Each.isRequested(Kept)))
      State.set(I);
  walk(*F.Body, [&](Op &O) {
    if (ObjectSet Written = Pointers.touchedBy(O, true, true) & State;
        !Written.empty())
      Writes.emplace_back(&O, std::move(Written));
  });
}

/// Whether \p O reads state before the function first writes it, and that is
/// with something varied.
bool Finder::readsEarlierInput(Op &O) const {
  for (unsigned I : Pointers.touchedBy(O, false, true) & State) {
    const auto *First = llvm::find_if(Writes, [&](const auto &Each) {
      return Each.second.test(I) && mayShareField(O, *Each.first);
    });
    if (First != Writes.end() && First->first->First >= O.First &&
        writesVaried(*First->first))
      return true;
  }
  return false;
}

bool Finder::compares(Op &O) const {
  if (O.is(Opcode::Call))
    return !O.Target->IsSink && !O.Target->IsNonDifferentiable &&
           Active.hasVariedInput(O) && readsEarlierInput(O);
  // A distance is compared with a tolerance.
  bool IsDistance =
      O.is(Opcode::Sub) && llvm::all_of(O.result()->Users, [](Op *User) {
        return (User->is(Opcode::Math) &&
                StringRef(User->Text).contains("abs")) ||
               (User->is(Opcode::Mul) && User->operand(0) == User->operand(1));
      });
  if ((!O.is(Opcode::Eq, Opcode::Ne) && !IsDistance) ||
      !O.operand(0)->Ty->isReal())
    return false;
  return llvm::any_of(std::array{0, 1}, [&](int I) {
    Value *Old = O.operand(I);
    while (Old->from(Opcode::Cast))
      Old = Old->Def->operand(0);
    return Active.isVaried(O.operand(1 - I)) && Old->from(Opcode::Load) &&
           readsEarlierInput(*Old->Def);
  });
}

/// Whether \p Test may decide that a result in the state is not renewed.
bool Finder::decidesOnResult(Op &Test) const {
  llvm::SetVector<Op *> Dependent;
  Dependent.insert(&Test);
  ObjectSet Flags;
  for (size_t I = 0; I < Dependent.size(); ++I) {
    Op &O = *Dependent[I];
    if (O.is(Opcode::Yield) && O.parentOp())
      Dependent.insert(O.parentOp());
    for (Value *V : llvm::concat<Value *const>(O.Results, O.Args))
      Dependent.insert(V->Users.begin(), V->Users.end());
    bool Branches = O.is(Opcode::If) && Dependent.contains(O.operand(0)->Def);
    if (Branches && llvm::any_of(Writes, [&](const auto &Each) {
          return Each.first->isInside(O) && writesVaried(*Each.first) &&
                 !Active.useful(Each.second, nullptr).empty();
        }))
      return true;
    bool SetsFlag = false;
    if (Branches || O.is(Opcode::Store))
      anyOp(O, [&](Op &Inner) {
        if (Inner.is(Opcode::Store) && Inner.operand(1)->Ty->isBool())
          SetsFlag |= Flags |= Pointers.of(Inner.operand(0));
        return false;
      });
    if (SetsFlag)
      for (Op *Load : collect(*F.Body, Opcode::Load))
        if (Load->result()->Ty->isBool() &&
            Pointers.of(Load->operand(0)).intersects(Flags))
          Dependent.insert(Load);
  }
  return false;
}

SmallVector<Op *> Finder::run() {
  if (Writes.empty())
    return {};
  return collect(*F.Body,
                 [&](Op &O) { return compares(O) && decidesOnResult(O); });
}

SmallVector<std::pair<Op *, SmallVector<bool>>> Finder::launches() const {
  SmallVector<std::pair<Op *, SmallVector<bool>>> Found;
  ObjectSet Untouched = State;
  for (const auto &[O, Written] : Writes) {
    if (ObjectSet Old = Written & Untouched;
        O->is(Opcode::Launch) && writesVaried(*O) && !Old.empty()) {
      SmallVector<bool> &Kept =
          Found.emplace_back(O, SmallVector<bool>()).second;
      for (Value *V : O->operands().drop_front(LaunchArguments))
        Kept.push_back(V->Ty->isPointer() && Pointers.of(V).intersects(Old));
    }
    Untouched.intersectWithComplement(Written);
  }
  return Found;
}

SmallVector<Op *> cuclad::findCacheTests(Function &F, const PointsTo &Pointers,
                                         const Activity &Active,
                                         ArrayRef<bool> Kept) {
  return Finder(F, Pointers, Active, Kept).run();
}

SmallVector<std::pair<Op *, SmallVector<bool>>>
cuclad::findLaunchesOnState(Function &F, const PointsTo &Pointers,
                            const Activity &Active) {
  return Finder(F, Pointers, Active).launches();
}
