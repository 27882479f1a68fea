//===- StoredPointers.cpp - Pointers kept in the caller's memory ----------===//

#include "AD/Reverse/StoredPointers.h"

#include "IR/Runtime.h"

using namespace cuclad;

static bool hasOutside(const Plan &P, const ObjectSet &Objects) {
  return P.Pointers.any(Objects, isFromOutside);
}

/// Whether \p Call may come upon the pointer, where no partner is asked for.
static bool mayFind(const Plan &P, const Op &Call, const ObjectSet &Stored) {
  if (Call.Target->IsSink || Call.Target->IsNonDifferentiable)
    return false;
  return llvm::any_of(P.Pointers.footprint(Call).Places, [&](const auto &Each) {
    const Place &Where = Each.first;
    if (!Where.Via || Where.Via == Slot::Others)
      return false;
    ObjectSet Found = P.Pointers.objectsAt(Call, Where);
    // A launch's table is translated, and other calls that matter are inlined.
    return Found.intersects(Stored) ? Call.Target->Custom != nullptr
                                    : hasOutside(P, Found);
  });
}

bool cuclad::canPair(const Plan &P, const Op &Store, const ObjectSet &Stored) {
  // The variables of a recursive function share their addresses.
  auto IsUnfit = [](const Object &O) {
    return !O.Contents.empty() ||
           (O.TheKind == Object::Local && isInLoop(*O.Root->Def));
  };
  return P.Request.side() == Side::Host && !P.Request.IsExport &&
         !P.Pointers.any(Stored, IsUnfit) && !anyOp(*P.F.Body, [&](Op &O) {
           return O.is(Opcode::Call, Opcode::Launch) && mayFollow(O, Store) &&
                  mayFind(P, O, Stored);
         });
}

void cuclad::guardPlace(Plan &P, Op &Store, const ObjectSet &Stored) {
  Value *Place = Store.operand(0);
  auto IsVariable = [](Value *Address) {
    Op *Named = baseOf(Address)->from(Opcode::Global);
    return Named && !Named->Sym->MayBeAlias;
  };
  SmallVector<Op *> Loads = collect(*P.F.Body, [&](Op &O) {
    return O.is(Opcode::Load) && O.result()->Ty->isPointer() &&
           mayFollow(O, Store) && !O.result()->Users.empty() &&
           !(IsVariable(Place) && IsVariable(O.operand(0))) &&
           slotAt(O.operand(0)) != Slot::Others &&
           hasOutside(P, P.Pointers.of(O.result())) &&
           !P.Pointers.of(O.result()).contains(Stored);
  });
  if (Loads.empty())
    return;
  Value *Log = Builder(P.Ctx, P.F.Body->Ops.front())
                   .var(RuntimeCall::NewWriteLog, "_written");
  Value *Bytes = P.Ctx.number(Place->Ty->Element->Size);
  Builder(P.Ctx, Store).runtime(RuntimeCall::LogBytes, {Log, Place, Bytes});
  for (Op *Load : Loads)
    Builder(P.Ctx, *Load)
        .runtime(RuntimeCall::AvoidBytes, {Log, Load->operand(0), Bytes})
        .Message = "the place where the function has stored a pointer";
}
