//===- LowerExpression.cpp - Scalars and addresses ------------------------===//

#include "Frontend/Lowering.h"
#include "IR/Errors.h"
#include "IR/Runtime.h"

#include "clang/AST/Attr.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace cuclad {

const Type *Lowering::typeOf(const Expr *E) {
  if (E->getType()->isFunctionType())
    return P.type(AST.getPointerType(E->getType()));
  if (E->getType()->isPlaceholderType())
    return Ctx.Long;
  return E->isGLValue() ? P.pointerTo(E->getType()) : P.type(E->getType());
}

Value *Lowering::branch(Value *Test, const Type *Ty,
                        llvm::function_ref<Value *(bool)> Arm) {
  if (Test->isConstant())
    return Arm(Test->Int);
  Op &If = B.createIf(Test);
  Value *Arms[2] = {};
  for (int I : {0, 1}) {
    Moved Inside(*this, *If.Regions[I]);
    Arms[I] = Arm(I == 0);
    if (Ty && !Ty->isVoid())
      Arms[I] = Arms[I] ? B.cast(Arms[I], Ty) : Ctx.undefined(Ty);
  }
  return Ty && !Ty->isVoid() ? B.merge(If, Arms[0], Arms[1]) : nullptr;
}

Value *Lowering::variable(const DeclRefExpr *E) {
  const ValueDecl *D = E->getDecl();
  if (Value *Address = Addresses.lookup(D))
    return Address;
  if (const auto *Binding = dyn_cast<BindingDecl>(D))
    return value(Binding->getBinding());
  if (const auto *Called = dyn_cast<FunctionDecl>(D))
    return P.addressOf(B, Called, typeOf(E));
  if (const auto *Argument = dyn_cast<TemplateParamObjectDecl>(D))
    if (Value *Copy = scratch(P.type(D->getType()));
        storeConstant(Copy, D->getType(), Argument->getValue()))
      return B.cast(Copy, typeOf(E));
  const auto *Var = dyn_cast<VarDecl>(D);
  if (Var && Program::hasSymbol(Var))
    return B.cast(B.global(P.symbol(Var)), typeOf(E));
  // Its declaration is what gets refused.
  if (Var && Var->isStaticLocal() && Var->getDeclContext() == Decl)
    return Ctx.undefined(typeOf(E));
  // A lambda may use a constant of the function around it without capturing.
  if (Var && Var->isUsableInConstantExpressions(AST) &&
      !Var->getType()->isReferenceType())
    return materialize(Var->getInit());
  return E->isPRValue() && constant(E) ? constant(E)
                                       : unsupported(E, "this variable");
}

Value *Lowering::addressOf(Value *Object, const FieldDecl *Field) {
  if (!Field->getParent()->isUnion() || Object->Ty->Element->IsUnion)
    return B.member(Object, Program::indexOf(Field));
  // The members of this union are names for one another.
  return B.cast(B.member(Object, 0),
                Ctx.pointerTo(P.type(Field->getType()),
                              Object->Ty->PointsToConst,
                              Object->Ty->PointsToVolatile));
}

Value *Lowering::member(Value *Object, const FieldDecl *Field) {
  QualType Class = canonicalTypeOf(Field->getParent());
  if (P.type(Class)->isNarrow())
    return B.cast(Object, Ctx.pointerTo(P.type(Field->getType()),
                                        Object->Ty->PointsToConst));
  Object = B.cast(
      Object, Ctx.pointerTo(P.type(Class),
                            Object->Ty->PointsToConst && !Field->isMutable(),
                            Object->Ty->PointsToVolatile));

  Value *Address = addressOf(Object, Field);
  return Field->getType()->isReferenceType() ? B.load(Address) : Address;
}

