//===- LowerBits.cpp - Bit-fields, words and pointers to members ----------===//
//
// A bit-field is the array of the bytes that it touches. A pointer to a data
// member is its offset, as in the Itanium ABI.
//
//===----------------------------------------------------------------------===//

#include "Frontend/Lowering.h"

namespace cuclad {

Lowering::Place Lowering::placeOf(const Expr *E) {
  const auto *Member = dyn_cast<MemberExpr>(E->IgnoreParens());
  const auto *Field =
      Member ? dyn_cast<FieldDecl>(Member->getMemberDecl()) : nullptr;
  if (Field && Field->isBitField())
    return {member(value(Member->getBase()), Field), Field};
  if (E->refersToBitField())
    return {unsupported(E, "a bit-field that is not named directly"), nullptr};
  return {value(E), nullptr};
}

Value *Lowering::load(const Place &From) {
  if (!From.Bits)
    return B.load(From.Address);
  const Type *Ty = P.type(From.Bits->getType()),
             *Word = Ty->Signed ? Ctx.Long : Ctx.Size;
  int64_t First = AST.getFieldOffset(From.Bits) % 8,
          Width = bitWidthOf(From.Bits);
  auto Number = [&](int64_t N) { return Ctx.constant(Ctx.Int, N); };
  Value *All = Ctx.constant(Ctx.Size, 0);
  for (int64_t I = 0; 8 * I < First + Width; ++I) {
    Value *Byte = B.cast(B.load(B.element(From.Address, Number(I))), Ctx.Size);
    All = B.binary(Opcode::Or, All,
                   I ? B.binary(Opcode::Shl, Byte, Number(8 * I - First))
                     : B.binary(Opcode::Shr, Byte, Number(First)));
  }
  Value *Spare = Number(64 - Width);
  return B.cast(B.binary(Opcode::Shr,
                         B.cast(B.binary(Opcode::Shl, All, Spare), Word),
                         Spare),
                Ty);
}

void Lowering::store(const Place &To, Value *V) {
  if (!To.Bits)
    return B.store(To.Address, V);
  int64_t First = AST.getFieldOffset(To.Bits) % 8,
          End = First + bitWidthOf(To.Bits);
  auto Number = [&](int64_t N) { return Ctx.constant(Ctx.Int, N); };
  V = B.cast(B.cast(V, P.type(To.Bits->getType())), Ctx.Size);
  for (int64_t I = 0; 8 * I < End; ++I) {
    int64_t Mask = (0xff >> std::max<int64_t>(8 * I + 8 - End, 0)) &
                   (0xff << (I ? 0 : First));
    Value *Address = B.element(To.Address, Number(I));
    Value *Part = I ? B.binary(Opcode::Shr, V, Number(8 * I - First))
                    : B.binary(Opcode::Shl, V, Number(First));
    Value *Kept = B.binary(Opcode::And, B.cast(B.load(Address), Ctx.Int),
                           Number(~Mask & 0xff));
    B.store(Address, B.binary(Opcode::Or, Kept,
                              B.binary(Opcode::And, B.cast(Part, Ctx.Int),
                                       Number(Mask))));
  }
}

Value *Lowering::addressAfter(const Place &To) {
  if (!To.Bits)
    return To.Address;
  // Enough for reading. placeOf() lets nothing write through it.
  Value *Copy = scratch(P.type(To.Bits->getType()));
  B.store(Copy, load(To));
  return Copy;
}

Value *Lowering::wordOf(Value *Double, bool IsHigh) {
  Value *Bits = Double->Ty->isReal()
                    ? B.make(Opcode::Bitcast, {Double}, Ctx.Size)
                    : B.cast(Double, Ctx.Size);
  return B.cast(
      B.binary(Opcode::Shr, Bits, Ctx.constant(Ctx.Int, IsHigh ? 32 : 0)),
      Ctx.Int);
}

Value *Lowering::joinWords(Value *High, Value *Low, const Type *Ty) {
  auto Wide = [&](Value *V) {
    return B.cast(B.cast(V, Ctx.Unsigned), Ctx.Size);
  };
  Value *Bits = B.binary(
      Opcode::Or, B.binary(Opcode::Shl, Wide(High), Ctx.constant(Ctx.Int, 32)),
      Wide(Low));
  return Ty->isReal() ? B.make(Opcode::Bitcast, {Bits}, Ty) : B.cast(Bits, Ty);
}

Value *Lowering::memberPointer(const Expr *E, const Expr *Named) {
  const auto *Reference = dyn_cast_or_null<DeclRefExpr>(Named);
  if (E->getType()->isMemberFunctionPointerType()) {
    if (!Reference)
      return Ctx.constant(typeOf(E), 0);
    const auto *Method = cast<CXXMethodDecl>(Reference->getDecl());
    Op &Pointer = B.create(Opcode::FunctionRef, {}, typeOf(E),
                           "static_cast<" + typeOf(E)->spell() + ">(&" +
                               P.nameOf(Method) + ")");
    Pointer.Target = P.callee(Method, /*Dispatches=*/Method->isVirtual());
    return Pointer.result();
  }
  int64_t Offset =
      Reference ? AST.getFieldOffset(Reference->getDecl()) / 8 : -1;
  return B.make(Opcode::Bitcast, {Ctx.constant(Ctx.Long, Offset)}, typeOf(E));
}

Value *Lowering::throughMemberPointer(const BinaryOperator *E) {
  Value *Object = value(E->getLHS());
  Value *Offset = B.make(Opcode::Bitcast, {value(E->getRHS())}, Ctx.Long);
  Value *Address =
      B.cast(B.offset(B.cast(Object, Ctx.pointerTo(Ctx.Char)), Offset),
             P.pointerTo(E->getType()));
  return E->isGLValue() ? Address : B.load(Address);
}

} // namespace cuclad
