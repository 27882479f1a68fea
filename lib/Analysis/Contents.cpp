//===- Contents.cpp - What types tell of memory ---------------------------===//

#include "Analysis/Contents.h"
#include "IR/Runtime.h"

using namespace cuclad;

const Type *cuclad::tracedElementType(Value *Pointer) {
  for (;; Pointer = Pointer->Def->operand(0)) {
    if (!Pointer->Ty->isPointer())
      return nullptr;
    if (const Type *Element = Pointer->Ty->Element->innermost();
        !Element->isRaw())
      return Element;
    if (!Pointer->producer() || !Pointer->Def->isAddressStep() ||
        Pointer->Def->is(Opcode::Member))
      return nullptr;
  }
}

const Type *cuclad::soleScalar(const Type *Ty) {
  const Type *Sole = nullptr;
  bool IsMixed = Ty->contains([&](const Type &Part) {
    if (!Part.isAggregate() && !Sole)
      Sole = &Part;
    return !Part.isAggregate() && &Part != Sole;
  });
  return !IsMixed && Sole && Ty->countScalars() * Sole->Size == Ty->Size
             ? Sole
             : nullptr;
}

const Type *cuclad::soleReal(const Type *Ty) {
  const Type *Sole = soleScalar(Ty);
  return Sole && Sole->isReal() ? Sole : nullptr;
}

/// A class may keep anything in an array of bytes, unless it is a string.
static bool hasRawStorage(const Type &T) {
  if (T.isArray())
    return T.Element->isRaw() ? T.Size >= sizeof(float)
                              : hasRawStorage(*T.Element);
  return llvm::any_of(T.Fields,
                      [](const Field &F) { return hasRawStorage(*F.Ty); }) &&
         !StringRef(T.describe()).starts_with("std::basic_string<");
}

Value *cuclad::stripBases(Value *Pointer) {
  Op *Step = stripPointerCasts(Pointer)->from(Opcode::Member);
  return Step && Step->operand(0)->Ty->Element->Fields[Step->FieldIndex].IsBase
             ? stripBases(Step->operand(0))
             : Pointer;
}

bool cuclad::mayReachReals(Value *Pointer) {
  // A base class may cast itself down, as one does that knows its derived
  // class.
  if (Value *Whole = stripBases(Pointer);
      Whole != Pointer && Whole->Ty->Element->reachesReals())
    return true;
  const Type *Element = tracedElementType(Pointer);
  if (Element)
    return Element->reachesReals() || Element->HasRealHeirs ||
           hasRawStorage(*Element);
  return Pointer->Ty->isPointer() &&
         (Pointer->Ty->Element->isVoid() ||
          stripPointerCasts(Pointer)->Ty->Element->isVoid());
}

static bool holdsIntegers(const Type *Ty) {
  return Ty->contains(
      [](const Type &T) { return T.isInt() && !T.isRaw() && !T.IsEnum; });
}

static unsigned contentsOf(const Type *Ty) {
  if (Ty->holdsReals())
    return AsReals;
  return holdsIntegers(Ty) ? AsIntegers : AsOthers;
}

unsigned cuclad::contentsAt(Value *Address) {
  // The fields of the 8-bit reals are integers.
  Op *Step = Address->from(Opcode::Member);
  if (Step && Step->operand(0)->Ty->Element->HidesReal)
    return AsReals;
  const Type *Traced = tracedElementType(Address);
  // So are the bits of a real, which may be the fields of an `int4`.
  for (Op *Cast = Address->producer(); Traced && Cast && Cast->isAddressStep();
       Cast = Cast->operand(0)->producer()) {
    const Type *From = Cast->operand(0)->Ty->Element;
    if (Cast->is(Opcode::Member) && !soleScalar(From))
      break;
    if (From->holdsReals())
      return contentsOf(Traced) | AsReals;
  }
  if (Traced)
    return contentsOf(Traced);
  return Step ? AsOthers : AsBytes;
}

unsigned cuclad::contentsMovedBy(const Op &O) {
  unsigned Found = 0;
  for (Value *End : {O.operand(0), O.operand(O.SourceIndex)})
    if (const Type *Traced = tracedElementType(End))
      Found |= contentsOf(Traced) | (holdsIntegers(Traced) ? AsIntegers : 0U);
  if (Found)
    return Found;
  // Pitched memory is often kept as `char *`.
  return isCudaCall(O) ? AsReals | AsBytes : AsBytes;
}

Slot cuclad::slotFor(const Type *Pointer) {
  if (Pointer->Element->isVoid())
    return Slot::Untyped;
  return Pointer->reachesReals() ? Slot::Reals : Slot::Others;
}

Slot cuclad::slotAt(Value *Address) {
  Slot Own = slotFor(Address->Ty->Element);
  for (Op *Step = Address->producer(); Step && Step->isAddressStep();
       Step = Step->operand(0)->producer()) {
    const Type *From = Step->operand(0)->Ty->Element;
    if (From->IsUnion ||
        (Step->is(Opcode::Cast) && From->isPointer() && slotFor(From) != Own))
      return Slot::Untyped;
  }
  return Own;
}
