//===- LowerObject.cpp - The lives of objects -----------------------------===//

#include "Frontend/Lowering.h"
#include "Frontend/Throwing.h"
#include "IR/Errors.h"
#include "IR/Runtime.h"
#include "Support/Compatibility.h"

#include "llvm/Support/SaveAndRestore.h"

namespace cuclad {

/// A short array stays splittable if no loop goes over it.
static constexpr unsigned MaxUnrolledElements = 16;

/// For a loop that builds elements with \p Each, where exceptions are caught.
static void refuseIfPartlyBuilt(Program &P, Builder &B, const Expr *Each) {
  if (Each->getType().isDestructedType() && P.mayThrow(Each))
    B.unsupported(ErrorId::UnsupportedCpp,
                  "an array of objects with destructors, whose constructors "
                  "may throw to a handler",
                  "give each element an initializer, or use a 'std::vector'");
}

static void refuseThrowingDestructor(Builder &B, QualType T) {
  if (destructorMayThrow(T))
    B.unsupported(ErrorId::UnsupportedCpp,
                  "a destructor that may throw to a handler",
                  "throw from an ordinary member function");
}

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
  if (T->isVariableArrayType())
    return release(MemoryCall::Free, Object);
  if (!T.isDestructedType())
    return;
  if (const ConstantArrayType *Array = AST.getAsConstantArrayType(T)) {
    int64_t Count = Array->getZExtSize();
    if (Count > MaxUnrolledElements)
      return forEachElement(
          B.decay(Object), Ctx.constant(Ctx.Long, 0),
          Ctx.constant(Ctx.Long, Count), [&](Value *, Value *I) {
            destroy(B.element(Object,
                              B.binary(Opcode::Sub,
                                       Ctx.constant(Ctx.Long, Count - 1), I)),
                    Array->getElementType());
          });
    for (int64_t I = Count; I--;)
      destroy(B.element(Object, Ctx.constant(Ctx.Int, I)),
              Array->getElementType());
    return;
  }
  if (Unwind.Scope)
    refuseThrowingDestructor(B, T);
  emitCall(P.callee(T->getAsCXXRecordDecl()->getDestructor()), {Object});
}

Value *Lowering::guard(Value *Object, QualType T) {
  if (!AST.getLangOpts().CXXExceptions || !T.isDestructedType())
    return nullptr;
  Value *Guard = scratch(Ctx.RuntimeObject);
  Guard->Def->Calls = RuntimeCall::NewGuard;
  Guard->Name = "_guard";
  B.create(Opcode::Guard, {Guard, Object}).Target = P.callee(
      AST.getBaseElementType(T)->getAsCXXRecordDecl()->getDestructor());
  return Guard;
}

void Lowering::dismiss(Value *Guard) {
  if (Guard)
    B.runtime(RuntimeCall::DismissGuard, Guard);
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
  if (Unwind.Scope && E->getType()->isArrayType())
    refuseIfPartlyBuilt(P, B, E);
  if (const Type *Array = Object->Ty->Element; Array->isArray())
    return forEachElement(B.decay(Object), Ctx.constant(Ctx.Int, 0),
                          Ctx.constant(Ctx.Int, Array->Count),
                          [&](Value *Each, Value *) { construct(Each, E); });
  if (constructNarrow(Object, E))
    return;
  if (Constructor->isTrivial())
    return B.copyObject(Object, value(E->getArg(0)));
  if (Constructor->getParent()->isAbstract() && !Constructor->hasBody()) {
    B.unsupported(
        ErrorId::NoDefinition,
        "the construction of an abstract base class whose constructor is "
        "not defined here",
        "define that constructor in the class's header");
    return;
  }
  // A std::function moves its callable as bytes, and copies it as what it is.
  if (const CXXRecordDecl *Class = Constructor->getParent();
      Constructor->isMoveConstructor() && Class->isInStdNamespace() &&
      identifierOf(Class) == "function")
    P.defined(Constructor = P.copyConstructorOf(Class));
  SmallVector<Value *> Operands = {Object};
  for (const Expr *Argument : E->arguments())
    Operands.push_back(value(Argument));
  invoke(Constructor, /*Dispatches=*/false, Operands);
}

void Lowering::initializeField(Value *Object, const FieldDecl *Field,
                               const Expr *E) {
  llvm::SaveAndRestore Owner(Initializing, Object);
  Value *Address = addressOf(Object, Field);
  if (Field->isBitField())
    store({Address, Field}, value(E));
  else if (Field->getType()->isReferenceType())
    B.store(Address, value(E));
  else
    initialize(Address, E);
}

