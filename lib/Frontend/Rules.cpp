//===- Rules.cpp - What users and libraries say about a function ----------===//

#include "Frontend/Rules.h"

#include "clang/Sema/Overload.h"
#include "clang/Sema/Sema.h"
#include "llvm/ADT/StringExtras.h"

using namespace clang;

using Path = SmallVector<std::string>;

static SmallVector<Path> pathsOf(const FunctionDecl *F, StringRef Suffix) {
  if (!F->getIdentifier())
    return {};
  StringRef Own = F->getName();
  Own.consume_front("__builtin_");
  std::string Name = (Own + Suffix).str();
  Path Mirrored = {Name};
  for (const DeclContext *Scope = F->getParent(); Scope;
       Scope = Scope->getParent())
    if (const auto *Named = dyn_cast<NamedDecl>(Scope);
        Named && Named->getIdentifier() && !Scope->isInlineNamespace())
      Mirrored.push_back(Named->getName().str());
  Mirrored.append({"custom_derivatives", "clad"});
  std::reverse(Mirrored.begin(), Mirrored.end());
  if (!isa<CXXMethodDecl>(F))
    return {Mirrored};
  return {Mirrored, {"clad", "custom_derivatives", "class_functions", Name}};
}

static DeclContextLookupResult lookUp(ASTContext &AST, const Path &Steps) {
  const DeclContext *Scope = AST.getTranslationUnitDecl();
  DeclContextLookupResult Found;
  for (const std::string &Step : Steps) {
    Found = Scope ? Scope->lookup(&AST.Idents.get(Step))
                  : DeclContextLookupResult();
    if (Found.empty())
      return {};
    Scope = dyn_cast<NamespaceDecl>(Found.front()->getUnderlyingDecl());
  }
  return Found;
}

std::string cuclad::findPullback(const FunctionDecl *F) {
  for (const Path &Steps : pathsOf(F, "_pullback"))
    if (!lookUp(F->getASTContext(), Steps).empty())
      return llvm::join(Steps, "::");
  return "";
}

/// Overload resolution, for arguments of exactly \p Types.
static FunctionDecl *choose(Sema &S, DeclContextLookupResult Candidates,
                            const FunctionDecl *F, ArrayRef<QualType> Types) {
  SourceLocation Loc = F->getLocation();
  SmallVector<Expr *> Arguments;
  for (QualType T : Types)
    Arguments.push_back(new (S.Context) OpaqueValueExpr(
        Loc, T.getNonReferenceType(), Expr::getValueKindForType(T)));

  // A model may need template arguments that no parameter reveals.
  TemplateArgumentListInfo Given;
  if (const TemplateArgumentList *List = F->getTemplateSpecializationArgs())
    for (const TemplateArgument &Each :
         List->asArray().take_while([](const TemplateArgument &Any) {
           return Any.getKind() == TemplateArgument::Integral;
         }))
      Given.addArgument(
          S.getTrivialTemplateArgumentLoc(Each, Each.getIntegralType(), Loc));

  OverloadCandidateSet Set(Loc, OverloadCandidateSet::CSK_Normal);
  for (NamedDecl *Each : Candidates) {
    DeclAccessPair Found = DeclAccessPair::make(Each, AS_public);
    if (auto *Template =
            dyn_cast<FunctionTemplateDecl>(Each->getUnderlyingDecl()))
      S.AddTemplateOverloadCandidate(
          Template, Found, Given.size() ? &Given : nullptr, Arguments, Set);
    else if (auto *Plain = dyn_cast<FunctionDecl>(Each->getUnderlyingDecl()))
      S.AddOverloadCandidate(Plain, Found, Arguments, Set);
  }
  OverloadCandidateSet::iterator Best = nullptr;
  if (Set.BestViableFunction(S, Loc, Best) != OR_Success)
    return nullptr;
  bool IsExact = llvm::equal(Best->Function->parameters(), Types,
                             [&](const ParmVarDecl *Param, QualType T) {
                               return S.Context.hasSameUnqualifiedType(
                                   Param->getType(), T);
                             });
  return IsExact ? Best->Function : nullptr;
}

const FunctionDecl *cuclad::findModel(Sema &S, const FunctionDecl *F) {
  for (const Path &Steps : pathsOf(F, "_model")) {
    DeclContextLookupResult Candidates = lookUp(S.Context, Steps);
    if (Candidates.empty())
      continue;
    SmallVector<QualType> Types;
    if (const auto *Method = dyn_cast<CXXMethodDecl>(F);
        Method && Method->isImplicitObjectMemberFunction())
      Types.push_back(Method->getThisType());
    for (const ParmVarDecl *Param : F->parameters())
      Types.push_back(Param->getType());
    FunctionDecl *Model = choose(S, Candidates, F, Types);
    if (!Model)
      continue;
    S.MarkFunctionReferenced(F->getLocation(), Model);
    S.PerformPendingInstantiations(/*LocalOnly=*/false, /*AtEndOfTU=*/false);
    if (Model->getDefinition() && !Model->getDefinition()->isInvalidDecl() &&
        S.Context.hasSameUnqualifiedType(Model->getReturnType(),
                                         F->getReturnType()))
      return Model->getDefinition();
  }
  return nullptr;
}
