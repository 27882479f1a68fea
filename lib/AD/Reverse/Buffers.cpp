//===- Buffers.cpp - How a kernel's threads use each buffer ---------------===//

#include "AD/Reverse/Buffers.h"

using namespace cuclad;

void BufferUses::findAccesses(Plan &P) {
  bool HasIndirect = false;
  walk(*P.F.Body, [&](Op &O) {
    if (O.is(Opcode::Call, Opcode::Copy, Opcode::Fill))
      for (unsigned I : P.Pointers.touchedBy(O, true, false))
        Buffers[I].IsMuddled = true;
    // A rule adds to the adjoint of what its function reads.
    if (O.is(Opcode::Call) && P.Work.contains(&O))
      for (unsigned I : P.Pointers.touchedBy(O, false, true))
        Buffers[I].IsMuddled = true;
    if (!isPrimalAccess(O))
      return;
    const ObjectSet &Targets = P.Pointers.of(O.operand(0));
    for (unsigned I : Targets) {
      Buffer &Each = Buffers[I];
      Each.IsMuddled |= Targets.count() > 1;
      Each.HasAtomics |= O.is(Opcode::Atomic);
      Each.Accesses.push_back(&O);
      if (O.is(Opcode::Store, Opcode::Update))
        Each.Stores.push_back(&O);
      HasIndirect |= P.Pointers.Objects[I].TheKind == Object::Indirect &&
                     P.Work.contains(&O);
    }
  });
  // The launcher cannot see where pointers in device memory lead.
  for (auto &[Index, Each] : Buffers)
    Each.IsMuddled |= HasIndirect && !P.Pointers.Objects[Index].isOwn();
}

void BufferUses::findOwners(Plan &P) {
  // What the stores assume of a launch may then serve the loads.
  SmallVector<unsigned> Order;
  for (bool IsOnlyRead : {false, true})
    for (const auto &[Index, Each] : Buffers)
      if (Each.Stores.empty() == IsOnlyRead)
        Order.push_back(Index);
  for (unsigned Index : Order) {
    Buffer &Each = Buffers[Index];
    const Object &Which = P.Pointers.Objects[Index];
    bool Matters =
        llvm::any_of(Each.Accesses, [&](Op *O) { return P.Work.contains(O); });
    if (P.Request.isKernel() && P.Request.Allowed.Ownership &&
        !Each.IsMuddled &&
        (Which.isShared() || (Matters && Which.TheKind == Object::Argument))) {
      Each.AllOwned = Owners.areExclusive(Each.Accesses, Which.isShared());
      Each.StoresOwned =
          Each.AllOwned || Owners.areExclusive(Each.Stores, Which.isShared());
      if (Each.AllOwned && !Which.isShared() &&
          Owners.areDistinct(Each.Accesses))
        P.SoleAccesses.insert(Each.Accesses.begin(), Each.Accesses.end());
    }
  }
}

BufferUses::BufferUses(Plan &P)
    : Uniform(P.F), Owners(P.F, Uniform, P.Request.IsFast) {
  findAccesses(P);
  findOwners(P);
}
