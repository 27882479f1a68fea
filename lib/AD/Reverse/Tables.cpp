//===- Tables.cpp - Pointers that kernels find in device memory -----------===//
//
// A kernel's pullback takes the adjoint of a table to hold the adjoints of its
// pointers. The run time makes that so: it reads the table at the launch, and
// treats each pointer there as one more argument. So all that is left to settle
// here is that activity knows where those pointers may lead.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Plan.h"
#include "IR/Errors.h"
#include "IR/Kernels.h"
#include "IR/Runtime.h"

using namespace cuclad;

static bool isRequested(const Plan &P, const ObjectSet &Objects) {
  return P.Pointers.any(
      Objects, [&](const Object &O) { return P.Active.isRequested(O); });
}

/// A launch is judged by its types, which do not show where it leaves pointers.
static bool kernelsStorePointers(const Plan &P) {
  return anyOp(*P.F.Body, [](Op &O) {
    return O.is(Opcode::Launch) && O.Target->Touches &&
           llvm::any_of(O.Target->Touches->Places, [](const auto &Each) {
             return !Each.second.Stored.empty();
           });
  });
}

static bool canFollow(const Plan &P, Value *Table) {
  if (!P.Request.FollowsTables || !isFlatTable(Table->Ty->Element) ||
      kernelsStorePointers(P))
    return false;
  // What the caller has put there may be any other buffer of the caller's.
  return !Table->Ty->reachesReals() || P.Request.Merges ||
         !P.Pointers.any(P.Pointers.closure(P.Pointers.of(Table)),
                         [&](const Object &O) {
                           return !O.isOwn() && !P.Active.isRequested(O);
                         });
}

/// Whether pointers are copied into what \p Bytes leads to.
static bool receivesPointers(const Plan &P, Value *Bytes) {
  return Bytes->Ty->Element->isRaw() && anyOp(*P.F.Body, [&](Op &O) {
           if (!O.is(Opcode::Copy) ||
               !P.Pointers.of(O.operand(0)).intersects(P.Pointers.of(Bytes)))
             return false;
           const Type *Element = tracedElementType(O.operand(O.SourceIndex));
           return Element && Element->holdsPointers();
         });
}

void cuclad::checkTables(Plan &P, Op &Launch) {
  const Callee &Kernel = *Launch.Target;
  bool Matters = P.Work.contains(&Launch), IsHidden = false;
  if (Kernel.Touches && isJudgedByTypes(Launch) &&
      P.Active.hasVariedInput(Launch))
    for (const auto &[Where, Used] : Kernel.Touches->Places) {
      if (!Where.Via || !(Used.Written & AsReals) ||
          (!Where.Sym && Kernel.Parameters[Where.Index].How != Passing::Scalar))
        continue;
      Matters = true;
      IsHidden |=
          Where.Sym
              ? !llvm::is_contained(Launch.Symbols, Where.Sym)
              : !Kernel.Parameters[Where.Index].Ty->Element->holdsPointers();
    }
  if (!Matters)
    return;
  for (Value *V : launchArguments(Launch))
    IsHidden |= V->Ty->isPointer() &&
                (V->Ty->Element->holdsPointers() ? !canFollow(P, V)
                                                 : receivesPointers(P, V));
  if (IsHidden)
    P.refuse(
        Launch.Where, ErrorId::PointerTable,
        "cannot differentiate a launch that is given pointers in device memory",
        "pass the pointers to the kernel as arguments, alone or in a struct");
}

bool cuclad::fillsTable(const Plan &P, const Op &Copy, const Type *Element) {
  const ObjectSet &Table = P.Pointers.of(Copy.operand(0));
  ObjectSet Moved =
      P.Pointers.closure(P.Pointers.of(Copy.operand(Copy.SourceIndex)));
  if (!P.Request.FollowsTables || !isFlatTable(Element) ||
      !isDeviceEnd(Copy, 0) || isRequested(P, Table) ||
      hasTrait(Copy.Memory, MemoryTrait::Plane | MemoryTrait::Volume) ||
      (isDeviceEnd(Copy, Copy.SourceIndex) &&
       isRequested(P, P.Pointers.of(Copy.operand(Copy.SourceIndex)))))
    return false;
  // The copy leaves the table's shadow as it is, so the host must not use that.
  bool HasShadows =
      isRequested(P, Moved) ||
      P.Pointers.any(Table, [](const Object &O) { return O.isOwn(); });
  return !HasShadows || !anyOp(*P.F.Body, [&](Op &O) {
    return O.is(Opcode::Load, Opcode::Store) &&
           O.operand(0)->Ty->Element->isPointer() &&
           P.Pointers.of(O.operand(0)).intersects(Table);
  });
}
