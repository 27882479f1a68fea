//===- LowerObject.cpp - The lives of objects -----------------------------===//

#include "Frontend/Lowering.h"

#include "llvm/Support/SaveAndRestore.h"

namespace cuclad {

/// A variable that lives for the whole statement, even if a branch asks for it.
Value *Lowering::scratch(const Type *Ty) {
  Op *Outermost = B.Before;
  while (Outermost->Parent != StatementRegion && Outermost->parentOp())
    Outermost = Outermost->parentOp();
  return B.before(*Outermost).var(Ty);
}

Value *Lowering::materialize(const Expr *E, bool Extended) {
  Value *Object = scratch(P.type(E->getType()));
  initialize(Object, E);
  if (!E->getType().isDestructedType())
    return Object;
  Value *Flag = nullptr;
  if (B.Before->Parent != StatementRegion) {
    Flag = scratch(Ctx.Bool);
    B.after(*Flag->Def).store(Flag, Ctx.boolean(false));
    B.store(Flag, Ctx.boolean(true));
  }
  (Extended ? Cleanups : Temporaries)
      .push_back({Object, E->getType(), Flag, guard(Object, E->getType())});
  return Object;
}

void Lowering::forEachElement(
    Value *First, Value *From, Value *To,
    llvm::function_ref<void(Value *, Value *)> Visit) {
  Op &Loop = B.createFor(B.cast(From, To->Ty), Opcode::Lt, To, 1, "i");
  llvm::SaveAndRestore Inside(B, B.atStart(Loop.body()));
  fullExpression([&] { Visit(B.offset(First, Loop.Args[0]), Loop.Args[0]); });
}

void Lowering::destroy(Value *Object, QualType T) {
  if (!T.isDestructedType())
    return;
  if (const ConstantArrayType *Array = AST.getAsConstantArrayType(T)) {
    for (uint64_t I = Array->getZExtSize(); I--;)
      destroy(B.element(Object, Ctx.constant(Ctx.Int, I)),
              Array->getElementType());
    return;
  }
  emitCall(P.callee(T->getAsCXXRecordDecl()->getDestructor()), {Object});
}

Value *Lowering::guard(Value *Object, QualType T) {
  if (!AST.getLangOpts().CXXExceptions || !T.isDestructedType())
    return nullptr;
  Value *Guard = scratch(Ctx.namedType(Type::Record, "clad::Guard", 1));
  Guard->Name = "_guard";
  B.create(Opcode::Guard, {Guard, Object}).Target = P.callee(
      AST.getBaseElementType(T)->getAsCXXRecordDecl()->getDestructor());
  return Guard;
}

void Lowering::dismiss(Value *Guard) {
  if (Guard)
    B.verbatim("#0dismiss()", Guard, nullptr, Effect::Writes);
}

void Lowering::runCleanups(size_t DownTo) {
  for (size_t I = Cleanups.size(); I-- > DownTo;) {
    Cleanup C = Cleanups[I];
    dismiss(C.Guard);
    branch(C.Flag ? B.load(C.Flag) : Ctx.boolean(true), nullptr,
           [&](bool Constructed) {
             if (Constructed)
               destroy(C.Object, C.Ty);
             return nullptr;
           });
  }
}

void Lowering::construct(Value *Object, const CXXConstructExpr *E) {
  const CXXConstructorDecl *Constructor = E->getConstructor();
  if (E->requiresZeroInitialization())
    B.zeroObject(Object);
  if (Constructor->isTrivial() && Constructor->isDefaultConstructor())
    return;
  if (const Type *Array = Object->Ty->Element; Array->isArray())
    return forEachElement(B.decay(Object), Ctx.constant(Ctx.Int, 0),
                          Ctx.constant(Ctx.Int, Array->Count),
                          [&](Value *Each, Value *) { construct(Each, E); });
  if (constructNarrow(Object, E))
    return;
  if (Constructor->isTrivial())
    return B.copyObject(Object, value(E->getArg(0)));
  SmallVector<Value *> Operands = {Object};
  for (const Expr *Argument : E->arguments())
    Operands.push_back(value(Argument));
  emitCall(P.callee(Constructor), Operands);
}

void Lowering::initializeField(Value *Object, const FieldDecl *Field,
                               const Expr *E) {
  llvm::SaveAndRestore Owner(Initializing, Object);
  Value *Address = B.member(Object, Program::indexOf(Field));
  if (Field->isBitField())
    store({Address, Field}, value(E));
  else if (Field->getType()->isReferenceType())
    B.store(Address, value(E));
  else
    initialize(Address, E);
}

void Lowering::initializeList(Value *Object, const InitListExpr *E) {
  if (E->isTransparent() || E->isStringLiteralInit())
    return initialize(Object, E->getInit(0));
  ArrayRef<Expr *> Items = E->inits();
  const Type *Ty = Object->Ty->Element;
  if (Ty->isArray()) {
    uint64_t Next = 0;
    auto Element = [&] {
      return B.element(Object, Ctx.constant(Ctx.Int, Next++));
    };
    for (const Expr *Item : Items)
      initialize(Element(), Item);
    // A short array stays splittable if no loop fills it.
    if (Ty->Count - Next <= 16)
      while (Next < Ty->Count)
        initialize(Element(), E->getArrayFiller());
    else
      forEachElement(
          B.decay(Object), Ctx.constant(Ctx.Int, Next),
          Ctx.constant(Ctx.Int, Ty->Count),
          [&](Value *Each, Value *) { initialize(Each, E->getArrayFiller()); });
    return;
  }

  const CXXRecordDecl *Class = E->getType()->getAsCXXRecordDecl();
  if (Class->isUnion()) {
    if (Items.empty())
      B.zeroObject(Object);
    else
      initializeField(Object, E->getInitializedFieldInUnion(), Items[0]);
    return;
  }
  for (unsigned I = 0; I < Class->getNumBases(); ++I)
    initialize(B.member(Object, I), Items.consume_front());
  for (const FieldDecl *Field : Class->fields())
    if (!Field->isUnnamedBitField() && !Items.empty())
      initializeField(Object, Field, Items.consume_front());
}

void Lowering::initialize(Value *Object, const Expr *E) {
  E = E->IgnoreParens();
  Moved Here(*this, E);
  Object = B.cast(Object, Ctx.pointerTo(Object->Ty->Element));
  if (!Object->Ty->Element->isAggregate() && !isa<CXXConstructExpr>(E)) {
    if (Value *V = value(E))
      B.store(Object, V);
    return;
  }
  if (const auto *Text = dyn_cast<StringLiteral>(E)) {
    B.zeroObject(Object);
    for (unsigned I = 0; I < Text->getLength(); ++I)
      B.store(B.element(Object, Ctx.constant(Ctx.Int, I)),
              Ctx.constant(Ctx.Long, Text->getCodeUnit(I)));
    return;
  }
  if (E->isGLValue())
    return B.copyObject(Object, value(E));
  if (const auto *Construct = dyn_cast<CXXConstructExpr>(E))
    return construct(Object, Construct);
  if (const auto *Call = dyn_cast<CallExpr>(E)) {
    call(Call, Object);
    return;
  }
  if (const auto *Cast = dyn_cast<CastExpr>(E);
      Cast && llvm::is_contained({CK_NoOp, CK_ConstructorConversion,
                                  CK_UserDefinedConversion, CK_LValueToRValue},
                                 Cast->getCastKind()))
    return initialize(Object, Cast->getSubExpr());

  switch (E->getStmtClass()) {
  case Stmt::InitListExprClass:
    return initializeList(Object, cast<InitListExpr>(E));
  case Stmt::ImplicitValueInitExprClass:
    return B.zeroObject(Object);
  case Stmt::ExprWithCleanupsClass:
  case Stmt::ConstantExprClass:
    return initialize(Object, cast<FullExpr>(E)->getSubExpr());
  case Stmt::CXXBindTemporaryExprClass:
    return initialize(Object, cast<CXXBindTemporaryExpr>(E)->getSubExpr());
  case Stmt::CXXDefaultArgExprClass:
    return initialize(Object, cast<CXXDefaultArgExpr>(E)->getExpr());
  case Stmt::CXXDefaultInitExprClass: {
    llvm::SaveAndRestore Owner(This, Initializing);
    return initialize(Object, cast<CXXDefaultInitExpr>(E)->getExpr());
  }
  case Stmt::ConditionalOperatorClass: {
    const auto *Choice = cast<ConditionalOperator>(E);
    branch(value(Choice->getCond()), nullptr, [&](bool Holds) {
      initialize(Object,
                 Holds ? Choice->getTrueExpr() : Choice->getFalseExpr());
      return nullptr;
    });
    return;
  }
  case Stmt::BinaryOperatorClass:
    if (!cast<BinaryOperator>(E)->isCommaOp())
      break;
    discard(cast<BinaryOperator>(E)->getLHS());
    return initialize(Object, cast<BinaryOperator>(E)->getRHS());
  case Stmt::CXXThrowExprClass:
    return discard(E);
  case Stmt::LambdaExprClass: {
    const auto *Lambda = cast<LambdaExpr>(E);
    for (auto [Field, Captured] :
         llvm::zip(Lambda->getLambdaClass()->fields(), Lambda->capture_inits()))
      if (Captured)
        initializeField(Object, Field, Captured);
    return;
  }
  case Stmt::ArrayInitLoopExprClass: {
    const auto *Copy = cast<ArrayInitLoopExpr>(E);
    Value *Source = value(Copy->getCommonExpr()->getSourceExpr());
    if (E->getType().isTriviallyCopyableType(AST))
      return B.copyObject(Object, Source);
    Opaques[Copy->getCommonExpr()] = Source;
    return forEachElement(B.decay(Object), Ctx.constant(Ctx.Int, 0),
                          Ctx.constant(Ctx.Int, Object->Ty->Element->Count),
                          [&](Value *Each, Value *Index) {
                            llvm::SaveAndRestore At(ArrayIndex, Index);
                            initialize(Each, Copy->getSubExpr());
                          });
  }
  case Stmt::CXXStdInitializerListExprClass: {
    Value *Array = value(cast<CXXStdInitializerListExpr>(E)->getSubExpr());
    Value *Count = Ctx.constant(Ctx.Size, Array->Ty->Element->Count);
    B.store(B.member(Object, 0), B.decay(Array));
    return B.store(B.member(Object, 1), Count);
  }
  case Stmt::CXXInheritedCtorInitExprClass: {
    SmallVector<Value *> Operands(F.Params.begin(), F.Params.end());
    Operands[0] = Object;
    emitCall(P.callee(cast<CXXInheritedCtorInitExpr>(E)->getConstructor()),
             Operands);
    return;
  }
  default:
    break;
  }
  unsupported(E, std::string("an expression of kind ") + E->getStmtClassName());
}

Value *Lowering::newExpression(const CXXNewExpr *E) {
  QualType T = E->getAllocatedType();
  const FunctionDecl *Allocator = E->getOperatorNew();
  bool InPlace = Allocator->isReservedGlobalPlacementOperator();
  if (!InPlace && (isa<CXXMethodDecl>(Allocator) || E->getNumPlacementArgs() ||
                   E->passAlignment()))
    return unsupported(E, "a special 'operator new'");
  // Such an array keeps its length in front of it.
  if (E->isArray() && T.isDestructedType())
    return unsupported(E, "'new[]' of objects with destructors");

  Value *Count = E->isArray() ? B.cast(value(*E->getArraySize()), Ctx.Size)
                              : Ctx.constant(Ctx.Size, 1);
  Value *Memory =
      InPlace
          ? value(E->getPlacementArg(0))
          : hostAllocation(E->isArray() ? "operatorNewArray" : "operatorNew",
                           B.binary(Opcode::Mul, Count,
                                    Ctx.constant(Ctx.Size, P.type(T)->Size)));
  Value *Object = B.cast(Memory, Ctx.pointerTo(P.type(T)));
  const Expr *Init = E->getInitializer();
  if (Init && !E->isArray()) {
    initialize(Object, Init);
  } else if (Init) {
    int64_t Next = 0;
    if (const auto *List = dyn_cast<InitListExpr>(Init)) {
      for (const Expr *Item : List->inits())
        initialize(B.offset(Object, Ctx.constant(Ctx.Int, Next++)), Item);
      Init = List->getArrayFiller();
    }
    if (Init)
      forEachElement(Object, Ctx.constant(Ctx.Size, Next), Count,
                     [&](Value *Each, Value *) {
                       if (isa<ImplicitValueInitExpr>(Init))
                         B.zeroObject(Each);
                       else
                         initialize(Each, Init);
                     });
  }
  return B.cast(Object, typeOf(E));
}

void Lowering::deleteExpression(const CXXDeleteExpr *E) {
  QualType T = E->getDestroyedType();
  const CXXRecordDecl *Class = T->getAsCXXRecordDecl();
  if (isa<CXXMethodDecl>(E->getOperatorDelete()) ||
      (E->isArrayForm() && T.isDestructedType()) ||
      (Class && Class->hasDefinition() && Class->isDynamicClass())) {
    unsupported(E, "this form of 'delete'");
    return;
  }
  Value *Object = value(E->getArgument());
  if (T.isDestructedType()) {
    Moved Inside(*this, *B.createIf(B.cast(Object, Ctx.Bool)).Regions[0]);
    destroy(Object, T);
  }
  release(E->isArrayForm() ? "operatorDeleteArray" : "operatorDelete", Object);
}

} // namespace cuclad
