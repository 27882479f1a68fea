//===- LowerComplex.cpp - _Complex, which std::complex is made of ---------===//
//
// In the IR it is a record of two reals. Its functions have models, in
// include/clad/Models/Complex.h.
//
//===----------------------------------------------------------------------===//

#include "Frontend/Lowering.h"

#include "clang/Basic/Builtins.h"

namespace cuclad {

static bool isComplex(Program &P, const Expr *E) {
  return E->getType()->isAnyComplexType() && P.isObject(E->getType());
}

Lowering::Complex Lowering::loadComplex(Value *Address) {
  return {B.load(B.member(Address, 0)), B.load(B.member(Address, 1))};
}

void Lowering::storeComplex(Value *Address, Complex Z) {
  B.store(B.member(Address, 0), Z.Real);
  B.store(B.member(Address, 1),
          Z.Imaginary ? Z.Imaginary : Ctx.constant(Z.Real->Ty, 0));
}

Lowering::Complex Lowering::complexValue(const Expr *E) {
  return isComplex(P, E) ? loadComplex(value(E)) : Complex{value(E), nullptr};
}

Lowering::Complex Lowering::complexArithmetic(BinaryOperatorKind Kind,
                                              Complex L, Complex R) {
  auto Times = [&](Value *X, Value *Y) {
    return X && Y ? B.binary(Opcode::Mul, X, Y) : nullptr;
  };
  auto Over = [&](Value *X, Value *Y) {
    return X ? B.binary(Opcode::Div, X, Y) : nullptr;
  };
  auto Plus = [&](Value *X, Value *Y) {
    return X && Y ? B.binary(Opcode::Add, X, Y) : X ? X : Y;
  };
  auto Minus = [&](Value *X, Value *Y) {
    return !Y ? X : X ? B.binary(Opcode::Sub, X, Y) : B.unary(Opcode::Neg, Y);
  };
  if (Kind == BO_Add)
    return {Plus(L.Real, R.Real), Plus(L.Imaginary, R.Imaginary)};
  if (Kind == BO_Sub)
    return {Minus(L.Real, R.Real), Minus(L.Imaginary, R.Imaginary)};
  if (Kind == BO_Mul) {
    Value *Straight = Times(L.Real, R.Real),
          *Mixed = Times(L.Real, R.Imaginary);
    return {Minus(Straight, Times(L.Imaginary, R.Imaginary)),
            Plus(Mixed, Times(L.Imaginary, R.Real))};
  }
  if (!R.Imaginary)
    return {Over(L.Real, R.Real), Over(L.Imaginary, R.Real)};

  // The scale keeps the squares in range. It cancels, so it is a constant.
  const char *Width = R.Real->Ty == Ctx.Float    ? "f"
                      : R.Real->Ty == Ctx.Double ? ""
                                                 : "l";
  auto Size = [&](Value *X) {
    return B.math(std::string("fabs") + Width, B.unary(Opcode::Detach, X),
                  X->Ty);
  };
  Value *Scale = B.math(std::string("fmax") + Width,
                        {Size(R.Real), Size(R.Imaginary)}, R.Real->Ty);
  Value *C = Over(R.Real, Scale), *D = Over(R.Imaginary, Scale);
  Value *Square = Times(C, C);
  Value *Norm = Times(Plus(Square, Times(D, D)), Scale);
  return complexArithmetic(
      BO_Div, complexArithmetic(BO_Mul, L, {C, B.unary(Opcode::Neg, D)}),
      {Norm, nullptr});
}

std::optional<Lowering::Complex> Lowering::computeComplex(const Expr *E) {
  if (!isComplex(P, E))
    return std::nullopt;
  Value *Zero = Ctx.constant(P.type(E->getType())->Fields[0].Ty, 0);
  if (const auto *Literal = dyn_cast<ImaginaryLiteral>(E))
    return Complex{Zero, value(Literal->getSubExpr())};
  if (isa<CXXScalarValueInitExpr>(E))
    return Complex{Zero, Zero};
  if (const auto *List = dyn_cast<InitListExpr>(E)) {
    if (List->getNumInits() == 2)
      return Complex{value(List->getInit(0)), value(List->getInit(1))};
    return List->getNumInits() ? complexValue(List->getInit(0))
                               : Complex{Zero, Zero};
  }
  if (const auto *Call = dyn_cast<CallExpr>(E);
      Call && Call->getBuiltinCallee() == clang::Builtin::BI__builtin_complex)
    return Complex{value(Call->getArg(0)), value(Call->getArg(1))};
  // Storing converts.
  if (const auto *Cast = dyn_cast<CastExpr>(E);
      Cast && (Cast->getCastKind() == CK_FloatingRealToComplex ||
               (Cast->getCastKind() == CK_FloatingComplexCast &&
                isComplex(P, Cast->getSubExpr()))))
    return complexValue(Cast->getSubExpr());
  if (const auto *Unary = dyn_cast<UnaryOperator>(E);
      Unary && !Unary->isIncrementDecrementOp()) {
    Complex Z = complexValue(Unary->getSubExpr());
    if (Unary->getOpcode() == UO_Minus)
      Z.Real = B.unary(Opcode::Neg, Z.Real);
    if (Unary->getOpcode() == UO_Minus || Unary->getOpcode() == UO_Not)
      Z.Imaginary = B.unary(Opcode::Neg, Z.Imaginary);
    return Z;
  }
  const auto *Binary = dyn_cast<BinaryOperator>(E);
  if (!Binary || !(Binary->isAdditiveOp() || Binary->isMultiplicativeOp()))
    return std::nullopt;
  const Complex L = complexValue(Binary->getLHS());
  return complexArithmetic(Binary->getOpcode(), L,
                           complexValue(Binary->getRHS()));
}

Lowering::Lowered Lowering::complexOperation(const Expr *E) {
  if (const auto *Unary = dyn_cast<UnaryOperator>(E);
      Unary && isComplex(P, Unary->getSubExpr())) {
    if (Unary->isIncrementDecrementOp())
      return unsupported(E, "this operator");
    if (Unary->getOpcode() != UO_Real && Unary->getOpcode() != UO_Imag)
      return std::nullopt;
    Value *Part =
        B.member(value(Unary->getSubExpr()), Unary->getOpcode() == UO_Imag);
    return E->isGLValue() ? Part : B.load(Part);
  }
  auto AreEqual = [&](Complex L, Complex R) {
    Value *Zero = Ctx.constant(L.Real->Ty, 0);
    Value *First = B.binary(Opcode::Eq, L.Real, R.Real ? R.Real : Zero);
    return B.binary(Opcode::And, First,
                    B.binary(Opcode::Eq, L.Imaginary ? L.Imaginary : Zero,
                             R.Imaginary ? R.Imaginary : Zero));
  };
  if (const auto *Cast = dyn_cast<CastExpr>(E);
      Cast && isComplex(P, Cast->getSubExpr())) {
    if (Cast->getCastKind() == CK_FloatingComplexToReal)
      return complexValue(Cast->getSubExpr()).Real;
    if (Cast->getCastKind() == CK_FloatingComplexToBoolean)
      return B.unary(Opcode::Not,
                     AreEqual(complexValue(Cast->getSubExpr()), {}));
  }
  const auto *Binary = dyn_cast<BinaryOperator>(E);
  if (!Binary || Binary->isCommaOp() ||
      (!isComplex(P, Binary->getLHS()) && !isComplex(P, Binary->getRHS())))
    return std::nullopt;
  if (Binary->isEqualityOp()) {
    const Complex L = complexValue(Binary->getLHS());
    Value *Equal = AreEqual(L, complexValue(Binary->getRHS()));
    return Binary->getOpcode() == BO_EQ ? Equal : B.unary(Opcode::Not, Equal);
  }
  if (!Binary->isAssignmentOp() || !isComplex(P, E))
    return unsupported(E, "this operator");

  Complex New = complexValue(Binary->getRHS());
  Value *Target = value(Binary->getLHS());
  if (Binary->isCompoundAssignmentOp()) {
    // The right side has the type that the operation is done in.
    const Complex Old = loadComplex(Target);
    New = complexArithmetic(
        BinaryOperator::getOpForCompoundAssignment(Binary->getOpcode()),
        {B.cast(Old.Real, New.Real->Ty), B.cast(Old.Imaginary, New.Real->Ty)},
        New);
  }
  storeComplex(Target, New);
  return Target;
}

} // namespace cuclad
