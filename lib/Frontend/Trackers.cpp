//===- Trackers.cpp - What a rule asks of its restore_tracker -------------===//

#include "Frontend/Trackers.h"

#include "clang/AST/ExprCXX.h"

using namespace clang;

static const VarDecl *variableOf(const Stmt *S) {
  const auto *Name = dyn_cast_or_null<DeclRefExpr>(S);
  return Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr;
}

/// Whether \p Place is a parameter of \p Rule, or is reached from one.
static bool isInArgument(const Expr *Place, const FunctionDecl *Rule) {
  Place = Place->IgnoreUnlessSpelledInSource()->IgnoreParenCasts();
  if (const VarDecl *Named = variableOf(Place)) {
    if (isa<ParmVarDecl>(Named))
      return Named->getDeclContext() == Rule;
    // Only a reference must still lead where it first did.
    return Named->getType()->isReferenceType() && Named->hasInit() &&
           isInArgument(Named->getInit(), Rule);
  }
  const Expr *Whole = nullptr;
  if (const auto *Member = dyn_cast<MemberExpr>(Place))
    Whole =
        isa<FieldDecl>(Member->getMemberDecl()) ? Member->getBase() : nullptr;
  else if (const auto *Element = dyn_cast<ArraySubscriptExpr>(Place))
    Whole = Element->getBase();
  else if (const auto *Unary = dyn_cast<UnaryOperator>(Place))
    Whole = Unary->getSubExpr();
  else if (const auto *Sum = dyn_cast<BinaryOperator>(Place))
    Whole = Sum->isAdditiveOp() && Sum->getLHS()->getType()->isPointerType()
                ? Sum->getLHS()
                : nullptr;
  else if (const auto *Method = dyn_cast<CXXMemberCallExpr>(Place))
    Whole = Method->getImplicitObjectArgument();
  else if (const auto *Operator = dyn_cast<CXXOperatorCallExpr>(Place))
    Whole = Operator->getArg(0);
  return Whole && isInArgument(Whole, Rule);
}

static bool usesOtherwise(const Stmt *S, const FunctionDecl *Rule) {
  const VarDecl *Tracker = Rule->parameters().back();
  if (const auto *Call = dyn_cast<CXXMemberCallExpr>(S);
      Call && Call->getNumArgs() == 1 &&
      variableOf(Call->getImplicitObjectArgument()) == Tracker)
    return !isInArgument(Call->getArg(0), Rule);
  if (const auto *Cast = dyn_cast<CastExpr>(S);
      Cast && Cast->getCastKind() == CK_ToVoid &&
      variableOf(Cast->getSubExpr()))
    return false;
  return variableOf(S) == Tracker ||
         llvm::any_of(S->children(), [&](const Stmt *Child) {
           return Child && usesOtherwise(Child, Rule);
         });
}

bool cuclad::needsTracker(const FunctionDecl *Rule) {
  const CXXRecordDecl *Last =
      Rule->param_empty()
          ? nullptr
          : Rule->parameters().back()->getType()->getPointeeCXXRecordDecl();
  if (!Last || !Last->getIdentifier() || Last->getName() != "restore_tracker")
    return false;
  const FunctionDecl *Defined = nullptr;
  const Stmt *Body = Rule->getBody(Defined);
  return !Body || usesOtherwise(Body, Defined);
}
