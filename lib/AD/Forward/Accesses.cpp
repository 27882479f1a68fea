//===- Accesses.cpp - Pointers, loads and stores in forward mode ----------===//
//
//   x = *p     =>  _t_x = *_t_p
//   *p = x     =>  *_t_p = _t_x
//   *p += x    =>  *_t_p += _t_x
//
//===----------------------------------------------------------------------===//

#include "AD/Forward/Tangents.h"
#include "IR/Errors.h"

using namespace cuclad;

bool Tangents::mayLackTwin(Value *Pointer) const {
  return !Twinned.contains(objectsOf(Pointer));
}

bool Tangents::isMirrored(const Op &O) const {
  return P.Work.contains(const_cast<Op *>(&O)) ||
         (!O.is(Opcode::Update, Opcode::Atomic) &&
          !P.Active.useful(objectsOf(O.operand(0)) & Unzeroed, &O).empty());
}

void Tangents::requireTwins(const Op &O, const ObjectSet &Needed) {
  ObjectSet Lacking = P.Active.active(Needed, &O);
  Lacking.intersectWithComplement(Twinned);
  if (Lacking.empty())
    return;
  const Object &First = P.Pointers.Objects[Lacking.find_first()];
  const std::string Name = "'" + First.name() + "'";
  P.refuse(O.Where, ErrorId::MissingAdjoint,
           "a derivative flows through " +
               (First.name().empty() ? "memory from elsewhere" : Name) +
               ", which has no tangent",
           First.Root  ? "request all of " + Name + " from clad::jvp"
           : First.Sym ? "pass that memory as an argument, and request it"
                       : "allocate that memory in code that is visible here");
}

Builder Tangents::whereTwinned(Builder At, Value *Pointer) {
  if (!mayLackTwin(Pointer))
    return At;
  return At.atEnd(
      *At.createIf(At.binary(Opcode::Ne, tangentOf(Pointer), Pointer))
           .Regions[0]);
}

/// A twin that is an error if anything turns out to use it.
Value *Tangents::unfollowedPointer(Op &Source) {
  Op &Fault = B.unsupported(
      ErrorId::UnknownPointer,
      Source.is(Opcode::Call)
          ? "cannot follow the pointer that '" + Source.Target->Name +
                "' returns"
          : "cannot follow a pointer that was made from an integer",
      "derive pointers to differentiated data by pointer arithmetic, in code "
      "that is visible here",
      {}, Source.result()->Ty);
  Fault.Effects = Effect::Reads;
  return Fault.result();
}

Value *Tangents::twinOfPointer(Op &O) {
  if (O.is(Opcode::Var))
    return twinOfVariable(O);
  if (O.is(Opcode::Global))
    return twinOfSymbol(O);
  if (O.is(Opcode::Alloc))
    return allocation(O);
  if (O.isAddressStep() || O.is(Opcode::Load, Opcode::Select)) {
    SmallVector<Value *> Operands(O.operands());
    for (Value *&V : Operands)
      if (V->Ty->isPointer())
        V = tangentOf(V);
    Value *Twin = B.cloneShell(O, Operands).result();
    Twin->Name.clear();
    return Twin;
  }
  return unfollowedPointer(O);
}

Value *Tangents::tangentAddress(Op &Access) {
  Value *Address = Access.operand(0), *Twin = tangentOf(Address);
  requireTwins(Access, objectsOf(Address));
  P.Shadows[&Access] = {Twin};
  const Type *Real = P.IntegerShadows.lookup(&Access);
  return Real ? B.cast(Twin, Ctx.pointerTo(Real)) : Twin;
}

Value *Tangents::load(Op &O) {
  const Type *Ty = tangentType(O.result());
  Value *Twin = tangentAddress(O);
  Builder At = whereTwinned(B, O.operand(0));
  Value *Tangent = At.cast(At.load(Twin), Ty);
  return mayLackTwin(O.operand(0))
             ? B.merge(*At.Before->parentOp(), Tangent, Ctx.constant(Ty, 0))
             : Tangent;
}

void Tangents::storePointer(Op &Store) {
  Value *Address = Store.operand(0), *Pointer = Store.operand(1);
  const ObjectSet &Holders = objectsOf(Address);
  ObjectSet Stored = objectsOf(Pointer) & Twinned;
  bool OutlivesTwin =
      P.Pointers.any(Stored, [](const Object &O) { return O.isOwn(); }) &&
      P.Pointers.any(Holders & Twinned,
                     [&](const Object &O) { return P.Active.isRequested(O); });
  if (OutlivesTwin ||
      (mayLackTwin(Address) && !P.Active.active(Stored).empty()))
    return P.refuse(
        Store.Where, ErrorId::EscapingPointer,
        "cannot differentiate a store of a pointer to differentiated data in "
        "memory that outlives the call",
        "keep the pointer in a local variable, or allocate before the call");
  if (hasTangent(Address))
    whereTwinned(B, Address).store(tangentOf(Address), tangentOf(Pointer));
}

void Tangents::write(Op &O) {
  Value *Address = O.operand(0), *V = O.operands().back();
  if (O.is(Opcode::Store) && V->Ty->isPointer()) {
    if (V->Ty->reachesReals() ||
        P.Active.hidesActivePointers(objectsOf(Address)))
      storePointer(O);
    return;
  }
  if (!isMirrored(O) || (!O.is(Opcode::Store) && !hasTangent(V)))
    return;
  Value *Twin = tangentAddress(O), *Tangent = tangentOf(V);
  Builder At = whereTwinned(B, Address);
  bool Subtracts = O.Combines == Combiner::Sub;
  Tangent =
      narrowTangent(At, Subtracts ? At.unary(Opcode::Neg, Tangent) : Tangent,
                    Twin->Ty->Element);
  Op &Mirror = At.cloneShell(O, {Twin, Tangent});
  if (!O.is(Opcode::Atomic))
    return;
  Mirror.result()->Ty = Tangent->Ty;
  if (Subtracts) {
    Mirror.Combines = Combiner::Add;
    Mirror.FunctionName.replace(0, std::size("atomicSub") - 1, "atomicAdd");
  }
}
