//===- Rules.cpp - What users and libraries say about a function ----------===//

#include "Frontend/Rules.h"

#include "Frontend/KnownFunctions.h"
#include "Frontend/RuleFinder.h"
#include "IR/Errors.h"

#include "clang/AST/Attr.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Sema/Overload.h"
#include "clang/Sema/Sema.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace cuclad {

using Path = SmallVector<std::string>;

std::string stemOf(const FunctionDecl *F) {
  if (StringRef Own = identifierOf(F); !Own.empty()) {
    Own.consume_front("__builtin_");
    return Own.str();
  }
  if (isa<CXXConstructorDecl>(F))
    return "constructor";
  static constexpr std::pair<OverloadedOperatorKind, const char *> Operators[] =
      {{OO_Call, "call"},
       {OO_Subscript, "subscript"},
       {OO_Plus, "plus"},
       {OO_Minus, "minus"},
       {OO_Star, "star"},
       {OO_Slash, "slash"},
       {OO_Percent, "percent"},
       {OO_Caret, "caret"},
       {OO_Amp, "amp"},
       {OO_Pipe, "pipe"},
       {OO_Tilde, "tilde"},
       {OO_Exclaim, "exclaim"},
       {OO_Equal, "equal"},
       {OO_Less, "less"},
       {OO_Greater, "greater"},
       {OO_PlusEqual, "plus_equal"},
       {OO_MinusEqual, "minus_equal"},
       {OO_StarEqual, "star_equal"},
       {OO_SlashEqual, "slash_equal"},
       {OO_PercentEqual, "percent_equal"},
       {OO_CaretEqual, "caret_equal"},
       {OO_AmpEqual, "amp_equal"},
       {OO_PipeEqual, "pipe_equal"},
       {OO_LessLess, "less_less"},
       {OO_GreaterGreater, "greater_greater"},
       {OO_LessLessEqual, "less_less_equal"},
       {OO_GreaterGreaterEqual, "greater_greater_equal"},
       {OO_EqualEqual, "equal_equal"},
       {OO_ExclaimEqual, "exclaim_equal"},
       {OO_LessEqual, "less_equal"},
       {OO_GreaterEqual, "greater_equal"},
       {OO_Spaceship, "spaceship"},
       {OO_AmpAmp, "amp_amp"},
       {OO_PipePipe, "pipe_pipe"},
       {OO_PlusPlus, "plus_plus"},
       {OO_MinusMinus, "minus_minus"},
       {OO_Comma, "comma"},
       {OO_Arrow, "arrow"},
       {OO_ArrowStar, "arrow_star"}};
  for (auto [Kind, Word] : Operators)
    if (F->getOverloadedOperator() == Kind)
      return std::string("operator_") + Word;
  return "";
}

StringRef ourFolderOf(const Decl *D) {
  const PresumedLoc Place =
      D->getASTContext().getSourceManager().getPresumedLoc(D->getLocation());
  const StringRef File = Place.isValid() ? Place.getFilename() : "";
  const StringRef Folder =
      llvm::sys::path::filename(llvm::sys::path::parent_path(File));
  return File.contains("clad/") &&
                 llvm::is_contained({"Libraries", "Models", "Runtime"}, Folder)
             ? Folder
             : "";
}

