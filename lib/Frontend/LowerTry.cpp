//===- LowerTry.cpp - Exceptions that the function catches ----------------===//
//
//   try { f(); A } catch (T &e) { B }
//     =>   attempt(f); if (!is_throwing()) A; else if (e = caught.as<T>()) B;
//
// A function that is called there has a second body, in which `throw` puts the
// exception aside and returns. What ran before it is then reversed like any
// other code. Exceptions that nothing here catches are thrown for real.
//
//===----------------------------------------------------------------------===//

#include "Frontend/KnownFunctions.h"
#include "Frontend/Lowering.h"
#include "Frontend/Throwing.h"
#include "IR/Errors.h"
#include "IR/Runtime.h"

#include "clang/AST/Attr.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/Support/SaveAndRestore.h"

namespace cuclad {

/// The standard library throws by calling such functions. Those for a lack of
/// memory or a broken precondition are left out, or all of it would count.
static bool throwsForLibrary(StringRef Name) {
  if (Name == "rethrow_exception")
    return true;
  return Name.consume_front("__throw_") &&
         !llvm::is_contained({"bad_alloc", "bad_array_new_length",
                              "length_error", "logic_error"},
                             Name);
}

bool Program::mayThrow(const FunctionDecl *Decl) {
  // A user's function that lets nothing out may still rethrow and catch.
  if (Decl->hasAttr<NoThrowAttr>() || Decl->hasAttr<CUDAGlobalAttr>() ||
      (isSystem(Decl) && isNoexcept(Decl)))
    return false;
  const FunctionDecl *Definition = Decl->getDefinition();
  if (!Definition || !Definition->hasBody())
    return isToolchain(Decl)
               ? throwsForLibrary(identifierOf(Decl))
               : !(Decl->isExternC() && isSystem(Decl)) && !Decl->isTrivial();
  if (isToolchain(Decl) && identifierOf(Decl).starts_with("__throw_"))
    return throwsForLibrary(identifierOf(Decl));
  // A recursive call finds this entry, and takes the safe answer.
  if (auto [Known, IsNew] = Throwers.try_emplace(Definition, true); !IsNew)
    return Known->second;
  bool Throws = mayThrow(Definition->getBody());
  if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(Definition))
    for (const CXXCtorInitializer *Init : Constructor->inits())
      Throws = Throws || mayThrow(Init->getInit());
  return Throwers[Definition] = Throws;
}

bool Program::mayThrow(const Stmt *Root) {
  for (SmallVector<const Stmt *> Work = {Root}; !Work.empty();) {
    const Stmt *Next = Work.pop_back_val();
    if (!Next)
      continue;
    if (const auto *Thrown = dyn_cast<CXXThrowExpr>(Next);
        Thrown &&
        (Thrown->getSubExpr() ||
         !AST.getSourceManager().isInSystemHeader(Thrown->getThrowLoc())))
      return true;
    if (const auto *Try = dyn_cast<CXXTryStmt>(Next);
        Try && isa_and_nonnull<CXXThrowExpr>(Try->getTryBlock()->body_front()))
      return true;
    if (const auto *E = dyn_cast<Expr>(Next);
        E && E->isPRValue() && destructorMayThrow(E->getType()))
      return true;
    const FunctionDecl *Called = nullptr;
    if (const auto *Call = dyn_cast<CallExpr>(Next)) {
      Called = Call->getDirectCallee();
      if (!Called && !isa<CXXPseudoDestructorExpr>(Call->getCallee()))
        return true;
    } else if (const auto *Made = dyn_cast<CXXConstructExpr>(Next)) {
      Called = Made->getConstructor();
    } else if (const auto *Base = dyn_cast<CXXInheritedCtorInitExpr>(Next)) {
      Called = Base->getConstructor();
    } else if (const auto *Member = dyn_cast<CXXDefaultInitExpr>(Next)) {
      Work.push_back(Member->getExpr());
    } else if (const auto *Argument = dyn_cast<CXXDefaultArgExpr>(Next)) {
      Work.push_back(Argument->getExpr());
    } else if (const auto *List = dyn_cast<InitListExpr>(Next)) {
      Work.push_back(List->getArrayFiller());
    } else if (const auto *Items = dyn_cast<CXXParenListInitExpr>(Next)) {
      Work.push_back(Items->getArrayFiller());
    } else if (const auto *Delete = dyn_cast<CXXDeleteExpr>(Next);
               Delete && destructorMayThrow(Delete->getDestroyedType())) {
      return true;
    }
    if (Called && mayThrow(Called))
      return true;
    llvm::append_range(Work, Next->children());
  }
  return false;
}

void Lowering::unwindIfThrowing() {
  Value *Throws = B.runtime(RuntimeCall::IsThrowing, {}, Ctx.Bool).result();
  Moved Inside(*this, *B.createIf(Throws).Regions[0]);
  auto Take = [&] {
    Value *Passing = B.var(RuntimeCall::NewCaught, "_passing");
    B.runtime(RuntimeCall::TakeThrown, Passing);
    return Passing;
  };
  if (!Unwind.Scope)
    return rethrow(Take());
  const bool Leaves = Unwind.Scope == Return.Scope;
  if (!Temporaries.empty() || Cleanups.size() > Unwind.Cleanups ||
      (Leaves && !Members.empty())) {
    // The destructors may have `try` blocks, which must not see it.
    Value *Passing = Take();
    block([&] { llvm::append_range(Cleanups, Temporaries); });
    runCleanups(Unwind.Cleanups);
    if (Leaves)
      block([&] { llvm::append_range(Cleanups, Members); });
    B.runtime(RuntimeCall::PutBack, Passing);
  }
  B.create(Opcode::Exit).Leaves = Unwind.Scope;
}

