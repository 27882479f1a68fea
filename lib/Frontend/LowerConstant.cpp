//===- LowerConstant.cpp - What Clang computes while compiling ------------===//

#include "Frontend/Lowering.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace cuclad {

static Value *number(Context &Ctx, const Type *Ty, const APValue &Known) {
  if (Ty->TheKind == Type::Handle)
    return nullptr;
  if (Known.isInt())
    return Ctx.constant(Ty, Known.getInt().extOrTrunc(64).getZExtValue());
  if (!Known.isFloat())
    return nullptr;
  // Two doubles hold a long double.
  auto Narrow = [](llvm::APFloat X, const llvm::fltSemantics &To) {
    bool Inexact = false;
    X.convert(To, llvm::APFloat::rmNearestTiesToEven, &Inexact);
    return X;
  };
  const llvm::APFloat &Exact = Known.getFloat();
  int Exponent = 0;
  const llvm::APFloat Fraction =
      frexp(Exact, Exponent, llvm::APFloat::rmNearestTiesToEven);
  const llvm::APFloat High = Narrow(Fraction, llvm::APFloat::IEEEdouble());
  long double X = High.convertToDouble();
  if (High.isFiniteNonZero())
    X = std::ldexp(X + Narrow(Fraction - Narrow(High, Exact.getSemantics()),
                              llvm::APFloat::IEEEdouble())
                           .convertToDouble(),
                   Exponent);
  return Ctx.real(Ty, X);
}

static bool asksPosition(const Stmt *S) {
  if (const auto *Argument = dyn_cast_or_null<CXXDefaultArgExpr>(S))
    return asksPosition(Argument->getExpr());
  return S &&
         (isa<SourceLocExpr>(S) || llvm::any_of(S->children(), asksPosition));
}

Value *Lowering::constant(const Expr *E) {
  if (!E->getType()->isArithmeticType() && !E->getType()->isEnumeralType())
    return nullptr;
  // On its own, a part of a default argument does not know who uses it.
  if (Defaulted.getDefaultExpr() && !isa<ConstantExpr>(E) && asksPosition(E))
    return nullptr;
  Expr::EvalResult Known;
  return E->EvaluateAsRValue(Known, AST) && !Known.HasSideEffects
             ? number(Ctx, P.type(E->getType()), Known.Val)
             : nullptr;
}

static const StringLiteral *textAt(const APValue &Pointer) {
  return dyn_cast_or_null<StringLiteral>(
      Pointer.getLValueBase().dyn_cast<const Expr *>());
}

/// A pointer to what a std::source_location holds. It may outlive any call.
static std::string spellPosition(const APValue &Position) {
  SmallVector<std::string> Members, Values;
  for (unsigned I = 0; I < Position.getStructNumFields(); ++I) {
    const APValue &Part = Position.getStructField(I);
    Members.push_back((Part.isInt() ? "unsigned _" : "const char *_") +
                      std::to_string(I) + ";");
    Values.push_back(Part.isInt() ? llvm::toString(Part.getInt(), 10)
                                  : quote(textAt(Part)->getBytes()));
  }
  return "[] { static constexpr struct { " + llvm::join(Members, " ") +
         " } _at = {" + llvm::join(Values, ", ") +
         "}; return (const void *)&_at; }()";
}

Value *Lowering::text(const StringLiteral *E) {
  std::string Spelling;
  llvm::raw_string_ostream OS(Spelling);
  if (E->isOrdinary())
    OS << quote(E->getBytes());
  else
    E->outputString(OS);
  return B.global(Ctx.newSymbol(
      {Spelling, P.type(E->getType()), Space::Host, /*IsConst=*/true}));
}

Value *Lowering::scalar(const APValue &Known, const Type *Ty) {
  if (!Known.isLValue() || !Ty->isPointer())
    return number(Ctx, Ty, Known);
  if (Known.isNullPointer())
    return Ctx.constant(Ty, 0);
  const auto *Named = Known.getLValueBase().dyn_cast<const ValueDecl *>();
  const auto *Var = dyn_cast_or_null<VarDecl>(Named);
  Value *Start = nullptr;
  if (const StringLiteral *Literal = textAt(Known))
    Start = B.decay(text(Literal));
  else if (Var && Program::hasSymbol(Var))
    Start = B.global(P.symbol(Var));
  else if (const auto *Position =
               dyn_cast_or_null<UnnamedGlobalConstantDecl>(Named))
    Start = B.global(Ctx.newSymbol(
        {"(*(" + Ty->spell() + ")" + spellPosition(Position->getValue()) + ")",
         Ty->Element, Space::Host,
         /*IsConst=*/true}));
  else
    return nullptr;
  if (int64_t Offset = Known.getLValueOffset().getQuantity())
    Start = B.offset(B.cast(Start, Ctx.pointerTo(Ctx.Char, /*Const=*/true)),
                     Ctx.constant(Ctx.Long, Offset));
  return B.cast(Start, Ty);
}

bool Lowering::storeConstant(Value *Object, QualType T, const APValue &Known) {
  const Type *Ty = Object->Ty->Element;
  if (Known.isIndeterminate())
    return true;
  if (Known.isArray())
    return llvm::all_of(llvm::seq<unsigned>(Ty->Count), [&](unsigned I) {
      return storeConstant(B.element(Object, Ctx.constant(Ctx.Int, I)),
                           AST.getAsArrayType(T)->getElementType(),
                           I < Known.getArrayInitializedElts()
                               ? Known.getArrayInitializedElt(I)
                               : Known.getArrayFiller());
    });
  if (!Known.isStruct()) {
    Value *V = scalar(Known, Ty);
    if (V)
      B.store(Object, V);
    return V;
  }
  const CXXRecordDecl *Class = T->getAsCXXRecordDecl();
  if (!Ty->isRecord() || Class->isDynamicClass())
    return false;
  for (auto [I, Base] : llvm::enumerate(Class->bases()))
    if (!storeConstant(B.member(Object, I), Base.getType(),
                       Known.getStructBase(I)))
      return false;
  return llvm::all_of(Class->fields(), [&](const FieldDecl *Field) {
    return !Field->isBitField() &&
           storeConstant(B.member(Object, Program::indexOf(Field)),
                         Field->getType(),
                         Known.getStructField(Field->getFieldIndex()));
  });
}

} // namespace cuclad
