//===- Names.cpp - How generated text refers to declarations --------------===//
//
// The text stands at the end of the file, where a name may mean more than it
// did at its first use, and a call may find other overloads. So a name is used
// only if it leads to one declaration. Anything else gets an alias, which is
// put straight into Clang's tables: C++ could not declare it.
//
//===----------------------------------------------------------------------===//

#include "Frontend/KnownFunctions.h"
#include "Frontend/PortableNames.h"
#include "IR/Request.h"

#include "clang/AST/DeclTemplate.h"
#include "clang/Sema/Lookup.h"
#include "clang/Sema/Sema.h"
#include "llvm/ADT/SmallBitVector.h"
#include "llvm/ADT/StringExtras.h"

namespace cuclad {

/// The class, enumeration or namespace that is written before \p D's name.
static const DeclContext *writtenScopeOf(const Decl *D) {
  const DeclContext *Scope = D->getDeclContext()->getRedeclContext();
  while (const auto *Space = dyn_cast<NamespaceDecl>(Scope)) {
    if (!Space->isAnonymousNamespace() && !Space->isInline())
      break;
    Scope = Scope->getParent()->getRedeclContext();
  }
  return Scope;
}

/// What \p D's name means in its scope. Nothing if that is ambiguous.
static SmallVector<const NamedDecl *> meaningsOf(Sema &S, const NamedDecl *D) {
  LookupResult Found(S, D->getDeclName(), {},
                     isa<NamespaceDecl>(D) ? Sema::LookupNestedNameSpecifierName
                                           : Sema::LookupOrdinaryName);
  Found.suppressDiagnostics();
  if (const DeclContext *Scope = writtenScopeOf(D); Scope->isTranslationUnit())
    S.LookupName(Found, S.TUScope);
  else
    S.LookupQualifiedName(Found, const_cast<DeclContext *>(Scope));
  SmallVector<const NamedDecl *> Meanings;
  for (const NamedDecl *Each : Found)
    if (!Found.isAmbiguous())
      Meanings.push_back(Each->getUnderlyingDecl());
  return Meanings;
}

static const Decl *templateOrSelf(const Decl *D) {
  if (const auto *F = dyn_cast<FunctionDecl>(D); F && F->getPrimaryTemplate())
    return F->getPrimaryTemplate();
  if (const auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(D))
    return Class->getSpecializedTemplate();
  if (const auto *Var = dyn_cast<VarTemplateSpecializationDecl>(D))
    return Var->getSpecializedTemplate();
  // As in `typedef struct S S`.
  if (const auto *Alias = dyn_cast<TypedefNameDecl>(D))
    if (const TagDecl *Tag = Alias->getUnderlyingType()->getAsTagDecl())
      return Tag;
  return D;
}

/// Whether the name of \p D, after those of its namespaces, means only \p D.
static bool isFoundByName(Sema &S, const NamedDecl *D) {
  if (writtenScopeOf(D)->isFunctionOrMethod())
    return false;
  const SmallVector<const NamedDecl *> Meanings = meaningsOf(S, D);
  const auto *Space = dyn_cast<NamespaceDecl>(writtenScopeOf(D));
  return Meanings.size() == 1 &&
         declaresSameEntity(templateOrSelf(Meanings[0]), templateOrSelf(D)) &&
         (!Space || isFoundByName(S, Space));
}

/// Generated code has such names of its own, in scopes further in.
static bool mayBeHidden(const NamedDecl *D) {
  if (const auto *Outer = dyn_cast<NamedDecl>(writtenScopeOf(D)))
    return !isa<TagDecl>(Outer) && !isToolchain(D) && mayBeHidden(Outer);
  const StringRef Name = identifierOf(D);
  return (Name.starts_with("_") || Name.contains("_grad") ||
          Name.contains("_pullback") || Name.contains("_is_replayable")) &&
         !isToolchain(D);
}

static bool isNameable(Sema &S, QualType T);

static bool isNameable(Sema &S, const TemplateArgument &Argument) {
  if (Argument.getKind() == TemplateArgument::Pack)
    return llvm::all_of(Argument.pack_elements(),
                        [&](const auto &Each) { return isNameable(S, Each); });
  if (Argument.getKind() == TemplateArgument::Integral)
    return !Argument.getIntegralType()->isEnumeralType();
  return Argument.getKind() == TemplateArgument::Type &&
         isNameable(S, Argument.getAsType());
}

static bool isNameable(Sema &S, const DeclContext *Scope) {
  if (Scope->getRedeclContext()->isFileContext())
    return true;
  const auto *Tag = dyn_cast<TagDecl>(Scope);
  if (!Tag || !Tag->getIdentifier() || !isFoundByName(S, Tag) ||
      mayBeHidden(Tag))
    return false;
  if (const auto *Instance = dyn_cast<ClassTemplateSpecializationDecl>(Tag))
    for (const TemplateArgument &Argument :
         Instance->getTemplateArgs().asArray())
      if (!isNameable(S, Argument))
        return false;
  return isNameable(S, Tag->getParent());
}

/// Whether Clang's spelling of \p T is valid, and can precede a declarator.
static bool isNameable(Sema &S, QualType T) {
  if (T->isPointerType() || T->isReferenceType())
    return isNameable(S, T->getPointeeType());
  if (const TagDecl *Tag = T->getAsTagDecl())
    return isNameable(S, Tag);
  return T->isBuiltinType() && !T->isNullPtrType();
}

std::string Program::declareAlias(QualType T) {
  TranslationUnitDecl *Unit = AST.getTranslationUnitDecl();
  const TagDecl *Tag = T->getAsTagDecl();
  StringRef Hint = Tag ? identifierOf(Tag) : "";
  std::string Name = "_clad_" + (Hint.empty() ? "type" : Hint.str()) + "_" +
                     std::to_string(TypeNames.size());
  Unit->addDecl(TypedefDecl::Create(AST, Unit, {}, {}, &AST.Idents.get(Name),
                                    AST.getTrivialTypeSourceInfo(T)));
  return "::" + Name;
}

/// Makes \p Name mean \p Target in \p Scope.
static void declareAs(DeclContext *Scope, DeclarationName Name,
                      const NamedDecl *Target) {
  ASTContext &AST = Target->getASTContext();
  auto *Named = const_cast<NamedDecl *>(Target);
  // An alias is as hidden as a friend or a block's `extern` that it leads to.
  if (!Named->isInIdentifierNamespace(Decl::IDNS_Ordinary))
    Named->setObjectOfFriendDecl(/*PerformFriendInjection=*/true);
  auto *Alias = UsingShadowDecl::Create(
      AST, Scope, {}, Name,
      UsingDecl::Create(AST, Scope, {}, {}, {Name, {}}, false), Named);
  Alias->setAccess(Scope->isRecord() ? AS_public : AS_none);
  Scope->addDecl(Alias);
}

/// `::_clad_3::f`, in a namespace that holds nothing else.
std::string Program::declareAlias(const NamedDecl *Decl) {
  std::string &Alias = Aliases[Decl->getCanonicalDecl()];
  if (!Alias.empty())
    return Alias;
  // The host's pass and the device's must agree on a device variable's.
  const auto *Var = dyn_cast<VarDecl>(Decl);
  const std::string Name =
      "_clad_" +
      (Var && !Var->isStaticLocal() && !isa<VarTemplateSpecializationDecl>(Var)
           ? fingerprint(Var->getQualifiedNameAsString())
           : std::to_string(Aliases.size()));
  TranslationUnitDecl *Unit = AST.getTranslationUnitDecl();
  auto *Space = NamespaceDecl::Create(AST, Unit, false, {}, {},
                                      &AST.Idents.get(Name), nullptr, false);
  Unit->addDecl(Space);
  declareAs(Space, Decl->getDeclName(), Decl);
  return Alias = "::" + Name + "::" + Decl->getNameAsString();
}

std::string Program::nameOf(QualType T) {
  T = T.getCanonicalType();
  if (auto Known = TypeNames.find(T); Known != TypeNames.end())
    return Known->second;
  std::string Name = Portable           ? Portable->nameOf(T, isNameable(S, T))
                     : isNameable(S, T) ? T.getAsString(Policy)
                                        : declareAlias(T);
  if (Name == "CUstream_st *" || Name == "CUevent_st *")
    Name = Name[2] == 's' ? "cudaStream_t" : "cudaEvent_t";
  else if (Name == "cudaError")
    Name = "cudaError_t";
  return TypeNames[T] = Name;
}

std::string Program::nameOf(const TemplateArgument &Argument) {
  if (Argument.getKind() == TemplateArgument::Type)
    return nameOf(Argument.getAsType());
  if (Argument.getKind() == TemplateArgument::Integral &&
      Argument.getIntegralType()->isEnumeralType())
    return "(" + nameOf(Argument.getIntegralType()) + ")" +
           llvm::toString(Argument.getAsIntegral(), 10);
  std::string Text;
  llvm::raw_string_ostream OS(Text);
  Argument.print(Policy, OS, /*IncludeType=*/true);
  return Text;
}

static const TemplateArgumentList *argumentsOf(const NamedDecl *D) {
  if (const auto *F = dyn_cast<FunctionDecl>(D))
    return F->getTemplateSpecializationArgs();
  const auto *Var = dyn_cast<VarTemplateSpecializationDecl>(D);
  return Var ? &Var->getTemplateArgs() : nullptr;
}

/// Whether `D<...>` can be written with all of its arguments.
static bool canSpellArguments(const NamedDecl *D) {
  const TemplateArgumentList *List = argumentsOf(D);
  if (!List)
    return true;
  SmallVector<TemplateArgument> Flat(List->asArray());
  if (!Flat.empty() && Flat.back().getKind() == TemplateArgument::Pack)
    llvm::append_range(Flat, Flat.pop_back_val().pack_elements());
  return llvm::all_of(Flat, [](const TemplateArgument &Each) {
    return Each.getKind() == TemplateArgument::Type ||
           Each.getKind() == TemplateArgument::Integral;
  });
}

/// How many of its template arguments a call of \p F cannot leave out. Each
/// that it gives is tried on the other overloads too, which may be an error.
static size_t countNeededArguments(Sema &S, const FunctionDecl *F) {
  llvm::SmallBitVector Deduced;
  S.MarkDeducedTemplateParameters(F->getPrimaryTemplate(), Deduced);
  size_t Needed = 0;
  for (auto [I, Param] :
       llvm::enumerate(*F->getPrimaryTemplate()->getTemplateParameters())) {
    const TemplateArgument &Given = F->getTemplateSpecializationArgs()->get(I);
    const bool IsQualified = Given.getKind() == TemplateArgument::Type &&
                             (Given.getAsType()->isReferenceType() ||
                              Given.getAsType().hasQualifiers());
    // One without a name is there for its default, which is a constraint.
    if (Deduced[I] ? IsQualified : Param->getIdentifier() || !I)
      Needed = I + 1;
  }
  return Needed;
}

std::string Program::shortNameOf(const NamedDecl *Decl) {
  if (const auto *Conversion = dyn_cast<CXXConversionDecl>(Decl))
    return "operator " + nameOf(Conversion->getConversionType());
  if (!argumentsOf(Decl))
    return Decl->getNameAsString();
  ArrayRef<TemplateArgument> Arguments = argumentsOf(Decl)->asArray();
  if (const auto *F = dyn_cast<FunctionDecl>(Decl);
      F && Portable && meaningsOf(S, F).size() > 1)
    Arguments = Arguments.take_front(countNeededArguments(S, F));

  SmallVector<std::string> Names;
  for (const TemplateArgument &Argument : Arguments) {
    if (Argument.getKind() != TemplateArgument::Pack) {
      Names.push_back(nameOf(Argument));
      continue;
    }
    // What follows a pack can only be deduced.
    for (const TemplateArgument &Element : Argument.pack_elements())
      Names.push_back(nameOf(Element));
    break;
  }
  return Decl->getNameAsString() + (Decl->getIdentifier() ? "<" : " <") +
         llvm::join(Names, ", ") + ">";
}

std::string Program::memberNameOf(const CXXMethodDecl *Method) {
  // Arguments have their parameters' own types, so only a template could
  // compete.
  const SmallVector<const NamedDecl *> Meanings = meaningsOf(S, Method);
  const bool IsClear =
      canSpellArguments(Method) &&
      !(isa<CXXConversionDecl>(Method) && Method->getPrimaryTemplate()) &&
      (Meanings.size() == 1 ||
       (isToolchain(Method) && !Method->getPrimaryTemplate()) ||
       llvm::none_of(Meanings, llvm::IsaPred<FunctionTemplateDecl>));
  if (Portable || IsClear)
    return shortNameOf(Method);
  std::string &Alias = Aliases[Method->getCanonicalDecl()];
  if (Alias.empty()) {
    Alias = "_clad_" +
            (Method->getIdentifier() ? Method->getName().str() : "operator") +
            "_" + std::to_string(Aliases.size());
    declareAs(const_cast<CXXRecordDecl *>(Method->getParent()),
              &AST.Idents.get(Alias), Method);
  }
  return Alias;
}

std::string Program::nameOf(const NamedDecl *Decl) {
  if (Portable) {
    const std::string Substitute = Portable->substituteFor(Decl);
    return Substitute.empty() ? pathOf(Decl) : Substitute;
  }
  const auto *F = dyn_cast<FunctionDecl>(Decl);
  if (const auto *Method = dyn_cast<CXXMethodDecl>(Decl);
      Method && Method->isImplicitObjectMemberFunction())
    return nameOf(canonicalTypeOf(Method->getParent())) +
           "::" + memberNameOf(Method);
  // The overloads of CUDA and of the standard are made to be called by name.
  const bool IsFamiliar =
      F && F->getIdentifier() && !F->getPrimaryTemplate() && isToolchain(F);
  return IsFamiliar || isa<TemplateDecl>(Decl) ||
                 (Decl->getIdentifier() && canSpellArguments(Decl) &&
                  isFoundByName(S, Decl))
             ? pathOf(Decl)
             : declareAlias(Decl);
}

std::string Program::pathOf(const NamedDecl *Decl) {
  std::string Name = shortNameOf(Decl);
  const DeclContext *Scope = writtenScopeOf(Decl);
  for (; const auto *Outer = dyn_cast<NamedDecl>(Scope);
       Scope = writtenScopeOf(Outer)) {
    if (const auto *Tag = dyn_cast<TagDecl>(Outer))
      return nameOf(canonicalTypeOf(Tag)) + "::" + Name;
    if (isa<NamespaceDecl>(Outer))
      Name.insert(0, Outer->getName().str() + "::");
  }
  // An argument's namespace may have a function of the same name.
  const auto *F = dyn_cast<FunctionDecl>(Decl);
  const bool MayFindOthers =
      F && writtenScopeOf(F)->isTranslationUnit() && !isToolchain(F) &&
      mentionsTag(F, [](const TagDecl *) { return true; });
  return MayFindOthers || mayBeHidden(Decl) ? "::" + Name : Name;
}

} // namespace cuclad
