//===- Staging.cpp - Tiles that each trip of a loop fills anew ------------===//
//
// If every trip stores to the same cells, and does so before it reads any, then
// no trip sees what another left. The reverse sweep fills the tile again, by
// the original's own code, and nothing of it is saved.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Buffers.h"
#include "Analysis/Effects.h"

using namespace cuclad;

namespace {

/// Tells whether a thread's stores go to the same cells on each trip of a loop,
/// and of the loops around it.
class StoredCells {
public:
  explicit StoredCells(Op &Loop) : Loop(Loop), Outermost(&Loop) {
    for (Op *O = &Loop; O; O = O->parentOp())
      if (O->repeats())
        Outermost = O;
  }
  bool isFixed(Op &Store);

private:
  bool isFixed(Value *V);

  Op &Loop, *Outermost;
  DenseMap<Value *, bool> Known;
};

} // namespace

static bool areEqual(Value *A, Value *B, unsigned Depth = 0) {
  Op *X = A->producer(), *Y = B->producer();
  return A == B ||
         (X && Y && Depth < 12 && isSpeculatable(*X) && X->computesSame(*Y) &&
          A->Ty == B->Ty &&
          llvm::equal(
              X->operands(), Y->operands(),
              [&](Value *L, Value *R) { return areEqual(L, R, Depth + 1); }));
}

/// Whether each path through \p R stores to \p Address.
static bool alwaysStores(Region &R, Value *Address) {
  return llvm::any_of(R.Ops, [&](Op &O) {
    if (O.is(Opcode::If))
      return alwaysStores(*O.Regions[0], Address) &&
             alwaysStores(*O.Regions[1], Address);
    return O.is(Opcode::Store) && areEqual(O.operand(0), Address);
  });
}

bool StoredCells::isFixed(Value *V) {
  if (!isDefinedInside(V, *Outermost))
    return true;
  // One that is not fixed fails the whole question, so cycles may hope.
  if (!Known.try_emplace(V, true).second)
    return Known[V];
  Op &O = *V->Def;
  auto IsFixed = [&](Value *Each) { return isFixed(Each); };
  bool Holds = O.is(Opcode::Loop)
                   ? O.isInside(Loop) && IsFixed(O.operand(V->Index)) &&
                         IsFixed(O.body().yield().operand(V->Index)) &&
                         IsFixed(O.Regions[0]->yield().operand(0))
                   : (isSpeculatable(O) || O.is(Opcode::Div, Opcode::Rem)) &&
                         llvm::all_of(O.operands(), IsFixed);
  return Known[V] = Holds;
}

bool StoredCells::isFixed(Op &Store) {
  Value *Address = Store.operand(0);
  for (Op *O = Store.parentOp(); O != &Loop; O = O->parentOp()) {
    if (O->is(Opcode::If) && alwaysStores(*O->Regions[0], Address) &&
        alwaysStores(*O->Regions[1], Address))
      continue;
    if (O->is(Opcode::Recursion) ||
        !isFixed(O->is(Opcode::If) ? O->operand(0)
                                   : O->Regions[0]->yield().operand(0)))
      return false;
  }
  return isFixed(Address);
}

/// The loop that fills a tile anew on each trip, given all accesses to it.
static Op *findStagingLoop(ArrayRef<Op *> Accesses, const Uniformity &Uniform) {
  auto IsStore = [](Op *O) { return O->is(Opcode::Store); };
  ArrayRef<Op *> Stores = Accesses.take_while(IsStore),
                 Loads = Accesses.drop_while(IsStore);
  if (Stores.empty() || Loads.empty() ||
      !llvm::all_of(Loads, [](Op *O) { return O->is(Opcode::Load); }))
    return nullptr;
  Op *Loop = Stores[0]->parentOp();
  while (Loop && !(Loop->is(Opcode::Loop) && Loads.back()->isInside(*Loop)))
    Loop = Loop->parentOp();
  if (!Loop)
    return nullptr;
  for (Op *O = Loop; O; O = O->parentOp())
    if (!Uniform.keepsTogether(*O))
      return nullptr;
  // An inner loop would come back from a load to a store.
  for (Op *O = Loads[0]->parentOp(); O != Loop; O = O->parentOp())
    if (O->repeats() && Stores.back()->isInside(*O))
      return nullptr;
  StoredCells Cells(*Loop);
  return llvm::all_of(Stores, [&](Op *O) { return Cells.isFixed(*O); })
             ? Loop
             : nullptr;
}

/// Takes the tiles out of Plan::Staged whose loops cannot run again.
static void dropUnrepeatableStaging(Plan &P) {
  if (P.Staged.empty())
    return;
  Effects Memory(P.F, P.Pointers, P.Request.IsFast);
  // What a call reads of a tile, and when, is not known.
  for (const Effects::Access &Read : Memory.Reads)
    if (!Read.By->is(Opcode::Load))
      for (unsigned I : Read.Objects)
        P.Staged.erase(P.Pointers.Objects[I].Sym);
  auto IsLost = [&](const Object &O) {
    return O.isShared() ? !P.Staged.contains(O.Sym) : !O.isOwn();
  };
  auto CanRepeat = [&](Op &Loop) {
    return !anyOp(Loop, cannotRepeat) &&
           llvm::none_of(Memory.Reads, [&](const Effects::Access &Read) {
             if (!Read.By->isInside(Loop) ||
                 !P.Pointers.any(Read.Objects, IsLost))
               return false;
             // Other shared memory is restored from outside the loop.
             bool IsShared = P.Pointers.any(
                 Read.Objects, [](const Object &O) { return O.isShared(); });
             return IsShared
                        ? llvm::any_of(Memory.Writes,
                                       [&](const Effects::Access &Write) {
                                         return Write.By->isInside(Loop) &&
                                                Memory.mayAlias(Read, Write);
                                       })
                        : Memory.mayBeOverwritten(Read);
           });
  };
  for (bool Changed = true; std::exchange(Changed, false);)
    for (auto [Tile, Loop] : llvm::to_vector(P.Staged))
      if (!CanRepeat(*Loop))
        Changed = P.Staged.erase(Tile);
}

void cuclad::planStaging(Plan &P, BufferUses &Uses) {
  // Undoing a plain copy takes fewer barriers than making it again.
  llvm::DenseSet<Op *> Intricate;
  for (auto &[Index, Each] : Uses.Buffers) {
    const Object &Which = P.Pointers.Objects[Index];
    Op *Loop = Which.isShared() && !Each.IsMuddled
                   ? findStagingLoop(Each.Accesses, Uses.Uniform)
                   : nullptr;
    if (!Loop)
      continue;
    P.Staged[Which.Sym] = Loop;
    if (!canRecomputeOverwritten(P, *Each.Stores[0], Each) || hasState(*Loop))
      Intricate.insert(Loop);
  }
  for (auto [Tile, Loop] : llvm::to_vector(P.Staged))
    if (!Intricate.contains(Loop))
      P.Staged.erase(Tile);
  dropUnrepeatableStaging(P);
}
