//===- Fold.cpp - Constant folding and local identities -------------------===//
//
// Nothing here may change the value of the user's floating-point arithmetic.
// Identities that ignore the sign of zero or a NaN apply to adjoints only.
//
//===----------------------------------------------------------------------===//

#include "IR/Builder.h"

#include <cmath>

using namespace cuclad;

template <class T> static std::optional<bool> compare(Opcode Code, T L, T R) {
  switch (Code) {
  case Opcode::Lt:
    return L < R;
  case Opcode::Le:
    return L <= R;
  case Opcode::Gt:
    return L > R;
  case Opcode::Ge:
    return L >= R;
  case Opcode::Eq:
    return L == R;
  case Opcode::Ne:
    return L != R;
  default:
    return std::nullopt;
  }
}

template <class T>
static Value *foldReals(Context &Ctx, Opcode Code, T L, T R, const Type *Ty) {
  if (std::optional<bool> Holds = compare(Code, L, R))
    return Ctx.boolean(*Holds);
  switch (Code) {
  case Opcode::Add:
    return Ctx.real(Ty, L + R);
  case Opcode::Sub:
    return Ctx.real(Ty, L - R);
  case Opcode::Mul:
    return Ctx.real(Ty, L * R);
  case Opcode::Div:
    return Ctx.real(Ty, L / R);
  default:
    return nullptr;
  }
}

static Value *foldIntegers(Context &Ctx, Opcode Code, Value *Left, Value *Right,
                           const Type *Ty) {
  bool Signed = Left->Ty->Signed;
  uint64_t L = Left->Int, R = Right->Int;
  if (std::optional<bool> Holds =
          Signed ? compare(Code, Left->Int, Right->Int) : compare(Code, L, R))
    return Ctx.boolean(*Holds);
  if ((Code == Opcode::Div || Code == Opcode::Rem) &&
      (R == 0 || Right->Int == -1))
    return nullptr;
  if ((Code == Opcode::Shl || Code == Opcode::Shr) && R >= 8 * Ty->Size)
    return nullptr;
  switch (Code) {
  case Opcode::Add:
    return Ctx.constant(Ty, L + R);
  case Opcode::Sub:
    return Ctx.constant(Ty, L - R);
  case Opcode::Mul:
    return Ctx.constant(Ty, L * R);
  case Opcode::Div:
    return Ctx.constant(Ty, Signed ? Left->Int / Right->Int : L / R);
  case Opcode::Rem:
    return Ctx.constant(Ty, Signed ? Left->Int % Right->Int : L % R);
  case Opcode::And:
    return Ctx.constant(Ty, L & R);
  case Opcode::Or:
    return Ctx.constant(Ty, L | R);
  case Opcode::Xor:
    return Ctx.constant(Ty, L ^ R);
  case Opcode::Shl:
    return Ctx.constant(Ty, L << R);
  case Opcode::Shr:
    return Ctx.constant(Ty, Signed ? Left->Int >> R : L >> R);
  default:
    return nullptr;
  }
}

static Value *foldConstants(Context &Ctx, Opcode Code, Value *L, Value *R,
                            const Type *Ty) {
  if (!L->Ty->isReal())
    return foldIntegers(Ctx, Code, L, R, Ty);
  if (L->Ty == Ctx.Float)
    return foldReals<float>(Ctx, Code, L->Real, R->Real, Ty);
  if (L->Ty == Ctx.Double)
    return foldReals<double>(Ctx, Code, L->Real, R->Real, Ty);
  return foldReals<long double>(Ctx, Code, L->Real, R->Real, Ty);
}

static bool keepsEveryValue(const Type *From, const Type *To) {
  if (From->isReal() && To->isReal())
    return To->Size > From->Size;
  if (From->isBool())
    return To->isInt();
  return From->isInt() && To->isInt() &&
         (From->Signed == To->Signed ? To->Size >= From->Size
                                     : To->Signed && To->Size > From->Size);
}

