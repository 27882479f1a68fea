//===- FindRequests.cpp - Finding the calls that ask for derivatives ------===//

#include "Frontend/Diagnostics.h"
#include "Frontend/Requests.h"
#include "Frontend/Rules.h"
#include "IR/Errors.h"

#include "clang/AST/ASTLambda.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclFriend.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Sema/Sema.h"
#include "llvm/Support/SaveAndRestore.h"

namespace cuclad {

static bool isRequest(const CallExpr *Call) {
  return kindOfRequest(Call) && isa<CXXDefaultArgExpr>(Call->getArg(2)) &&
         // Source from cuclad-gen passes a line number, and needs no answer.
         Call->getArg(2)->getType()->isPointerType() &&
         !Call->isInstantiationDependent() && !Call->containsErrors();
}

/// The bits are those of clad::opts. The header has refused what makes no
/// sense.
static void readOptions(FoundRequest &Into) {
  constexpr unsigned OrderBits = 0xff, VectorMode = 1U << 9,
                     DiagonalOnly = 1U << 12;
  unsigned Bits = 0;
  for (const TemplateArgument &Each : Into.Call->getDirectCallee()
                                          ->getTemplateSpecializationArgs()
                                          ->get(0)
                                          .pack_elements())
    Bits |= Each.getAsIntegral().getZExtValue();
  Into.IsDiagonal = Bits & DiagonalOnly;
  if (Into.TheKind != Request::Derivative)
    return;
  Into.Order = std::max(Bits & OrderBits, 1U);
  Into.IsVectorMode = Bits & VectorMode;
  if (Into.IsVectorMode)
    Into.TheKind = Request::Gradient;
}

/// A number is a position.
static std::optional<std::string> selectionOf(const Expr *E, ASTContext &AST) {
  if (!E->getType()->isIntegralOrEnumerationType())
    return E->tryEvaluateString(AST);
  Expr::EvalResult Position;
  if (!E->EvaluateAsInt(Position, AST))
    return std::nullopt;
  return std::to_string(Position.Val.getInt().getExtValue());
}

template <class Attribute> static bool isWritten(const FunctionDecl *F) {
  return F->hasAttr<Attribute>() && !F->getAttr<Attribute>()->isImplicit();
}

/// Whether \p F may run on the host, and whether on a device. A lambda that
/// does not say runs where the function around it does.
static std::pair<bool, bool> sidesOf(const FunctionDecl *F) {
  while (F && isLambdaCallOperator(F) && !isWritten<CUDADeviceAttr>(F))
    F = dyn_cast_or_null<FunctionDecl>(F->getParent()->getParent());
  if (!F)
    return {true, false};
  bool OnDevice = F->hasAttr<CUDAGlobalAttr>() || isWritten<CUDADeviceAttr>(F);
  return {!OnDevice || isWritten<CUDAHostAttr>(F), OnDevice};
}

FoundRequest &RequestFinder::findOrAdd(FoundRequest Wanted) {
  std::string Key = identityOf(Wanted.Target) + Wanted.Selection;
  if (Wanted.variant())
    Key += "<" + std::to_string(Wanted.variant());
  Wanted.Entry = "_clad_" + fingerprint(Key);
  for (FoundRequest &Known : Found) {
    if (declaresSameEntity(Known.Target, Wanted.Target) &&
        Known.Selection == Wanted.Selection &&
        Known.variant() == Wanted.variant())
      return Known;
    // The lambdas of two instances of a template print alike.
    if (Known.Entry == Wanted.Entry)
      Wanted.Entry = "_clad_" + fingerprint(Wanted.Entry);
  }
  return Found.emplace_back(std::move(Wanted));
}

void RequestFinder::visit(CallExpr *Call, const FunctionDecl *Within) {
  ASTContext &AST = S.getASTContext();
  QualType Pointer = Call->getArg(2)->getType();
  SourceLocation Loc = Call->getBeginLoc();
  // Whatever happens, the call is not looked at again.
  Call->setArg(2, new (AST) ImplicitValueInitExpr(Pointer));

  const std::string Name =
      "clad::" + Call->getDirectCallee()->getNameAsString();
  const FunctionDecl *Target = requestedFunction(Call->getArg(0));
  if (!Target)
    return reportError(AST, Call->getArg(0)->getExprLoc(),
                       ErrorId::RequestedFunction,
                       Name + " must be given the function itself, not a "
                              "pointer that may change");
  std::optional<std::string> Selection = selectionOf(Call->getArg(1), AST);
  if (!Selection)
    return reportError(
        AST, Call->getArg(1)->getExprLoc(), ErrorId::RequestedParameters,
        "the parameters of " + Name + " must be named by a constant string");
  // A precompiled header's variables arrive before parsing starts.
  llvm::SaveAndRestore<DeclContext *> Scope(
      S.CurContext, S.CurContext ? S.CurContext : AST.getTranslationUnitDecl());
  // A functor's operator has not been instantiated yet.
  S.MarkFunctionReferenced(Loc, const_cast<FunctionDecl *>(Target));

  FoundRequest Wanted{Target, Call, *Selection, *kindOfRequest(Call)};
  readOptions(Wanted);
  FoundRequest &Own = findOrAdd(std::move(Wanted));
  Own.Calls.push_back(Call);
  auto [OnHost, OnDevice] = sidesOf(Within);
  Own.OnHost |= OnHost;
  Own.OnDevice |= OnDevice && Target->hasAttr<CUDADeviceAttr>();
  if (!OnHost && Target->hasAttr<CUDAGlobalAttr>())
    return reportError(
        AST, Loc, ErrorId::HostOnly,
        "the gradient of a kernel must be requested in host code");

  // Code generation pairs this with the definition by their mangled name.
  auto *Entry = FunctionDecl::Create(
      AST, AST.getTranslationUnitDecl(), Loc, Loc, &AST.Idents.get(Own.Entry),
      Pointer->getPointeeType(), nullptr, SC_Static);
  QualType Filled =
      Entry->getType()->castAs<FunctionProtoType>()->getParamType(0);
  Entry->setParams(ParmVarDecl::Create(AST, Entry, Loc, Loc, nullptr, Filled,
                                       nullptr, SC_None, nullptr));
  auto *Reference = DeclRefExpr::Create(AST, {}, {}, Entry, false, Loc,
                                        Entry->getType(), VK_LValue);
  Call->setArg(2,
               ImplicitCastExpr::Create(AST, Pointer, CK_FunctionToPointerDecay,
                                        Reference, nullptr, VK_PRValue, {}));
}

void RequestFinder::search(Stmt *Root, const FunctionDecl *Within) {
  // Not by recursion, as expressions can be very deep.
  for (std::deque<Stmt *> Work = {Root}; !Work.empty(); Work.pop_front()) {
    Stmt *Next = Work.front();
    if (!Next)
      continue;
    if (auto *Lambda = dyn_cast<LambdaExpr>(Next)) {
      llvm::append_range(Work, Lambda->capture_inits());
      search(Lambda->getCallOperator());
      continue;
    }
    if (auto *Call = dyn_cast<CallExpr>(Next); Call && isRequest(Call))
      visit(Call, Within);
    else if (auto *Member = dyn_cast<CXXDefaultInitExpr>(Next))
      Work.push_back(Member->getExpr());
    else if (auto *Argument = dyn_cast<CXXDefaultArgExpr>(Next))
      Work.push_back(Argument->getExpr());
    else if (auto *Group = dyn_cast<DeclStmt>(Next))
      for (Decl *D : Group->decls())
        if (isa<CXXRecordDecl>(D))
          search(D);
    llvm::append_range(Work, Next->children());
    // Implicit constructors are never handed to a consumer.
    if (auto *Construct = dyn_cast<CXXConstructExpr>(Next);
        Construct && !Construct->getConstructor()->isUserProvided())
      for (CXXCtorInitializer *Init : Construct->getConstructor()->inits())
        Work.push_back(Init->getInit());
  }
}

void RequestFinder::search(Decl *D) {
  if (!D || D->isTemplated() || D->isInvalidDecl())
    return;
  if (auto *F = dyn_cast<FunctionDecl>(D)) {
    if (!F->doesThisDeclarationHaveABody())
      return;
    if (isExported(F))
      Exported.insert(F);
    if (auto *Constructor = dyn_cast<CXXConstructorDecl>(F))
      for (CXXCtorInitializer *Init : Constructor->inits())
        search(Init->getInit(), F);
    search(F->getBody(), F);
  } else if (auto *Var = dyn_cast<VarDecl>(D)) {
    search(Var->getInit(), nullptr);
  } else if (auto *Friend = dyn_cast<FriendDecl>(D)) {
    search(Friend->getFriendDecl());
  } else if (auto *Scope = dyn_cast<DeclContext>(D)) {
    for (Decl *Member : Scope->decls())
      search(Member);
  }
}

} // namespace cuclad