/// Whether \p E names a part of something marked `non_differentiable`.
static bool isDetached(const Expr *E) {
  E = E->IgnoreParenImpCasts();
  if (const auto *Reference = dyn_cast<DeclRefExpr>(E))
    return Program::isNonDifferentiable(Reference->getDecl());
  if (const auto *Member = dyn_cast<MemberExpr>(E))
    return Program::isNonDifferentiable(Member->getMemberDecl()) ||
           isDetached(Member->getBase());
  if (const auto *Element = dyn_cast<ArraySubscriptExpr>(E))
    return isDetached(Element->getBase());
  const auto *Unary = dyn_cast<UnaryOperator>(E);
  return Unary && Unary->getOpcode() == UO_Deref &&
         isDetached(Unary->getSubExpr());
}

Value *Lowering::read(const Expr *E) {
  E = E->IgnoreParens();
  const auto *Reference = dyn_cast<DeclRefExpr>(E);
  if (isa<MemberExpr>(E) ||
      (Reference && !Addresses.contains(Reference->getDecl())))
    if (Value *Known = constant(E))
      return Known;
  // Values can be merged without leaving memory behind; addresses cannot.
  if (const auto *Choice = dyn_cast<ConditionalOperator>(E))
    return branch(value(Choice->getCond()), P.type(E->getType()),
                  [&](bool Holds) {
                    const Expr *Arm =
                        Holds ? Choice->getTrueExpr() : Choice->getFalseExpr();
                    return Arm->isGLValue() ? read(Arm) : value(Arm);
                  });
  Value *V = isa<MemberExpr>(E) ? load(placeOf(E)) : B.load(value(E));
  return V->Ty->isReal() && isDetached(E) ? B.unary(Opcode::Detach, V) : V;
}

Value *Lowering::baseConversion(const CastExpr *E) {
  bool Down = E->getCastKind() == CK_BaseToDerived;
  QualType Derived = Down ? E->getType() : E->getSubExpr()->getType();
  if (Derived->isPointerType())
    Derived = Derived->getPointeeType();
  Value *Source = value(E->getSubExpr());
  Value *Address = Down ? Source : B.cast(Source, P.pointerTo(Derived));
  uint64_t Distance = 0;
  for (const CXXBaseSpecifier *Base : E->path()) {
    // Only the object itself can tell where such a base is.
    if (Base->isVirtual()) {
      const Type *To =
          Ctx.pointerTo(P.type(Base->getType()), Address->Ty->PointsToConst);
      Value *Bytes =
          B.runtime(RuntimeCall::OffsetOfBase, Address, Ctx.Long).result();
      Bytes->Def->ElementType = To->Element;
      Address =
          B.cast(B.offset(B.cast(Address, Ctx.pointerTo(Ctx.Char)), Bytes), To);
      Derived = Base->getType();
      continue;
    }
    unsigned Index = P.indexOf(Derived->getAsCXXRecordDecl(), Base->getType());
    Distance += P.type(Derived)->Fields[Index].Offset;
    if (!Down)
      Address = B.member(Address, Index);
    Derived = Base->getType();
  }
  if (Down && Distance)
    Address = B.offset(B.cast(Address, Ctx.pointerTo(Ctx.Char)),
                       Ctx.constant(Ctx.Long, -Distance));
  Address = B.cast(Address, typeOf(E));
  if (!Distance || E->isGLValue() ||
      E->getCastKind() == CK_UncheckedDerivedToBase)
    return Address;
  return B.select(B.cast(Source, Ctx.Bool), Address,
                  Ctx.constant(Address->Ty, 0));
}

