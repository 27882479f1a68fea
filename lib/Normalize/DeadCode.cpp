//===- DeadCode.cpp - Mark and sweep --------------------------------------===//

#include "Normalize/Passes.h"

#include "llvm/ADT/DenseSet.h"

using namespace cuclad;

namespace {

class Liveness {
public:
  explicit Liveness(Function &F);
  void sweep(Region &R);

private:
  void mark(Op &O);
  void mark(Value *V);
  void visit(Op &O);
  void visit(Value *V);
  bool writesPrivately(Op &O);

  llvm::DenseSet<const void *> Live;
  SmallVector<Op *> PendingOps;
  SmallVector<Value *> PendingValues;
  /// Variables whose address goes nowhere, and what writes to them.
  DenseMap<Value *, SmallVector<Op *>> Writers;
  DenseMap<Op *, SmallVector<Op *>> Reentries;
};

} // namespace

static bool isPrivate(Value *Address) {
  return llvm::all_of(Address->Users, [&](Op *User) {
    if (User->isAddressStep())
      return isPrivate(User->result());
    if (User->isBlackBox())
      return User->Effects <= Effect::Writes &&
             llvm::none_of(User->Results,
                           [](Value *V) { return V->Ty->isPointer(); });
    return User->is(Opcode::Load, Opcode::Store, Opcode::Update,
                    Opcode::Accumulate, Opcode::Take) &&
           !llvm::is_contained(User->operands().drop_front(), Address);
  });
}

/// Whether \p O writes only to a private variable, in which case it matters
/// only if that is read. The run time writes through its first operand.
bool Liveness::writesPrivately(Op &O) {
  if (O.Effects != Effect::Writes || O.is(Opcode::Call) || O.operands().empty())
    return false;
  auto Known = Writers.find(baseOf(O.operand(0)));
  if (Known == Writers.end())
    return false;
  Known->second.push_back(&O);
  return true;
}

Liveness::Liveness(Function &F) {
  walk(*F.Body, [&](Op &O) {
    if (O.is(Opcode::Var) && isPrivate(O.result()))
      Writers[O.result()];
    else if (O.is(Opcode::Recurse))
      Reentries[O.Reenters].push_back(&O);
    else if (O.Effects >= Effect::Writes && !writesPrivately(O) &&
             !O.is(Opcode::Push, Opcode::Pop, Opcode::Comment))
      mark(O);
  });
  mark(F.Body->yield());
  while (!PendingOps.empty() || !PendingValues.empty()) {
    if (PendingOps.empty())
      visit(PendingValues.pop_back_val());
    else
      visit(*PendingOps.pop_back_val());
  }
}

void Liveness::mark(Op &O) {
  if (Live.insert(&O).second)
    PendingOps.push_back(&O);
}

void Liveness::mark(Value *V) {
  if (V->Def && Live.insert(V).second)
    PendingValues.push_back(V);
}

void Liveness::visit(Op &O) {
  if (Op *Parent = O.parentOp())
    mark(*Parent);
  if (O.is(Opcode::Loop))
    return mark(O.Regions[0]->yield().operand(0));
  if (O.is(Opcode::Recursion)) {
    for (Op *Again : Reentries[&O])
      mark(*Again);
    return;
  }
  if (O.is(Opcode::Pop))
    mark(*O.PushedBy);
  if (!O.is(Opcode::Recurse))
    for (Value *V : O.operands())
      mark(V);
}

void Liveness::visit(Value *V) {
  Op &O = *V->Def;
  unsigned I = V->Index;
  mark(O);
  if (auto Known = Writers.find(V); Known != Writers.end())
    for (Op *Writer : Known->second)
      mark(*Writer);
  if (O.is(Opcode::If)) {
    for (Region *R : O.Regions)
      mark(R->yield().operand(I));
  } else if (O.is(Opcode::Loop)) {
    mark(O.Args[I]);
    mark(O.operand(I));
    mark(O.body().yield().operand(I));
  } else if (O.is(Opcode::Recurse)) {
    mark(O.Reenters->Results[I]);
  } else if (O.is(Opcode::Recursion) && V->producer()) {
    mark(O.body().yield().operand(I));
  } else if (O.is(Opcode::Recursion)) {
    mark(O.operand(I));
    for (Op *Again : Reentries[&O])
      mark(Again->operand(I));
  }
}

void Liveness::sweep(Region &R) {
  for (Op &O : llvm::make_early_inc_range(llvm::reverse(R.Ops))) {
    if (O.is(Opcode::Yield, Opcode::Comment))
      continue;
    if (!Live.contains(&O)) {
      O.erase();
      continue;
    }
    if (O.Regions.empty())
      continue;
    for (unsigned I = O.Results.size(); I--;)
      if (!Live.contains(O.is(Opcode::Loop) ? O.Args[I] : O.Results[I]))
        O.removeResult(I);
    if (O.is(Opcode::Recursion))
      for (unsigned I = O.Args.size(); I--;)
        if (!Live.contains(O.Args[I]))
          O.removeArg(I);
    for (Region *Inner : O.Regions)
      sweep(*Inner);
  }
}

void cuclad::removeDeadCode(Function &F) { Liveness(F).sweep(*F.Body); }