DeclContextLookupResult lookUp(ASTContext &AST, ArrayRef<std::string> Steps) {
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

/// What \p Steps name in `clad::custom_derivatives::overrides`, or else in
/// `clad::custom_derivatives`.
static SmallVector<NamedDecl *> lookUpRules(ASTContext &AST, Path Steps) {
  Steps.insert(Steps.begin(), {"clad", "custom_derivatives", "overrides"});
  DeclContextLookupResult Found = lookUp(AST, Steps);
  Steps.erase(Steps.begin() + 2);
  return llvm::to_vector_of<NamedDecl *>(Found.empty() ? lookUp(AST, Steps)
                                                       : Found);
}

/// The functions that have \p F's name with \p Suffix. With \p Shared, those in
/// `class_functions`, which serve all classes.
static SmallVector<NamedDecl *>
candidatesOf(const FunctionDecl *F, StringRef Suffix, bool Shared = false) {
  std::string Stem = stemOf(F);
  if (Stem.empty() || (Shared && !isa<CXXMethodDecl>(F)))
    return {};
  Path Steps = {Stem + Suffix.str()};
  if (Shared)
    Steps.push_back("class_functions");
  for (const DeclContext *Scope = F->getParent(); Scope && !Shared;
       Scope = Scope->getParent())
    if (const auto *Named = dyn_cast<NamedDecl>(Scope);
        Named && Named->getIdentifier() && !Scope->isInlineNamespace())
      Steps.push_back(Named->getName().str());
  std::reverse(Steps.begin(), Steps.end());
  // A rule's own rule stands beside it.
  if (Steps.size() > 2 && Steps[0] == "clad" &&
      Steps[1] == "custom_derivatives")
    Steps.erase(Steps.begin(), Steps.begin() + 2);
  return lookUpRules(F->getASTContext(), Steps);
}

/// Whether \p Candidate, of `class_functions`, is meant for \p F's class.
static bool servesClassOf(const NamedDecl *Candidate, const FunctionDecl *F) {
  const FunctionDecl *Rule = Candidate->getUnderlyingDecl()->getAsFunction();
  if (!Rule)
    return false;
  auto Primary = [](const CXXRecordDecl *Class) -> const Decl * {
    if (const auto *Instance = dyn_cast<ClassTemplateSpecializationDecl>(Class))
      return Instance->getSpecializedTemplate()->getCanonicalDecl();
    return Class->getCanonicalDecl();
  };
  const Decl *Own = Primary(cast<CXXMethodDecl>(F)->getParent());
  for (const ParmVarDecl *Param : Rule->parameters()) {
    QualType Object = Param->getType()->getPointeeType();
    if (Object.isNull() || Object->isTemplateTypeParmType())
      return true;
    if (const auto *Named = Object->getAs<TemplateSpecializationType>();
        Named && Object->isDependentType()) {
      const TemplateDecl *Template =
          Named->getTemplateName().getAsTemplateDecl();
      return !Template || Template->getCanonicalDecl() == Own;
    }
    const CXXRecordDecl *Class = Object->getAsCXXRecordDecl();
    if (!Class || identifierOf(Class) != "Call")
      return !Class || Primary(Class) == Own;
  }
  return true;
}

SmallVector<NamedDecl *> rulesOf(const FunctionDecl *F, StringRef Suffix) {
  SmallVector<NamedDecl *> Found = candidatesOf(F, Suffix);
  // Which of `sin` and `std::sin` is declared, and which brought in by `using`,
  // is the library's own affair.
  const DeclContext *Scope = F->getParent()->getRedeclContext();
  if ((Scope->isTranslationUnit() || Scope->isStdNamespace()) &&
      F->getIdentifier() && isToolchain(F)) {
    auto Add = [&](Path Steps) {
      Steps.push_back(stemOf(F) + Suffix.str());
      Found.append(lookUpRules(F->getASTContext(), Steps));
    };
    if (Scope->isTranslationUnit())
      Add({"std"});
    else if (llvm::any_of(lookUp(F->getASTContext(), {"std", stemOf(F)}),
                          llvm::IsaPred<UsingShadowDecl>))
      Add({});
  }
  for (NamedDecl *Each : candidatesOf(F, Suffix, /*Shared=*/true))
    if (servesClassOf(Each, F))
      Found.push_back(Each);
  return Found;
}

/// Overload resolution, with the first \p Explicit of \p F's template
/// arguments.
static FunctionDecl *chooseWith(Sema &S, ArrayRef<NamedDecl *> Candidates,
                                const FunctionDecl *F, ArrayRef<QualType> Types,
                                unsigned Explicit) {
  SourceLocation Loc = F->getLocation();
  SmallVector<Expr *> Arguments;
  for (QualType T : Types)
    Arguments.push_back(new (S.Context) OpaqueValueExpr(
        Loc, T.getNonReferenceType(), Expr::getValueKindForType(T)));
  TemplateArgumentListInfo Given;
  for (unsigned I = 0; I < Explicit; ++I) {
    const TemplateArgument &Each = F->getTemplateSpecializationArgs()->get(I);
    Given.addArgument(S.getTrivialTemplateArgumentLoc(
        Each,
        Each.getKind() == TemplateArgument::Integral ? Each.getIntegralType()
                                                     : QualType(),
        Loc));
  }

  OverloadCandidateSet Set(Loc, OverloadCandidateSet::CSK_Normal);
  for (NamedDecl *Each : Candidates) {
    DeclAccessPair Found = DeclAccessPair::make(Each, AS_public);
    if (auto *Template =
            dyn_cast<FunctionTemplateDecl>(Each->getUnderlyingDecl()))
      S.AddTemplateOverloadCandidate(
          Template, Found, Explicit ? &Given : nullptr, Arguments, Set);
    else if (auto *Plain = dyn_cast<FunctionDecl>(Each->getUnderlyingDecl()))
      S.AddOverloadCandidate(Plain, Found, Arguments, Set);
  }
  OverloadCandidateSet::iterator Best = nullptr;
  return Set.BestViableFunction(S, Loc, Best) == OR_Success ? Best->Function
                                                            : nullptr;
}

FunctionDecl *choose(Sema &S, ArrayRef<NamedDecl *> Candidates,
                     const FunctionDecl *F, ArrayRef<QualType> Types) {
  unsigned Most = 0;
  if (const TemplateArgumentList *List = F->getTemplateSpecializationArgs())
    Most = List->asArray()
               .take_while([](const TemplateArgument &Any) {
                 return Any.getKind() == TemplateArgument::Integral ||
                        Any.getKind() == TemplateArgument::Type;
               })
               .size();
  for (unsigned Explicit = 0; Explicit <= Most && !Candidates.empty();
       ++Explicit)
    if (FunctionDecl *Found = chooseWith(S, Candidates, F, Types, Explicit))
      return Found;
  return nullptr;
}

/// Arguments that are passed on in a pack are left to be deduced again.
std::string nameOfRule(Program &P, const FunctionDecl *Chosen) {
  const FunctionTemplateDecl *Template = Chosen->getPrimaryTemplate();
  bool IsDeduced =
      Template &&
      Template->getTemplateParameters()->getParam(0)->isParameterPack();
  return P.nameOf(IsDeduced ? static_cast<const NamedDecl *>(Template)
                            : Chosen);
}

Signature RuleFinder::signature(bool TakesCall) const {
  Signature Own(F), Found;
  if (TakesCall)
    Found.add(P.AST.getLValueReferenceType(P.AST.getTypeDeclType(
                  cast<TypeDecl>(lookUp(P.AST, {"clad", "Call"}).front()))),
              "call");
  for (auto [T, Name] : llvm::zip(Own.Types, Own.Names))
    Found.add(T->isRValueReferenceType()
                  ? P.AST.getLValueReferenceType(T->getPointeeType())
                  : T,
              Name);
  return Found;
}

Signature RuleFinder::pullbackSignature() const {
  Signature Own(F), Found = signature(Made.TakesCall);
  // A constructor's rule has an adjoint of the object, but not the object.
  if (isa<CXXConstructorDecl>(F)) {
    Found.Types.erase(Found.Types.begin() + Made.TakesCall);
    Found.Names.erase(Found.Names.begin() + Made.TakesCall);
  }
  if (QualType Result = F->getReturnType();
      !Result->isVoidType() && Made.hasAdjointFor(P.type(Result)) &&
      !(Made.hasReverseForward() && P.type(Result)->isPointer()))
    Found.add(Result.getUnqualifiedType(), "d_result");
  for (auto [T, Name] : llvm::zip(Own.Types, Own.Names)) {
    if (!Made.hasAdjointFor(P.type(T)))
      continue;
    QualType Number =
        P.type(T)->isPointer() && !T->isNullPtrType() ? T->getPointeeType() : T;
    Qualifiers Dropped;
    Found.add(
        P.AST.getPointerType(P.AST.getUnqualifiedArrayType(Number, Dropped)),
        "d_" + Name);
  }
  if (!State.isNull())
    Found.add(State, "state");
  return Found;
}

Problem RuleFinder::misfit(const NamedDecl *Candidate,
                           const std::string &Returned,
                           const Signature &Wanted) const {
  const PrintingPolicy &Policy = P.AST.getPrintingPolicy();
  std::string Heading =
      Made.IsLaunched && Candidate->getName().ends_with("_pullback")
          ? "__global__ "
          : "";
  Heading += Returned + " " + Candidate->getNameAsString();
  return {{},
          ErrorId::RuleSignature,
          "the signature of '" + Candidate->getQualifiedNameAsString() +
              "' does not fit '" + F->getNameAsString() + "'",
          "declare it as '" + Wanted.spell(Heading, Policy) + "'"};
}

FunctionDecl *RuleFinder::choosePullback(ArrayRef<NamedDecl *> Candidates) {
  for (auto [TakesCall, IsBrief] :
       {std::pair(false, false), {false, true}, {true, false}, {true, true}}) {
    if (Candidates.empty() || (TakesCall && isa<CXXConstructorDecl>(F)))
      break;
    Made.TakesCall = TakesCall;
    Made.IsBrief = IsBrief;
    FunctionDecl *Found = choose(P.S, Candidates, F, pullbackSignature().Types);
    if (Found && Found->hasAttr<CUDAGlobalAttr>() == Made.IsLaunched)
      return Found;
  }
  return nullptr;
}

const FunctionDecl *RuleFinder::findPullback(ArrayRef<NamedDecl *> Candidates) {
  if ((F->getReturnType()->isReferenceType() && !Made.hasReverseForward()) ||
      F->isVariadic()) {
    Made.PullbackFault = {
        {},
        ErrorId::RuleSignature,
        "'" + Candidates[0]->getQualifiedNameAsString() +
            "' cannot serve a function that is variadic or returns a reference",
        "give the rule to a function that wraps it, or define a '_model', or "
        "for a reference a '_reverse_forw'"};
    return nullptr;
  }
  if (FunctionDecl *Found = choosePullback(Candidates)) {
    // The device's pass sees no launch that would instantiate a kernel, and a
    // device function's body may be needed.
    if (Made.IsLaunched || Found->hasAttr<CUDADeviceAttr>()) {
      P.S.MarkFunctionReferenced(F->getLocation(), Found);
      instantiatePending(P.S);
    }
    return Found;
  }
  Made.TakesCall = Made.IsBrief = false;
  Made.PullbackFault = misfit(Candidates[0], "void", pullbackSignature());
  return nullptr;
}

std::string RuleFinder::findHelper(StringRef Suffix, QualType Returned) {
  SmallVector<NamedDecl *> Candidates = rulesOf(F, Suffix);
  if (Candidates.empty())
    return "";
  Signature Wanted = signature(/*TakesCall=*/true);
  const FunctionDecl *Found = choose(P.S, Candidates, F, Wanted.Types);
  if (Found && P.AST.hasSameUnqualifiedType(Found->getReturnType(), Returned))
    return nameOfRule(P, Found);
  Made.ForwardFault = misfit(
      Candidates[0], Returned.getAsString(P.AST.getPrintingPolicy()), Wanted);
  return "";
}

bool isShapedFor(Program &P, NamedDecl *Given, const FunctionDecl *F) {
  const StringRef Name = Given->getName();
  if (Name.ends_with("_pullback")) {
    Rule Trial;
    Trial.IsLaunched = F->hasAttr<CUDAGlobalAttr>();
    return RuleFinder(P, F, Trial).choosePullback(Given);
  }
  if (Rule Trial; isa<CXXConstructorDecl>(F))
    return RuleFinder(P, F, Trial).choosePushforward(Given);
  const Signature Own(F);
  SmallVector<QualType> Types = Own.Types;
  if (!Name.ends_with("_model"))
    Types.append(Own.Types);
  const FunctionDecl *Found = choose(P.S, Given, F, Types);
  return Found &&
         llvm::all_of(llvm::zip(Found->parameters(), Own.Types), [&](auto Two) {
           return P.AST.hasSameUnqualifiedType(
               std::get<0>(Two)->getType().getNonReferenceType(),
               std::get<1>(Two).getNonReferenceType());
         });
}

std::string spellModel(const FunctionDecl *F) {
  const PrintingPolicy &Policy = F->getASTContext().getPrintingPolicy();
  return Signature(F).spell(F->getReturnType().getAsString(Policy) + " " +
                                stemOf(F) + "_model",
                            Policy);
}

bool isHidden(const FunctionDecl *F) {
  return llvm::any_of(rulesOf(F, "_model"), [](const NamedDecl *Each) {
    const FunctionDecl *Model = Each->getUnderlyingDecl()->getAsFunction();
    return Model && Model->isDeleted();
  });
}

/// Ours serve only the toolchain. A member's are in a namespace that has the
/// name of its class.
static DeclContextLookupResult builtInModelsOf(const FunctionDecl *F) {
  Path Steps = {"clad", "builtin_models"};
  const DeclContext *Scope = F->getParent()->getRedeclContext();
  if (const auto *Class = dyn_cast<CXXRecordDecl>(Scope);
      Class && Class->getIdentifier())
    Steps.push_back(Class->getName().str());
  else if (!Scope->isTranslationUnit() && !Scope->isStdNamespace())
    return {};
  Steps.push_back(stemOf(F) + "_model");
  const DeclContextLookupResult Found = lookUp(F->getASTContext(), Steps);
  return !Found.empty() && isToolchain(F) ? Found : DeclContextLookupResult();
}

const FunctionDecl *findModel(Sema &S, const FunctionDecl *F) {
  SmallVector<NamedDecl *> Candidates = rulesOf(F, "_model");
  if (Candidates.empty())
    llvm::append_range(Candidates, builtInModelsOf(F));
  if (Candidates.empty())
    return nullptr;
  Signature Own(F);
  FunctionDecl *Model = choose(S, Candidates, F, Own.Types);
  if (!Model || !llvm::equal(Model->parameters(), Own.Types,
                             [&](const ParmVarDecl *Param, QualType T) {
                               return S.Context.hasSameUnqualifiedType(
                                   Param->getType(), T);
                             }))
    return nullptr;
  S.MarkFunctionReferenced(F->getLocation(), Model);
  instantiatePending(S);
  const FunctionDecl *Definition = Model->getDefinition();
  return Definition && !Definition->isInvalidDecl() &&
                 S.Context.hasSameUnqualifiedType(Model->getReturnType(),
                                                  F->getReturnType())
             ? Definition
             : nullptr;
}

} // namespace cuclad
