//===- IgnoredRules.cpp - Rules that look meant for a function ------------===//
//
// A rule is often there because the body's own derivative is useless. To pass
// over one for its namespace, its kind or its signature would give a wrong
// gradient, so that is an error wherever a derivative flows.
//
//===----------------------------------------------------------------------===//

#include "Frontend/KnownFunctions.h"
#include "Frontend/Rules.h"
#include "IR/Errors.h"

#include "clang/AST/DeclTemplate.h"

namespace cuclad {

/// The last three are Clad's, and are not used.
static constexpr StringRef Suffixes[] = {
    "_pullback",    "_model",        "_effects", "_forward",
    "_pushforward", "_reverse_forw", "_darg0",   "_vector_pushforward",
    "_grad"};

static StringRef suffixOf(const NamedDecl *Given) {
  for (const StringRef Suffix : llvm::reverse(Suffixes))
    if (identifierOf(Given).ends_with(Suffix))
      return Suffix;
  return "";
}

static void collectRules(Program &P, const DeclContext *Scope,
                         bool HoldsRules) {
  for (Decl *D : Scope->decls()) {
    auto *Named = dyn_cast<NamedDecl>(D);
    if (isa<NamespaceDecl, LinkageSpecDecl>(D))
      collectRules(P, cast<DeclContext>(D),
                   HoldsRules || (Named && llvm::is_contained(
                                               {"clad", "custom_derivatives"},
                                               Named->getName())));
    else if (HoldsRules && Named && !suffixOf(Named).empty() &&
             Named->getUnderlyingDecl()->getAsFunction() &&
             ourFolderOf(D).empty())
      (*P.UsersRules)[Named->getName().drop_back(suffixOf(Named).size())]
          .push_back(Named);
  }
}

static SmallVector<const NamedDecl *> lookUp(const DeclContext *Scope,
                                             DeclarationName Name) {
  auto Found = llvm::to_vector_of<const NamedDecl *>(Scope->lookup(Name));
  const auto *Space = dyn_cast<NamespaceDecl>(Scope);
  const auto *Unit = dyn_cast<TranslationUnitDecl>(Scope);
  if (const NamespaceDecl *Unnamed = Space  ? Space->getAnonymousNamespace()
                                     : Unit ? Unit->getAnonymousNamespace()
                                            : nullptr)
    Found.append(lookUp(Unnamed, Name));
  return Found;
}

/// The namespace or the class that a namespace of rules stands for, if any.
static const DeclContext *mirrorOf(const DeclContext *Scope) {
  const auto *Space = dyn_cast<NamespaceDecl>(Scope->getRedeclContext());
  if (!Space)
    return nullptr;
  if (Space->getName() == "custom_derivatives")
    return Space->getTranslationUnitDecl();
  const DeclContext *Outer = mirrorOf(Space->getParent());
  if (!Outer || Space->isInline() || Space->getName() == "overrides")
    return Outer;
  for (const NamedDecl *Each : lookUp(Outer, Space->getDeclName())) {
    Each = Each->getUnderlyingDecl();
    if (const auto *Template = dyn_cast<ClassTemplateDecl>(Each))
      return Template->getTemplatedDecl();
    if (isa<NamespaceDecl, CXXRecordDecl>(Each))
      return cast<DeclContext>(Each);
  }
  return nullptr;
}

static bool isSame(const NamedDecl *A, const NamedDecl *B) {
  return declaresSameEntity(A->getUnderlyingDecl(), B->getUnderlyingDecl());
}

static bool isInPlaceFor(const NamedDecl *Given, const FunctionDecl *F) {
  return llvm::any_of(rulesOf(F, suffixOf(Given)), [&](const NamedDecl *Each) {
    return isSame(Each, Given);
  });
}

/// The functions and templates of \p F's name in whose place \p Given is.
static SmallVector<const FunctionDecl *> ownersOf(const NamedDecl *Given,
                                                  const FunctionDecl *F) {
  const DeclContext *Mirror = mirrorOf(Given->getDeclContext());
  if (!Mirror && isInPlaceFor(Given, F))
    Mirror = F->getParent()->getRedeclContext();
  SmallVector<const FunctionDecl *> Owners;
  if (!Mirror)
    return Owners;
  SmallVector<const DeclContext *> Scopes = {Mirror};
  if (Mirror->isStdNamespace())
    Scopes.push_back(F->getTranslationUnitDecl());
  for (const DeclContext *Scope : Scopes)
    for (const NamedDecl *Each :
         lookUp(Scope, F->getIdentifier()
                           ? &F->getASTContext().Idents.get(stemOf(F))
                           : F->getDeclName()))
      if (const FunctionDecl *Owner = Each->getAsFunction();
          Owner && !Owner->isInvalidDecl() && isInPlaceFor(Given, Owner))
        Owners.push_back(Owner);
  return Owners;
}

bool servesUsersFunction(Program &P, NamedDecl *Given, const FunctionDecl *F) {
  return llvm::any_of(ownersOf(Given, F), [&](const FunctionDecl *Owner) {
    return !isToolchain(Owner) &&
           (Owner->isTemplated() || isShapedFor(P, Given, Owner));
  });
}

/// Whether a parameter of \p Given points to a class that passes \p Test.
static bool takesClass(const NamedDecl *Given,
                       llvm::function_ref<bool(const CXXRecordDecl *)> Test) {
  return llvm::any_of(Given->getUnderlyingDecl()->getAsFunction()->parameters(),
                      [&](const ParmVarDecl *Param) {
                        const CXXRecordDecl *Class =
                            Param->getType()->getPointeeCXXRecordDecl();
                        return Class && Class->hasDefinition() &&
                               Test(Class->getDefinition());
                      });
}

static bool isForPureBase(const NamedDecl *Given, const CXXMethodDecl *Method) {
  return llvm::any_of(Method->overridden_methods(), [&](const auto *Base) {
    return (Base->isPureVirtual() && isInPlaceFor(Given, Base)) ||
           isForPureBase(Given, Base);
  });
}

static bool isMeantFor(Program &P, NamedDecl *Given, const FunctionDecl *F) {
  const auto *Method = dyn_cast<CXXMethodDecl>(F);
  if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(F))
    return Constructor->isUserProvided() &&
           takesClass(Given,
                      [&](const CXXRecordDecl *Class) {
                        return declaresSameEntity(Class, Method->getParent());
                      }) &&
           llvm::none_of(Method->getParent()->ctors(), [&](auto *Other) {
             return isInPlaceFor(Given, Other) && isShapedFor(P, Given, Other);
           });
  if (Method && isForPureBase(Given, Method))
    return true;
  const bool IsInPlace = isInPlaceFor(Given, F);
  const auto *Space = dyn_cast<NamespaceDecl>(Given->getDeclContext());
  if (!IsInPlace && Space && Space->getName() == "class_functions" &&
      mirrorOf(Space->getParent()) == F->getTranslationUnitDecl())
    return isShapedFor(P, Given, F)
               ? !Method
               : Method && takesClass(Given, [&](const CXXRecordDecl *Class) {
                   return Class->isDerivedFrom(Method->getParent()) &&
                          Class->lookup(F->getDeclName()).empty();
                 });