static Value *foldCast(Builder &B, Value *V, const Type *To) {
  Context &Ctx = *B.Ctx;
  const Type *From = V->Ty;
  if (From == To)
    return V;
  if (V->isUndefined())
    return Ctx.undefined(To);
  // The one narrow constant is zero.
  if (To->isNarrow() && V->isConstant())
    return V->equals(0) ? Ctx.constant(To, 0) : nullptr;
  if (V->isConstant() && From->isReal()) {
    if (To->isReal())
      return Ctx.real(To, V->Real);
    if (To->isBool())
      return Ctx.boolean(V->Real != 0);
    return std::fabs(V->Real) < 0x1p62L
               ? Ctx.constant(To, static_cast<int64_t>(V->Real))
               : nullptr;
  }
  if (V->isConstant())
    return To->isReal() && !From->Signed
               ? Ctx.real(To, static_cast<uint64_t>(V->Int))
               : Ctx.constant(To, V->Int);
  Op *Inner = V->from(Opcode::Cast);
  if (!Inner)
    return nullptr;
  Value *Source = Inner->operand(0);
  bool RoundTrip = Source->Ty == To && To->isInt() && From->isInt() &&
                   From->Size >= To->Size;
  if ((Inner->isAddressStep() && To->isPointer()) || RoundTrip ||
      keepsEveryValue(Source->Ty, From))
    return B.cast(Source, To);
  return nullptr;
}

static Value *foldNot(Builder &B, Value *V) {
  if (V->isConstant())
    return B.Ctx->constant(V->Ty, V->Ty->isBool() ? !V->Int : ~V->Int);
  if (Op *Inner = V->from(Opcode::Not))
    return Inner->operand(0);
  if (Op *Test = V->producer())
    if (std::optional<Opcode> Opposite = oppositeOf(*Test))
      return B.binary(*Opposite, Test->operand(0), Test->operand(1));
  return nullptr;
}

static Value *foldSelect(Builder &B, Value *Test, Value *Then, Value *Else) {
  if (Test->isConstant())
    return Test->Int ? Then : Else;
  if (Then == Else || Else->isUndefined())
    return Then;
  if (Then->isUndefined())
    return Else;
  if (Op *Negated = Test->from(Opcode::Not))
    return B.select(Negated->operand(0), Else, Then);
  if (!Then->Ty->isBool())
    return nullptr;
  if (Then->isConstant())
    return Then->Int ? B.binary(Opcode::Or, Test, Else)
                     : B.binary(Opcode::And, B.unary(Opcode::Not, Test), Else);
  if (Else->isConstant())
    return Else->Int ? B.binary(Opcode::Or, B.unary(Opcode::Not, Test), Then)
                     : B.binary(Opcode::And, Test, Then);
  return nullptr;
}

static Value *negated(Value *V) {
  Op *Neg = V->from(Opcode::Neg);
  return Neg ? Neg->operand(0) : nullptr;
}

static Value *foldSum(Builder &B, Opcode Code, Value *L, Value *R, bool Exact) {
  bool Adds = Code == Opcode::Add;
  if (Value *Positive = negated(R))
    return B.binary(Adds ? Opcode::Sub : Opcode::Add, L, Positive);
  if (!Exact)
    return nullptr;
  if (R->equals(0))
    return L;
  if (L->equals(0))
    return Adds ? R : B.unary(Opcode::Neg, R);
  if (Value *Positive = negated(L); Positive && Adds)
    return B.binary(Opcode::Sub, R, Positive);
  return nullptr;
}

static Value *foldProduct(Builder &B, Opcode Code, Value *L, Value *R,
                          bool Exact) {
  bool Multiplies = Code == Opcode::Mul;
  if (R->equals(1))
    return L;
  if (Multiplies && L->equals(1))
    return R;
  if (Exact && L->equals(0))
    return L;
  if (Exact && Multiplies && R->equals(0))
    return R;
  if (!B.IsAdjoint || !L->Ty->isReal())
    return nullptr;
  // Signs move outward, where a sum absorbs them.
  if (Value *Positive = negated(L))
    return B.unary(Opcode::Neg, B.binary(Code, Positive, R));
  if (Value *Positive = negated(R))
    return B.unary(Opcode::Neg, B.binary(Code, L, Positive));
  if (Multiplies || !R->isConstant())
    return nullptr;
  // Both are then normal numbers, even in float.
  bool IsModerate = std::fabs(R->Real) > 1e-37 && std::fabs(R->Real) < 1e37;
  return IsModerate ? B.binary(Opcode::Mul, L, B.Ctx->real(R->Ty, 1 / R->Real))
                    : nullptr;
}