Value *Lowering::conversion(const CastExpr *E) {
  const Expr *Source = E->getSubExpr();
  switch (E->getCastKind()) {
  case CK_LValueToRValue:
    return read(Source);
  case CK_ToVoid:
    discard(Source);
    return nullptr;
  case CK_NullToMemberPointer:
    return memberPointer(E, nullptr);
  case CK_NullToPointer:
    discard(Source);
    return Ctx.constant(typeOf(E), 0);
  case CK_ArrayToPointerDecay: {
    Value *Array = value(Source);
    return B.cast(Source->getType()->isConstantArrayType() ? B.decay(Array)
                                                           : Array,
                  typeOf(E));
  }
  case CK_DerivedToBase:
  case CK_UncheckedDerivedToBase:
  case CK_BaseToDerived:
    return baseConversion(E);
  case CK_LValueToRValueBitCast:
    if (P.type(Source->getType())->isAggregate())
      return B.load(B.cast(value(Source), Ctx.pointerTo(typeOf(E), true)));
    return B.make(Opcode::Bitcast, {B.load(value(Source))}, typeOf(E));
  case CK_IntegralToFloating:
  case CK_FloatingToIntegral:
  case CK_FloatingToBoolean:
  case CK_FloatingCast:
  case CK_IntegralCast:
  case CK_IntegralToBoolean:
    if (typeOf(E)->TheKind == Type::Handle ||
        typeOf(Source)->TheKind == Type::Handle)
      return unsupportedKind(E);
    [[fallthrough]];
  case CK_NoOp:
  case CK_ConstructorConversion:
  case CK_UserDefinedConversion:
  case CK_FunctionToPointerDecay:
  case CK_BitCast:
  case CK_LValueBitCast:
  case CK_AddressSpaceConversion:
  case CK_PointerToBoolean:
  case CK_MemberPointerToBoolean:
  case CK_PointerToIntegral:
  case CK_IntegralToPointer: {
    Value *V = value(Source);
    // Dropping `noexcept` leaves it the same function.
    if (Op *Named = V ? V->from(Opcode::FunctionRef) : nullptr;
        Named && E->getCastKind() == CK_NoOp && V->Ty != typeOf(E)) {
      Op &Again = B.create(Opcode::FunctionRef, {}, typeOf(E),
                           "static_cast<" + typeOf(E)->spell() + ">(" +
                               Named->FunctionName + ")");
      Again.Target = Named->Target;
      return Again.result();
    }
    return V ? B.cast(V, typeOf(E)) : nullptr;
  }
  default:
    return unsupportedKind(E);
  }
}

Value *Lowering::unary(const UnaryOperator *E) {
  UnaryOperatorKind Kind = E->getOpcode();
  if (Kind == UO_AddrOf && E->getType()->isMemberPointerType())
    return memberPointer(E, E->getSubExpr());
  Place Operand = E->isIncrementDecrementOp()
                      ? placeOf(E->getSubExpr())
                      : Place{value(E->getSubExpr()), nullptr};
  Value *V = Operand.Address;
  if (Kind == UO_AddrOf || Kind == UO_Deref)
    return B.cast(V, typeOf(E));
  if (Kind == UO_Plus || Kind == UO_Extension)
    return V;
  if (P.type(E->getSubExpr()->getType())->TheKind == Type::Handle)
    return unsupported(E, ErrorId::NumberType,
                       "arithmetic on '" +
                           E->getSubExpr()->getType().getAsString() + "'",
                       "use 'float' or 'double'");
  if (Kind == UO_Minus)
    return B.unary(Opcode::Neg, V);
  if (Kind == UO_Not || Kind == UO_LNot)
    return B.unary(Opcode::Not, V);
  if (!E->isIncrementDecrementOp())
    return unsupported(E, "this operator");

  Value *Old = load(Operand);
  if (Old->Ty->isPointer()) {
    B.store(V,
            B.offset(Old, Ctx.constant(Ctx.Int, E->isIncrementOp() ? 1 : -1)));
  } else {
    Value *Wide = Old->Ty->Size < 4 ? B.cast(Old, Ctx.Int) : Old;
    store(Operand, B.binary(E->isIncrementOp() ? Opcode::Add : Opcode::Sub,
                            Wide, Ctx.constant(Wide->Ty, 1)));
  }
  return E->isPostfix() ? Old : addressAfter(Operand);
}