  const SmallVector<const FunctionDecl *> Owners = ownersOf(Given, F);
  const bool Suits = isShapedFor(P, Given, F);
  if (IsInPlace && Suits)
    return true;
  if (llvm::any_of(Owners, [&](const FunctionDecl *Owner) {
        return !Owner->isTemplated() && isShapedFor(P, Given, Owner);
      }))
    return false;
  const bool MayServeTemplate =
      llvm::any_of(Owners, [](const FunctionDecl *Owner) {
        return Owner->isTemplated() && !isToolchain(Owner);
      });
  // A model may be for some instances of a template, and not for others.
  if (IsInPlace)
    return !(MayServeTemplate &&
             (suffixOf(Given) == "_model" || !F->isTemplateInstantiation()));
  return Owners.empty() || (Suits && !MayServeTemplate);
}

std::string plainScopeOf(const FunctionDecl *F) {
  std::string Path;
  for (const DeclContext *Scope = F->getParent(); Scope;
       Scope = Scope->getParent())
    if (const auto *Named = dyn_cast<NamedDecl>(Scope);
        Named && Named->getIdentifier() && !Scope->isInlineNamespace())
      Path.insert(0, Named->getName().str() + "::");
  return Path;
}

std::string placeOfRule(const FunctionDecl *F) {
  return "clad::custom_derivatives::" + plainScopeOf(F) + stemOf(F);
}

static Problem explain(const NamedDecl *Given, const FunctionDecl *F) {
  const std::string Rule = "'" + Given->getQualifiedNameAsString() + "'",
                    Function = "'" + F->getQualifiedNameAsString() + "'";
  const StringRef Suffix = suffixOf(Given);
  if (isa<CXXConstructorDecl>(F))
    return {{},
            ErrorId::UnusedRule,
            "a constructor with the rule " + Rule,
            "give the rule to a function that the constructor calls"};
  if (Suffix == "_pushforward" && isInPlaceFor(Given, F))
    return {{},
            ErrorId::UnusedRule,
            Rule + " cannot serve " + Function +
                " in reverse mode, which uses a pushforward only for a "
                "function of numbers",
            "define '" + placeOfRule(F) + "_pullback'"};
  if (!llvm::is_contained(ArrayRef(Suffixes).take_front(6), Suffix))
    return {{},
            ErrorId::UnusedRule,
            Rule + " cannot serve " + Function + ": cuclad has no '" +
                Suffix.str() + "' rules",
            "define '" + placeOfRule(F) + "_pullback'"};
  if (isa<CXXMethodDecl>(F) && isForPureBase(Given, cast<CXXMethodDecl>(F)))
    return {{},
            ErrorId::UnusedRule,
            Rule + " cannot serve " + Function +
                ": each override needs its own",
            "define '" + placeOfRule(F) + Suffix.str() + "'"};
  if (!isInPlaceFor(Given, F))
    return {{},
            ErrorId::UnusedRule,
            Rule + " looks meant for " + Function +
                ", but is in another namespace",
            "declare it as '" + placeOfRule(F) + Suffix.str() +
                "', outside any other namespace"};
  return {{},
          ErrorId::RuleSignature,
          "the signature of " + Rule + " does not fit " + Function,
          "define it in this file, as '" + spellModel(F) + "'"};
}

std::optional<Problem> findIgnoredRule(Program &P, const FunctionDecl *F) {
  if (!P.UsersRules) {
    P.UsersRules.emplace();
    collectRules(P, P.AST.getTranslationUnitDecl(), false);
  }
  const auto Namesakes = P.UsersRules->lookup(stemOf(F));
  if (Namesakes.empty() || isHidden(F) || findModel(P.S, F))
    return std::nullopt;
  for (NamedDecl *Given : Namesakes) {
    // These are checked where they are used.
    const bool IsHelper = llvm::is_contained(
        {"_effects", "_forward", "_reverse_forw"}, suffixOf(Given));
    if (!(IsHelper &&
          (!ownersOf(Given, F).empty() || isInPlaceFor(Given, F))) &&
        isMeantFor(P, Given, F))
      return explain(Given, F);
  }
  return std::nullopt;
}

} // namespace cuclad