/// The distance between two pointers, one of which is an offset of the other.
static Value *foldDistance(Builder &B, Value *L, Value *R, const Type *Ty) {
  if (L == R)
    return B.Ctx->constant(Ty, 0);
  Op *Step = L->from(Opcode::Offset);
  return Step && Step->operand(0) == R ? B.cast(Step->operand(1), Ty) : nullptr;
}

Value *cuclad::fold(Builder &B, Opcode Code, ArrayRef<Value *> Operands,
                    const Type *Result) {
  if (Operands.empty())
    return nullptr;
  Value *L = Operands[0], *R = Operands.back();
  switch (Code) {
  case Opcode::Cast:
    return foldCast(B, L, Result);
  case Opcode::Bitcast:
    return L->from(Opcode::Bitcast) && L->Def->operand(0)->Ty == Result &&
                   !Result->isReal()
               ? L->Def->operand(0)
               : nullptr;
  case Opcode::Not:
    return foldNot(B, L);
  case Opcode::Neg:
    if (!L->isConstant())
      return negated(L);
    if (B.IsAdjoint && L->equals(0))
      return L;
    return Result->isReal()
               ? B.Ctx->real(Result, -L->Real)
               : B.Ctx->constant(Result, -static_cast<uint64_t>(L->Int));
  case Opcode::Select:
    return foldSelect(B, L, Operands[1], R);
  case Opcode::Offset:
    return R->equals(0) ? L : nullptr;
  case Opcode::Detach:
    return L->isLiteral() ? L : nullptr;
  default:
    break;
  }
  if (Code > Opcode::Ne)
    return nullptr;
  if (B.IsAdjoint && (Code == Opcode::Mul || Code == Opcode::Div) &&
      (L->equals(0) || (Code == Opcode::Mul && R->equals(0))))
    return B.Ctx->constant(Result, 0);
  if (L->isConstant() && R->isConstant() && !Result->isPointer())
    return foldConstants(*B.Ctx, Code, L, R, Result);

  bool Exact = B.IsAdjoint || !L->Ty->isReal();
  switch (Code) {
  case Opcode::Add:
  case Opcode::Sub:
    return L->Ty->isPointer() ? foldDistance(B, L, R, Result)
                              : foldSum(B, Code, L, R, Exact);
  case Opcode::Mul:
  case Opcode::Div:
    return foldProduct(B, Code, L, R, Exact);
  case Opcode::Shl:
  case Opcode::Shr:
    return R->equals(0) ? L : nullptr;
  case Opcode::And:
  case Opcode::Or:
    // What an unset byte holds is of no account to the bit-field stored in it.
    if (L->isUndefined() && Result->isInt())
      return Code == Opcode::And ? B.Ctx->constant(Result, 0) : R;
    if (L == R)
      return L;
    if (L->isConstant())
      std::swap(L, R);
    if (R->equals(0))
      return Code == Opcode::And ? R : L;
    if (R == B.Ctx->constant(Result, -1))
      return Code == Opcode::And ? L : R;
    return nullptr;
  case Opcode::Eq:
  case Opcode::Ne:
    return L == R && !L->Ty->isReal() ? B.Ctx->boolean(Code == Opcode::Eq)
                                      : nullptr;
  default:
    return nullptr;
  }
}

Value *Builder::make(Opcode Code, ArrayRef<Value *> Operands,
                     const Type *Result) {
  if (Value *Folded = fold(*this, Code, Operands, Result))
    return Folded;
  return create(Code, Operands, Result).result();
}