Value *Lowering::arithmetic(const BinaryOperator *E, BinaryOperatorKind Kind,
                            Value *L, Value *R) {
  static constexpr std::pair<BinaryOperatorKind, Opcode> Codes[] = {
      {BO_Add, Opcode::Add}, {BO_Sub, Opcode::Sub}, {BO_Mul, Opcode::Mul},
      {BO_Div, Opcode::Div}, {BO_Rem, Opcode::Rem}, {BO_And, Opcode::And},
      {BO_Or, Opcode::Or},   {BO_Xor, Opcode::Xor}, {BO_Shl, Opcode::Shl},
      {BO_Shr, Opcode::Shr}, {BO_LT, Opcode::Lt},   {BO_LE, Opcode::Le},
      {BO_GT, Opcode::Gt},   {BO_GE, Opcode::Ge},   {BO_EQ, Opcode::Eq},
      {BO_NE, Opcode::Ne}};
  const auto *Row = llvm::find_if(
      Codes, [&](const auto &Candidate) { return Candidate.first == Kind; });
  if (Row == std::end(Codes) ||
      (L->Ty->TheKind == Type::Handle && !E->isEqualityOp())) {
    unsupported(E, ErrorId::NumberType,
                "'" + E->getOpcodeStr().str() + "' on '" +
                    E->getLHS()->getType().getAsString() + "'",
                "use 'float' or 'double'");
    return Ctx.undefined(P.type(E->getType()));
  }
  if (Kind == BO_Add && R->Ty->isPointer())
    std::swap(L, R);
  if (L->Ty->isPointer() && !R->Ty->isPointer())
    return B.offset(
        L,
        Kind == BO_Add
            ? R
            : B.unary(Opcode::Neg, R->Ty == Ctx.Int ? R : B.cast(R, Ctx.Long)));
  if (L->Ty->isPointer() && Kind == BO_Sub)
    return B.make(Opcode::Sub, {L, B.cast(R, L->Ty)}, Ctx.Long);
  bool Shifts = Kind == BO_Shl || Kind == BO_Shr;
  return B.binary(Row->second, L, Shifts ? R : B.cast(R, L->Ty));
}

Value *Lowering::binary(const BinaryOperator *E) {
  BinaryOperatorKind Kind = E->getOpcode();
  if (Kind == BO_Comma) {
    discard(E->getLHS());
    return value(E->getRHS());
  }
  if (E->isLogicalOp())
    return branch(value(E->getLHS()), Ctx.Bool, [&](bool Holds) {
      return Holds == (Kind == BO_LAnd) ? value(E->getRHS())
                                        : Ctx.boolean(Holds);
    });
  if (E->isPtrMemOp())
    return throughMemberPointer(E);
  if (!E->isAssignmentOp()) {
    Value *L = value(E->getLHS());
    return arithmetic(E, Kind, L, value(E->getRHS()));
  }

  Value *New = value(E->getRHS());
  Place Target = placeOf(E->getLHS());
  if (const auto *Compound = dyn_cast<CompoundAssignOperator>(E))
    New = arithmetic(
        E, BinaryOperator::getOpForCompoundAssignment(Kind),
        B.cast(load(Target), P.type(Compound->getComputationLHSType())), New);
  store(Target, New);
  return addressAfter(Target);
}

void Lowering::discard(const Expr *E) {
  if (E->isPRValue() && P.type(E->getType())->isAggregate())
    materialize(E);
  else
    value(E);
}

static bool leavesEarly(const Stmt *S) {
  return S && (isa<ReturnStmt, BreakStmt, ContinueStmt, GotoStmt>(S) ||
               llvm::any_of(S->children(), leavesEarly));
}

Value *Lowering::statementExpression(const StmtExpr *E) {
  auto Statements = llvm::to_vector_of<const Stmt *>(E->getSubStmt()->body());
  const Expr *Last = E->getType()->isVoidType()
                         ? nullptr
                         : dyn_cast<Expr>(Statements.pop_back_val());
  if (leavesEarly(E) || (!Last && !E->getType()->isVoidType()))
    return unsupportedKind(E);
  Value *V = nullptr;
  block([&] {
    sequence(Statements);
    V = Last ? condition(Last) : nullptr;
  });
  return V;
}

