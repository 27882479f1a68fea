//===- LowerFunction.cpp - Parameters, constructors and destructors -------===//

#include "Frontend/Lowering.h"
#include "Frontend/Rules.h"
#include "Frontend/Throwing.h"
#include "IR/Errors.h"
#include "IR/Runtime.h"
#include "Support/Compatibility.h"

#include "clang/AST/ASTLambda.h"

namespace cuclad {

Lowering::Moved::Moved(Lowering &L, const Stmt *S) : L(L), Saved(L.B) {
  const auto *E = dyn_cast<Expr>(S);
  SourceLocation Loc = E ? E->getExprLoc() : S->getBeginLoc();
  if (Loc.isValid())
    L.B.Where = Program::locate(Loc);
}

Lowering::Moved::Moved(Lowering &L, Region &R) : L(L), Saved(L.B) {
  L.B = L.B.atEnd(R);
}

Lowering::Lowering(Program &P, const FunctionDecl *Decl,
                   const Callee &Signature)
    : P(P), Ctx(P.Ctx), AST(P.AST), Decl(Decl), Signature(Signature),
      F(Ctx.newFunction(Signature.Name, Program::locate(Decl->getLocation()))),
      B(Ctx, F.Body->yield()), StatementRegion(F.Body) {}

std::string Lowering::nameOf(const NamedDecl *D) const {
  // A library's names would mean nothing to the reader.
  return Signature.IsSystem ? "" : identifierOf(D).str();
}

Value *Lowering::variadic(const Expr *E) {
  return unsupported(E, ErrorId::Variadic, "a variable argument list",
                     "use a variadic template, or pass an array");
}

/// The default for every kind of statement, expression and conversion.
Value *Lowering::unsupportedKind(const Stmt *S) {
  static constexpr std::pair<Stmt::StmtClass, const char *> Names[] = {
      {Stmt::AtomicExprClass, "an atomic operation on the host"},
      {Stmt::CXXDynamicCastExprClass, "'dynamic_cast'"},
      {Stmt::CXXTypeidExprClass, "'typeid' of a polymorphic object"},
      {Stmt::CoroutineBodyStmtClass, "a coroutine"},
      {Stmt::GCCAsmStmtClass, "'asm goto'"},
      {Stmt::IndirectGotoStmtClass, "a computed 'goto'"},
      {Stmt::StmtExprClass,
       "a statement expression that jumps or gives an object"}};
  for (auto [Kind, Name] : Names)
    if (Kind == S->getStmtClass())
      return unsupported(S, Name);
  std::string Kind = S->getStmtClassName();
  if (const auto *Cast = dyn_cast<CastExpr>(S))
    return unsupported(S, "a conversion from '" +
                              Cast->getSubExpr()->getType().getAsString() +
                              "' to '" + Cast->getType().getAsString() + "'");
  return unsupported(S, isa<Expr>(S) ? "an expression of kind " + Kind
                                     : "a statement of kind " + Kind);
}

/// What it mentions decides whether a derivative could pass through it.
SmallVector<Value *> Lowering::mentionedIn(const Stmt *S) {
  SmallVector<Value *> Mentioned;
  for (SmallVector<const Stmt *> Work = {S}; !Work.empty();) {
    const Stmt *Next = Work.pop_back_val();
    if (!Next)
      continue;
    llvm::append_range(Work, Next->children());
    const ValueDecl *Named = nullptr;
    if (const auto *Reference = dyn_cast<DeclRefExpr>(Next))
      Named = Reference->getDecl();
    else if (const auto *Member = dyn_cast<MemberExpr>(Next))
      Named = Member->getMemberDecl();
    else if (const auto *Made = dyn_cast<CXXConstructExpr>(Next))
      Named = Made->getConstructor();
    if (const auto *Var = dyn_cast_or_null<VarDecl>(Named);
        Var && Var->hasGlobalStorage()) {
      Mentioned.push_back(B.global(P.symbol(Var)));
    } else if (const auto *Called = dyn_cast_or_null<FunctionDecl>(Named)) {
      Op &Reference = B.create(Opcode::FunctionRef, {}, Ctx.Long);
      Reference.Target = P.callee(Called);
      Mentioned.push_back(Reference.result());
    }
  }
  return Mentioned;
}

void Lowering::refuseJump(const std::string &What) {
  Moved First(*this, *F.Body);
  B = B.atStart(*F.Body);
  B.unsupported(ErrorId::Jump, What, "write a loop or a branch",
                mentionedIn(Decl->getBody()));
}

Value *Lowering::unsupported(const Stmt *S, const std::string &What) {
  return unsupported(
      S, ErrorId::UnsupportedCpp, What,
      "if no derivative flows through it, move it into a function of its own");
}

Value *Lowering::unsupported(const Stmt *S, ErrorId Id, const std::string &What,
                             const std::string &Advice) {
  Moved Here(*this, S);
  const auto *E = dyn_cast<Expr>(S);
  // A branch on an undefined value would be dropped, with all that it accesses.
  if (E && typeOf(E)->isIntegral())
    return B.unsupported(Id, What, Advice, mentionedIn(S), typeOf(E)).result();
  B.unsupported(Id, What, Advice, mentionedIn(S));
  return E && !typeOf(E)->isVoid() ? Ctx.undefined(typeOf(E)) : nullptr;
}

void Lowering::bindParameters() {
  for (const Parameter &Param : Signature.Parameters)
    F.addParam(Param);
  ArrayRef<Value *> Params = F.Params;
  if (P.isObject(Decl->getReturnType()))
    Result = takeFront(Params);
  if (Params.size() > Decl->getNumParams())
    This = takeFront(Params);

  for (auto [Param, V] : llvm::zip(Decl->parameters(), Params)) {
    Value *Address = V;
    if (!Param->getType()->isReferenceType() && !P.isObject(Param->getType())) {
      Address = B.var(V->Ty, nameOf(Param));
      B.store(Address, V);
    }
    Addresses[Param] = Address;
  }

  const auto *Method = dyn_cast<CXXMethodDecl>(Decl);
  if (Method && Method->isExplicitObjectMemberFunction() &&
      isLambdaCallOperator(Method) && Method->getParent()->capture_size())
    This = Addresses[Decl->getParamDecl(0)];
  if (!This || !isLambdaCallOperator(Method))
    return;
  DenseMap<const ValueDecl *, FieldDecl *> Captures;
  FieldDecl *ThisCapture = nullptr;
  Method->getParent()->getCaptureFields(Captures, ThisCapture);
  Value *Closure = std::exchange(This, nullptr);
  // In the order of the fields, as the output must not depend on addresses.
  for (const FieldDecl *Field : Method->getParent()->fields()) {
    Value *Address = member(Closure, Field);
    if (Field == ThisCapture)
      This = Field->getType()->isPointerType() ? B.load(Address) : Address;
    for (auto [Variable, Holder] : Captures)
      if (Holder == Field)
        Addresses[Variable] = Address;
  }
}

/// The caller's copy was allocated out of sight, so it can have no shadow.
void Lowering::copyContainers() {
  for (const ParmVarDecl *Param : Decl->parameters()) {
    QualType T = Param->getType();
    if (!P.isContainer(T))
      continue;
    const CXXRecordDecl *Class = T->getAsCXXRecordDecl();
    const FunctionDecl *Constructor = P.defined(P.copyConstructorOf(Class));
    P.defined(Class->getDestructor());
    Value *Copy = B.var(P.type(T), nameOf(Param));
    emitCall(P.callee(Constructor),
             {Copy, std::exchange(Addresses[Param], Copy)});
    Cleanups.push_back({Copy, T, nullptr, guard(Copy, T)});
  }
}

void Lowering::initializeMembers(const CXXConstructorDecl *Constructor) {
  if (std::optional<Problem> Ignored = findIgnoredRule(P, Constructor))
    B.unsupported(Ignored->Id, Ignored->Message, Ignored->Advice);
  const CXXRecordDecl *Class = Constructor->getParent();
  // An object gets its class between its bases and its members.
  bool HasClass = Constructor->isDelegatingConstructor();
  auto GiveClass = [&] {
    if (!std::exchange(HasClass, true))
      setTables(This, Class);
  };
  for (const CXXCtorInitializer *Init : Constructor->inits())
    fullExpression([&] {
      if (Init->isDelegatingInitializer()) {
        // From here on the object is whole, and its own destructor is due.
        QualType Whole = canonicalTypeOf(Class);
        initialize(This, Init->getInit());
        return Members.push_back({This, Whole, nullptr, guard(This, Whole)});
      }
      if (Init->isBaseInitializer()) {
        QualType Base(Init->getBaseClass(), 0);
        Value *Part = B.member(This, P.indexOf(Class, Base));
        initialize(Part, Init->getInit());
        return Members.push_back({Part, Base, nullptr, guard(Part, Base)});
      }
      GiveClass();
      Value *Object = This;
      if (const IndirectFieldDecl *Nested = Init->getIndirectMember())
        for (const NamedDecl *Step : Nested->chain().drop_back())
          Object = member(Object, cast<FieldDecl>(Step));
      const FieldDecl *Field = Init->getAnyMember();
      initializeField(Object, Field, Init->getInit());
      if (Field->getType().isDestructedType() &&
          !Field->getParent()->isUnion()) {
        Value *Part = member(Object, Field);
        Members.push_back(
            {Part, Field->getType(), nullptr, guard(Part, Field->getType())});
      }
    });
  GiveClass();
}

void Lowering::destroyMembers(const CXXRecordDecl *Class) {
  if (Class->isUnion())
    return;
  setTables(This, Class);
  for (auto [Index, Base] : llvm::enumerate(Class->bases()))
    if (Base.getType().isDestructedType())
      Cleanups.push_back({B.member(This, Index), Base.getType()});
  for (const FieldDecl *Field : Class->fields())
    if (Field->getType().isDestructedType() &&
        !Field->isAnonymousStructOrUnion())
      Cleanups.push_back({member(This, Field), Field->getType()});
}

Function &Lowering::run(Form As) {
  bindParameters();
  const Type *Returned = P.type(Decl->getReturnType());
  bool ReturnsScalar = !Result && !Returned->isVoid();
  if (ReturnsScalar)
    Result = B.var(Returned);

  const CXXRecordDecl *Class = nullptr;
  if (Signature.IsConstructor || Signature.IsDestructor)
    Class = cast<CXXMethodDecl>(Decl)->getParent();
  if (Class && Class->getNumVBases())
    unsupported(Decl->getBody(),
                "a constructor or destructor of a class with virtual bases");
  else
    scope(Return, [&] {
      if (As == Form::Copying)
        copyContainers();
      if (As == Form::Attempted)
        Unwind = Return;
      if (Signature.IsConstructor)
        initializeMembers(cast<CXXConstructorDecl>(Decl));
      else if (Signature.IsDestructor)
        destroyMembers(Class);
      statement(Decl->getBody());
    });

  if (As == Form::Attempted && isNoexcept(Decl)) {
    Value *Throws = B.runtime(RuntimeCall::IsThrowing, {}, Ctx.Bool).result();
    Moved Inside(*this, *B.createIf(Throws).Regions[0]);
    B.verbatim("std::terminate()", {});
  }
  for (const Cleanup &Member : Members)
    dismiss(Member.Guard);
  if (ReturnsScalar)
    F.Body->yield().addOperand(B.load(Result));
  return F;
}

} // namespace cuclad