Value *Lowering::invoke(const FunctionDecl *Called, bool Dispatches,
                        SmallVector<Value *> Operands, const Type *Returned) {
  Callee *Target = P.callee(Called, Dispatches);
  if ((!Unwind.Scope && !Handled) || Target->Custom ||
      !(Dispatches || P.mayThrow(Called)))
    return emitCall(Target, std::move(Operands), Returned);
  Value *V = emitCall(P.callee(Called, Dispatches, Form::Attempted),
                      std::move(Operands), Returned);
  unwindIfThrowing();
  return V;
}

void Lowering::rethrow(Value *Caught) {
  B.runtime(Unwind.Scope ? RuntimeCall::PutBack : RuntimeCall::Rethrow, Caught);
  if (Unwind.Scope)
    unwindIfThrowing();
}

void Lowering::throwExpression(const CXXThrowExpr *E) {
  const Expr *Thrown = E->getSubExpr();
  if (!Thrown && Handled)
    return rethrow(Handled);
  SmallVector<Value *> Object;
  std::string Pattern = "throw";
  if (Thrown) {
    Object.push_back(materialize(Thrown));
    Pattern += " static_cast<" +
               escapePattern(Object[0]->Ty->Element->spell("&&")) + ">(@0)";
  }
  B.verbatim(Unwind.Scope ? attempted(Pattern) : Pattern, Object);
  if (Unwind.Scope)
    unwindIfThrowing();
}

static bool onlyRethrows(const CXXTryStmt *S) {
  for (unsigned I = 0; I < S->getNumHandlers(); ++I) {
    const auto *Block = cast<CompoundStmt>(S->getHandler(I)->getHandlerBlock());
    const auto *Last = dyn_cast_or_null<CXXThrowExpr>(Block->body_back());
    if (!Last || Last->getSubExpr())
      return false;
  }
  return true;
}

/// Whether a handler for \p T can get at numbers, which would be constants.
static bool carriesReals(Program &P, QualType T) {
  auto HasReals = [&](QualType Each) {
    return P.type(Each)->contains([](const Type &Part) {
      return Part.isReal() || (Part.isPointer() && Part.reachesReals());
    });
  };
  const CXXRecordDecl *Class = T->getAsCXXRecordDecl();
  return HasReals(T) ||
         (Class && Class->isPolymorphic() && !Class->isInStdNamespace() &&
          llvm::any_of(P.familyOf(Class), [&](const CXXRecordDecl *Heir) {
            return HasReals(canonicalTypeOf(Heir));
          }));
}

void Lowering::handler(const CXXCatchStmt *S, Value *Caught,
                       const JumpTarget &Done) {
  Moved Here(*this, S);
  Value *Matches = Ctx.boolean(true);
  if (const VarDecl *Var = S->getExceptionDecl()) {
    QualType T = Var->getType().getNonReferenceType().getUnqualifiedType();
    if (Var->isReferenced() && carriesReals(P, T))
      B.unsupported(ErrorId::UnsupportedCpp,
                    "a handler that reads floating-point values from its "
                    "exception",
                    "pass them in a variable outside the 'try' block");
    Op &Test = B.runtime(RuntimeCall::CaughtAs, Caught, P.pointerTo(T));
    Test.ElementType = P.type(T);
    Addresses[Var] = Test.result();
    Matches = B.cast(Addresses[Var], Ctx.Bool);
  }
  Moved Inside(*this, *B.createIf(Matches).Regions[0]);
  llvm::SaveAndRestore Current(Handled, Caught);
  statement(S->getHandlerBlock());
  jump(Done);
}

void Lowering::tryStatement(const CXXTryStmt *S) {
  if (S == Decl->getBody() &&
      (Signature.IsConstructor || Signature.IsDestructor))
    unsupported(S, "a 'try' block around a whole constructor or destructor");
  // The standard library catches only to free what the gradient owns anyway.
  if (!P.mayThrow(S->getTryBlock()) ||
      (Signature.IsSystem && !Unwind.Scope && onlyRethrows(S)))
    return statement(S->getTryBlock());
  // Those of a statement expression around it outlive what it catches.
  const Shelved Outer(Temporaries, Cleanups);
  JumpTarget Done;
  scope(Done, [&] {
    scope(Unwind, [&] {
      statement(S->getTryBlock());
      jump(Done);
    });
    Value *Caught = B.var(RuntimeCall::NewCaught, "_caught");
    B.runtime(RuntimeCall::TakeThrown, Caught);
    for (unsigned I = 0; I < S->getNumHandlers(); ++I)
      handler(S->getHandler(I), Caught, Done);
    rethrow(Caught);
  });
}

} // namespace cuclad