Value *Lowering::conditionOf(const AbstractConditionalOperator *E) {
  if (const auto *Short = dyn_cast<BinaryConditionalOperator>(E)) {
    Value *Common = value(Short->getCommon());
    Opaques[Short->getOpaqueValue()] = Common;
  }
  return value(E->getCond());
}

Value *Lowering::value(const Expr *E) {
  E = E->IgnoreParens();
  Moved Here(*this, E);
  // Its steps would have a length that no type in the IR has.
  if (E->getType()->isPointerType() && E->getType()->isVariablyModifiedType())
    return unsupported(E, ErrorId::UnsupportedCpp,
                       "a pointer to a variable-length array",
                       "compute the index into a flat array");
  if (E->isPRValue() && typeOf(E)->isAggregate())
    return materialize(E);
  if (isa<CXXConstructExpr>(E))
    return B.load(materialize(E));
  if (Lowered V = complexOperation(E))
    return *V;
  if (const auto *Cast = dyn_cast<CastExpr>(E))
    return conversion(Cast);
  if (const auto *Binary = dyn_cast<BinaryOperator>(E))
    return binary(Binary);
  if (const auto *Call = dyn_cast<CallExpr>(E))
    return call(Call);

  switch (E->getStmtClass()) {
  case Stmt::DeclRefExprClass:
    return variable(cast<DeclRefExpr>(E));
  case Stmt::UnaryOperatorClass:
    return unary(cast<UnaryOperator>(E));
  case Stmt::ArraySubscriptExprClass: {
    const auto *Element = cast<ArraySubscriptExpr>(E);
    if (!Element->getBase()->getType()->isPointerType())
      break;
    Value *Base = value(Element->getBase());
    return B.offset(Base, value(Element->getIdx()));
  }
  case Stmt::MemberExprClass: {
    const auto *Member = cast<MemberExpr>(E);
    Value *Object = value(Member->getBase());
    if (const auto *Field = dyn_cast<FieldDecl>(Member->getMemberDecl())) {
      Place Part{member(Object, Field), Field->isBitField() ? Field : nullptr};
      return E->isGLValue() ? addressAfter(Part) : load(Part);
    }
    if (const auto *Var = dyn_cast<VarDecl>(Member->getMemberDecl()))
      return B.global(P.symbol(Var));
    break;
  }
  case Stmt::BinaryConditionalOperatorClass:
  case Stmt::ConditionalOperatorClass: {
    const auto *Choice = cast<AbstractConditionalOperator>(E);
    return branch(conditionOf(Choice), typeOf(E), [&](bool Holds) {
      return value(Holds ? Choice->getTrueExpr() : Choice->getFalseExpr());
    });
  }
  case Stmt::CXXThisExprClass:
    if (!This)
      break;
    return B.cast(This, typeOf(E));
  case Stmt::CXXDefaultInitExprClass: {
    llvm::SaveAndRestore Object(This, Initializing);
    InDefault Use(E, Defaulted);
    return value(cast<CXXDefaultInitExpr>(E)->getExpr());
  }
  case Stmt::CXXDefaultArgExprClass: {
    InDefault Use(E, Defaulted);
    return value(cast<CXXDefaultArgExpr>(E)->getExpr());
  }
  case Stmt::SourceLocExprClass:
    return scalar(cast<SourceLocExpr>(E)->EvaluateInContext(
                      AST, Defaulted.getDefaultExpr()),
                  typeOf(E));
  case Stmt::ConstantExprClass:
    if (Value *Known = E->isPRValue() ? constant(E) : nullptr)
      return Known;
    if (E->isPRValue())
      if (Value *Known =
              scalar(cast<ConstantExpr>(E)->getAPValueResult(), typeOf(E)))
        return Known;
    [[fallthrough]];
  case Stmt::ExprWithCleanupsClass:
    return value(cast<FullExpr>(E)->getSubExpr());
  case Stmt::SubstNonTypeTemplateParmExprClass:
    return value(cast<SubstNonTypeTemplateParmExpr>(E)->getReplacement());
  case Stmt::CXXRewrittenBinaryOperatorClass:
    return value(cast<CXXRewrittenBinaryOperator>(E)->getSemanticForm());
  case Stmt::PseudoObjectExprClass:
    // Only `threadIdx.x` and its kin, which need no object.
    if (const auto *Call = dyn_cast_or_null<CallExpr>(
            cast<PseudoObjectExpr>(E)->getResultExpr()))
      return call(Call);
    break;
  case Stmt::OpaqueValueExprClass:
    if (Value *Known = Opaques.lookup(cast<OpaqueValueExpr>(E)))
      return Known;
    break;
  case Stmt::ArrayInitIndexExprClass:
    return B.cast(ArrayIndex, typeOf(E));
  case Stmt::MaterializeTemporaryExprClass: {
    const auto *Temporary = cast<MaterializeTemporaryExpr>(E);
    return materialize(Temporary->getSubExpr(),
                       Temporary->getStorageDuration() != SD_FullExpression);
  }
  case Stmt::CompoundLiteralExprClass:
    return E->isGLValue()
               ? materialize(cast<CompoundLiteralExpr>(E)->getInitializer())
               : value(cast<CompoundLiteralExpr>(E)->getInitializer());
  case Stmt::UnaryExprOrTypeTraitExprClass: {
    const auto *Trait = cast<UnaryExprOrTypeTraitExpr>(E);
    const auto *Array = AST.getAsVariableArrayType(Trait->getTypeOfArgument());
    Value *Length = Array ? Lengths.lookup(Array->getSizeExpr()) : nullptr;
    if (!Length || Trait->getKind() != UETT_SizeOf)
      break;
    return B.binary(
        Opcode::Mul, Length,
        Ctx.constant(Ctx.Size, P.type(Array->getElementType())->Size));
  }
  case Stmt::InitListExprClass:
    if (ArrayRef<Expr *> Items = cast<InitListExpr>(E)->inits(); !Items.empty())
      return Items.size() == 1 && !E->getType()->isVectorType()
                 ? value(Items[0])
                 : unsupported(E, "a list that makes a '" +
                                      E->getType().getAsString() + "'");
    [[fallthrough]];
  case Stmt::ImplicitValueInitExprClass:
  case Stmt::CXXScalarValueInitExprClass:
  case Stmt::CXXNullPtrLiteralExprClass:
  case Stmt::GNUNullExprClass:
    if (E->getType()->isMemberPointerType())
      return memberPointer(E, nullptr);
    return typeOf(E)->isVoid() ? nullptr : Ctx.constant(typeOf(E), 0);
  case Stmt::PredefinedExprClass:
    return value(cast<PredefinedExpr>(E)->getFunctionName());
  case Stmt::StringLiteralClass:
    return text(cast<StringLiteral>(E));
  case Stmt::CXXTypeidExprClass: {
    const auto *Query = cast<CXXTypeidExpr>(E);
    if (Query->isPotentiallyEvaluated())
      break;
    QualType T = Query->isTypeOperand() ? Query->getTypeOperand(AST)
                                        : Query->getExprOperand()->getType();
    return B
        .verbatim("(&typeid(" + P.nameOf(T) + "))", {}, typeOf(E), Effect::Pure)
        .result();
  }
  case Stmt::CXXNewExprClass:
    return newExpression(cast<CXXNewExpr>(E));
  case Stmt::CXXDeleteExprClass:
    deleteExpression(cast<CXXDeleteExpr>(E));
    return nullptr;
  case Stmt::VAArgExprClass:
    return variadic(E);
  case Stmt::CXXThrowExprClass:
    throwExpression(cast<CXXThrowExpr>(E));
    return nullptr;
  case Stmt::StmtExprClass:
    return statementExpression(cast<StmtExpr>(E));
  default:
    break;
  }
  // Literals, sizeof, traits and the like.
  if (Value *Known = E->isPRValue() ? constant(E) : nullptr)
    return Known;
  return unsupportedKind(E);
}

} // namespace cuclad
