//===- RequestedFunction.cpp - A request, and the function that it names --===//

#include "Frontend/Requests.h"

#include "clang/AST/ExprCXX.h"
#include "clang/AST/ParentMap.h"
#include "llvm/ADT/StringSwitch.h"

namespace cuclad {

std::optional<Request::Kind> kindOfRequest(const CallExpr *Call) {
  const FunctionDecl *Called = Call->getDirectCallee();
  const auto *Space =
      Called ? dyn_cast<NamespaceDecl>(Called->getDeclContext()) : nullptr;
  if (!Space || Space->getName() != "clad" || Call->getNumArgs() != 3)
    return std::nullopt;
  return llvm::StringSwitch<std::optional<Request::Kind>>(identifierOf(Called))
      .Case("gradient", Request::Gradient)
      .Case("jvp", Request::Jvp)
      .Case("hvp", Request::Hvp)
      .Case("differentiate", Request::Derivative)
      .Case("hessian", Request::Hessian)
      .Case("jacobian", Request::Jacobian)
      .Default(std::nullopt);
}

namespace {

/// Finds out whether a local pointer keeps the value that it starts with.
class ChangeFinder {
public:
  explicit ChangeFinder(Stmt *Body) : Body(Body), Parents(Body) {}
  /// \p Var leads to the pointer through \p Depth others.
  bool mayChangeThrough(const VarDecl *Var, unsigned Depth);

private:
  bool mayChangeThrough(const Stmt *Use, bool IsLValue, unsigned Depth);

  Stmt *Body;
  ParentMap Parents;
};

} // namespace

bool ChangeFinder::mayChangeThrough(const Stmt *Use, bool IsLValue,
                                    unsigned Depth) {
  const Stmt *User = Parents.getParent(Use);
  const auto *Cast = dyn_cast_or_null<ImplicitCastExpr>(User);
  const auto *Unary = dyn_cast_or_null<UnaryOperator>(User);
  if (Cast && Cast->getCastKind() == CK_LValueToRValue)
    return Depth && mayChangeThrough(User, false, Depth);
  if (isa_and_nonnull<ParenExpr>(User) ||
      (Cast && Cast->getCastKind() == CK_NoOp))
    return mayChangeThrough(User, IsLValue, Depth);
  if (Unary && Unary->getOpcode() == (IsLValue ? UO_AddrOf : UO_Deref))
    return mayChangeThrough(User, !IsLValue, IsLValue ? Depth + 1 : Depth - 1);
  if (const auto *Group = dyn_cast_or_null<DeclStmt>(User))
    return llvm::any_of(Group->decls(), [&](const Decl *Each) {
      const auto *Other = dyn_cast<VarDecl>(Each);
      return Other && Other->getInit() == Use && mayChangeThrough(Other, Depth);
    });
  // A lambda's own uses are in the body too.
  const auto *Call = dyn_cast_or_null<CallExpr>(User);
  return !isa_and_nonnull<LambdaExpr>(User) && !(Call && kindOfRequest(Call));
}

bool ChangeFinder::mayChangeThrough(const VarDecl *Var, unsigned Depth) {
  for (SmallVector<const Stmt *> Work = {Body}; !Work.empty();) {
    const Stmt *Next = Work.pop_back_val();
    if (!Next)
      continue;
    llvm::append_range(Work, Next->children());
    if (const auto *Use = dyn_cast<DeclRefExpr>(Next);
        Use && Use->getDecl() == Var && mayChangeThrough(Use, true, Depth))
      return true;
  }
  return false;
}

static bool keepsItsValue(const VarDecl *Var) {
  if (isa<ParmVarDecl>(Var) || !Var->getInit())
    return false;
  if (Var->getType().isConstQualified() || Var->getType()->isReferenceType())
    return true;
  const auto *Owner =
      dyn_cast_or_null<FunctionDecl>(Var->getParentFunctionOrMethod());
  return Owner && Owner->hasBody() &&
         !ChangeFinder(Owner->getBody()).mayChangeThrough(Var, 0);
}

static const FunctionDecl *callOperatorOf(const CXXRecordDecl *Class) {
  DeclarationName Name =
      Class->getASTContext().DeclarationNames.getCXXOperatorName(OO_Call);
  for (const NamedDecl *Member : Class->lookup(Name))
    return dyn_cast<FunctionDecl>(Member->getUnderlyingDecl());
  return nullptr;
}

const FunctionDecl *requestedFunction(const Expr *E) {
  QualType T = E->getType();
  if (const CXXRecordDecl *Class =
          (T->isPointerType() ? T->getPointeeType() : T)->getAsCXXRecordDecl())
    return callOperatorOf(Class);
  E = E->IgnoreParenCasts();
  if (const auto *Unary = dyn_cast<UnaryOperator>(E))
    return Unary->isIncrementDecrementOp()
               ? nullptr
               : requestedFunction(Unary->getSubExpr());
  const auto *Reference = dyn_cast<DeclRefExpr>(E);
  if (!Reference)
    return nullptr;
  if (const auto *Var = dyn_cast<VarDecl>(Reference->getDecl()))
    return keepsItsValue(Var) ? requestedFunction(Var->getInit()) : nullptr;
  return dyn_cast<FunctionDecl>(Reference->getDecl());
}

} // namespace cuclad