/// \p E is a list in braces, or in parentheses.
template <class List>
void Lowering::initializeList(Value *Object, const List *E,
                              ArrayRef<Expr *> Items) {
  const Type *Ty = Object->Ty->Element;
  Parts Built(Temporaries);
  if (Ty->isArray()) {
    uint64_t Next = 0;
    auto Append = [&](const Expr *Item) {
      Value *Element = B.element(Object, Ctx.constant(Ctx.Int, Next++));
      initialize(Element, Item);
      Built.addElement({Element, Item->getType()});
    };
    for (const Expr *Item : Items)
      Append(Item);
    if (Ty->Count - Next <= MaxUnrolledElements) {
      while (Next < Ty->Count)
        Append(E->getArrayFiller());
      return;
    }
    if (Unwind.Scope)
      refuseIfPartlyBuilt(P, B, E->getArrayFiller());
    forEachElement(B.decay(Object), Ctx.constant(Ctx.Int, Next),
                   Ctx.constant(Ctx.Int, Ty->Count), [&](Value *Each, Value *) {
                     initialize(Each, E->getArrayFiller());
                   });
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
  for (auto [Index, Base] : llvm::enumerate(Class->bases())) {
    Value *Part = B.member(Object, Index);
    initialize(Part, takeFront(Items));
    Built.add({Part, Base.getType()});
  }
  for (const FieldDecl *Field : Class->fields())
    if (!Field->isUnnamedBitField() && !Items.empty()) {
      initializeField(Object, Field, takeFront(Items));
      if (Unwind.Scope && !Field->isAnonymousStructOrUnion())
        Built.add({addressOf(Object, Field), Field->getType()});
    }
}

void Lowering::compareThreeWays(Value *Object, const BinaryOperator *E) {
  const ComparisonCategoryInfo &Kind =
      AST.CompCategories.getInfoForType(E->getType());
  Value *L = value(E->getLHS()), *R = value(E->getRHS()),
        *Field = B.member(Object, 0);
  auto Code = [&](const ComparisonCategoryInfo::ValueInfo *Outcome) {
    return Ctx.constant(Field->Ty->Element,
                        Outcome->getIntValue().getExtValue());
  };
  Value *Found =
      Code(Kind.isPartial() ? Kind.getUnordered() : Kind.getGreater());
  for (auto [Test, Outcome] : {std::pair(BO_GT, Kind.getGreater()),
                               {BO_LT, Kind.getLess()},
                               {BO_EQ, Kind.getEqualOrEquiv()}})
    Found = B.select(B.cast(arithmetic(E, Test, L, R), Ctx.Bool), Code(Outcome),
                     Found);
  B.store(Field, Found);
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
  if (std::optional<Complex> Z = computeComplex(E))
    return storeComplex(Object, *Z);
  if (const auto *Construct = dyn_cast<CXXConstructExpr>(E))
    return construct(Object, Construct);
  if (const auto *Call = dyn_cast<CallExpr>(E)) {
    call(Call, Object);
    return;
  }
  if (const auto *Cast = dyn_cast<CastExpr>(E);
      Cast && llvm::is_contained({CK_NoOp, CK_ConstructorConversion,
                                  CK_UserDefinedConversion, CK_LValueToRValue,
                                  CK_LValueToRValueBitCast},
                                 Cast->getCastKind()))
    return initialize(Object, Cast->getSubExpr());

  switch (E->getStmtClass()) {
  case Stmt::InitListExprClass: {
    const auto *List = cast<InitListExpr>(E);
    if (List->isTransparent() || List->isStringLiteralInit())
      return initialize(Object, List->getInit(0));
    return initializeList(Object, List, List->inits());
  }
  case Stmt::CXXParenListInitExprClass: {
    const auto *List = cast<CXXParenListInitExpr>(E);
    return initializeList(Object, List, List->getInitExprs());
  }
  case Stmt::CompoundLiteralExprClass:
    return initialize(Object, cast<CompoundLiteralExpr>(E)->getInitializer());
  case Stmt::ImplicitValueInitExprClass:
    return B.zeroObject(Object);
  case Stmt::ConstantExprClass:
    // A consteval function cannot be called later.
    if (storeConstant(Object, E->getType(),
                      cast<ConstantExpr>(E)->getAPValueResult()))
      return;
    [[fallthrough]];
  case Stmt::ExprWithCleanupsClass:
    return initialize(Object, cast<FullExpr>(E)->getSubExpr());
  case Stmt::CXXBindTemporaryExprClass:
    return initialize(Object, cast<CXXBindTemporaryExpr>(E)->getSubExpr());
  case Stmt::CXXDefaultArgExprClass: {
    InDefault Use(E, Defaulted);
    return initialize(Object, cast<CXXDefaultArgExpr>(E)->getExpr());
  }
  case Stmt::CXXDefaultInitExprClass: {
    llvm::SaveAndRestore Owner(This, Initializing);
    InDefault Use(E, Defaulted);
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
    if (cast<BinaryOperator>(E)->getOpcode() == BO_Cmp)
      return compareThreeWays(Object, cast<BinaryOperator>(E));
    if (!cast<BinaryOperator>(E)->isCommaOp())
      break;
    discard(cast<BinaryOperator>(E)->getLHS());
    return initialize(Object, cast<BinaryOperator>(E)->getRHS());
  case Stmt::CXXThrowExprClass:
    return discard(E);
  case Stmt::LambdaExprClass: {
    const auto *Lambda = cast<LambdaExpr>(E);
    Parts Built(Temporaries);
    for (auto [Field, Captured] :
         llvm::zip(Lambda->getLambdaClass()->fields(), Lambda->capture_inits()))
      if (Captured) {
        initializeField(Object, Field, Captured);
        if (Unwind.Scope)
          Built.add({addressOf(Object, Field), Field->getType()});
      }
    return;
  }
  case Stmt::ArrayInitLoopExprClass: {
    const auto *Copy = cast<ArrayInitLoopExpr>(E);
    Value *Source = value(Copy->getCommonExpr()->getSourceExpr());
    if (E->getType().isTriviallyCopyableType(AST))
      return B.copyObject(Object, Source);
    Opaques[Copy->getCommonExpr()] = Source;
    if (Unwind.Scope)
      refuseIfPartlyBuilt(P, B, Copy->getSubExpr());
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
    invoke(cast<CXXInheritedCtorInitExpr>(E)->getConstructor(),
           /*Dispatches=*/false, Operands);
    return;
  }
  default:
    break;
  }
  unsupportedKind(E);
}

/// The bytes in front of an array from `new[]`, which end in its length.
static int64_t cookieOf(const ASTContext &AST, QualType T) {
  return T.isDestructedType()
             ? std::max(AST.getTypeSizeInChars(AST.getSizeType()),
                        AST.getTypeAlignInChars(T))
                   .getQuantity()
             : 0;
}

Value *Lowering::newExpression(const CXXNewExpr *E) {
  QualType T = E->getAllocatedType();
  const FunctionDecl *Allocator = E->getOperatorNew();
  bool InPlace = Allocator->isReservedGlobalPlacementOperator();
  if (!InPlace && (isa<CXXMethodDecl>(Allocator) || E->getNumPlacementArgs()))
    return unsupported(E, "a special 'operator new'");

  Value *Count = E->isArray() ? B.cast(value(*E->getArraySize()), Ctx.Size)
                              : Ctx.constant(Ctx.Size, 1);
  Value *Cookie =
      Ctx.constant(Ctx.Size, E->isArray() && !InPlace ? cookieOf(AST, T) : 0);
  Value *Bytes =
      B.binary(Opcode::Mul, Count, Ctx.constant(Ctx.Size, P.type(T)->Size));
  SmallVector<Value *> Wanted = {B.binary(Opcode::Add, Bytes, Cookie)};
  if (E->passAlignment())
    Wanted.push_back(
        Ctx.constant(Ctx.Size, AST.getTypeAlignInChars(T).getQuantity()));
  Value *Memory = InPlace ? value(E->getPlacementArg(0))
                          : hostAllocation(E->isArray() ? MemoryCall::NewArray
                                                        : MemoryCall::New,
                                           Wanted);
  Value *Allocation = Memory;
  if (!Cookie->equals(0)) {
    Memory = B.offset(B.cast(Memory, Ctx.pointerTo(Ctx.Char)), Cookie);
    B.runtime(RuntimeCall::SetArrayLength, {Memory, Count});
  }
  Value *Object = B.cast(Memory, Ctx.pointerTo(P.type(T)));
  const Expr *Init = E->getInitializer();
  auto Build = [&] {
    if (!E->isArray())
      return initialize(Object, Init);
    Parts Built(Temporaries);
    int64_t Next = 0;
    const Expr *Filler = Init;
    if (const auto *List = dyn_cast<InitListExpr>(Init)) {
      for (const Expr *Item : List->inits()) {
        Value *Element = B.offset(Object, Ctx.constant(Ctx.Int, Next++));
        initialize(Element, Item);
        Built.addElement({Element, T});
      }
      Filler = List->getArrayFiller();
    }
    if (!Filler)
      return;
    if (Unwind.Scope)
      refuseIfPartlyBuilt(P, B, Filler);
    forEachElement(Object, Ctx.constant(Ctx.Size, Next), Count,
                   [&](Value *Each, Value *) {
                     if (isa<ImplicitValueInitExpr>(Filler))
                       B.zeroObject(Each);
                     else
                       initialize(Each, Filler);
                   });
  };
  if (Init && Unwind.Scope && !InPlace && P.mayThrow(Init)) {
    // An exception stops on its way, to give the memory back.
    std::vector<Cleanup> Own = std::exchange(Temporaries, {});
    JumpTarget Done;
    scope(Done, [&] {
      scope(Unwind, [&] {
        Build();
        jump(Done);
      });
      std::swap(Own, Temporaries);
      if (E->passAlignment())
        releaseAligned(E->isArray(), Allocation, Wanted[1]);
      else
        release(E->isArray() ? MemoryCall::DeleteArray : MemoryCall::Delete,
                Allocation);
      unwindIfThrowing();
    });
    llvm::append_range(Temporaries, Own);
  } else if (Init) {
    Build();
  }
  return B.cast(Object, typeOf(E));
}

void Lowering::deleteExpression(const CXXDeleteExpr *E) {
  QualType T = E->getDestroyedType();
  const CXXRecordDecl *Class = T->getAsCXXRecordDecl();
  const CXXDestructorDecl *Destructor =
      Class && T.isDestructedType() ? Class->getDestructor() : nullptr;
  bool Dispatches = Destructor && Destructor->isVirtual() &&
                    !E->isArrayForm() && !Class->isEffectivelyFinal();
  auto FreesItself = [&](const CXXRecordDecl *Derived) {
    const FunctionDecl *Own =
        Derived->getDestructor() ? Derived->getDestructor()->getOperatorDelete()
                                 : nullptr;
    return Own && (isa<CXXMethodDecl>(Own) ||
                   Own->parameters().back()->getType()->isAlignValT());
  };
  if (isa<CXXMethodDecl>(E->getOperatorDelete()) ||
      (Dispatches && llvm::any_of(P.familyOf(Class), FreesItself))) {
    unsupported(E, "a class's own 'operator delete'");
    return;
  }
  Value *Object = value(E->getArgument());
  auto Release = [&](Value *Start) {
    if (E->getOperatorDelete()->parameters().back()->getType()->isAlignValT())
      releaseAligned(
          E->isArrayForm(), Start,
          Ctx.constant(Ctx.Size, AST.getTypeAlignInChars(T).getQuantity()));
    else
      release(E->isArrayForm() ? MemoryCall::DeleteArray : MemoryCall::Delete,
              Start);
  };
  if (!T.isDestructedType())
    return Release(Object);

  Moved Inside(*this, *B.createIf(B.cast(Object, Ctx.Bool)).Regions[0]);
  Value *Start = Ctx.constant(Ctx.Long, 0);
  if (E->isArrayForm()) {
    Start = Ctx.constant(Ctx.Long, -cookieOf(AST, T));
    Value *Count =
        B.runtime(RuntimeCall::ArrayLength, Object, Ctx.Long).result();
    Value *End = B.offset(Object, Count);
    forEachElement(
        Object, Ctx.constant(Ctx.Long, 0), Count, [&](Value *, Value *I) {
          destroy(B.offset(End, B.binary(Opcode::Sub,
                                         Ctx.constant(Ctx.Long, -1), I)),
                  T);
        });
  } else if (Dispatches) {
    if (Unwind.Scope)
      refuseThrowingDestructor(B, T);
    Start = B.runtime(RuntimeCall::OffsetOfWhole, Object, Ctx.Long).result();
    emitCall(P.callee(Destructor, Dispatches), {Object});
  } else {
    destroy(Object, T);
  }
  Release(Start->equals(0)
              ? Object
              : B.offset(B.cast(Object, Ctx.pointerTo(Ctx.Char)), Start));
}

} // namespace cuclad
