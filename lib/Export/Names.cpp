//===- Names.cpp - Names that any compiler accepts ------------------------===//

#include "Export/Names.h"

#include "IR/Request.h"

#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/Expr.h"
#include "llvm/Support/FormatVariadic.h"

namespace cuclad {

static bool isDeviceBuiltin(const FunctionDecl *F) {
  StringRef Name = identifierOf(F);
  return Name.starts_with("__nvvm_") ||
         (Name.starts_with("__nv_") && isClangsOwn(F->getCanonicalDecl()));
}

std::string ExportedNames::nameOf(QualType T, bool IsSimple) {
  if (!isWritable(T)) {
    if (const EnumDecl *Enum = dyn_cast_or_null<EnumDecl>(T->getAsTagDecl()))
      return P.nameOf(Enum->getIntegerType());
    if (T->isPointerType())
      return "clad::Type<void *>";
    if (T->isIncompleteType() || T->isFunctionType())
      return "clad::Opaque<1, 1>";
    TypeInfoChars Room = P.AST.getTypeInfoInChars(T);
    return llvm::formatv("clad::Opaque<{0}, {1}>",
                         std::max<int64_t>(Room.Width.getQuantity(), 1),
                         Room.Align.getQuantity());
  }
  std::string Name = T.getAsString(P.Policy);
  const CXXRecordDecl *Class = T->getAsCXXRecordDecl();
  // Sizes and offsets are written as numbers.
  if (Class && Class->hasDefinition() && !Class->isEmpty() &&
      !T.hasQualifiers())
    Declarations[Name] =
        llvm::formatv("static_assert(sizeof({0}) == {1}, CLAD_OTHER_LAYOUT);\n",
                      Name, P.AST.getTypeSizeInChars(T).getQuantity());
  return IsSimple || T->getAsTagDecl() ? Name : "clad::Type<" + Name + ">";
}

/// The call that is all of \p F's body, if it passes the parameters on.
static const FunctionDecl *forwardee(const FunctionDecl *F) {
  const auto *Body = dyn_cast_or_null<CompoundStmt>(F->getBody());
  if (!Body || Body->size() != 1)
    return nullptr;
  const auto *Return = dyn_cast<ReturnStmt>(Body->body_front());
  const Expr *Only =
      Return ? Return->getRetValue() : dyn_cast<Expr>(Body->body_front());
  const auto *Call =
      Only ? dyn_cast<CallExpr>(Only->IgnoreImplicit()) : nullptr;
  auto IsPassedOn = [](const Expr *Argument, const ParmVarDecl *Param) {
    const auto *Named = dyn_cast<DeclRefExpr>(Argument->IgnoreImpCasts());
    return Named && Named->getDecl() == Param;
  };
  return Call && llvm::equal(Call->arguments(), F->parameters(), IsPassedOn)
             ? Call->getDirectCallee()
             : nullptr;
}

static void findWrappers(const DeclContext *Scope,
                         DenseMap<const Decl *, StringRef> &Into) {
  for (const Decl *D : Scope->decls()) {
    if (const auto *Linkage = dyn_cast<LinkageSpecDecl>(D))
      findWrappers(Linkage, Into);
    const auto *F = dyn_cast<FunctionDecl>(D);
    if (const FunctionDecl *Called = F ? forwardee(F) : nullptr;
        Called && isClangsOwn(F) && F->getIdentifier())
      Into.try_emplace(Called->getCanonicalDecl(), F->getName());
  }
}

StringRef ExportedNames::wrapperOf(const FunctionDecl *Builtin) {
  if (!Wrappers)
    findWrappers(P.AST.getTranslationUnitDecl(), Wrappers.emplace());
  return Wrappers->lookup(Builtin->getCanonicalDecl());
}

std::string ExportedNames::pointerTypeOf(const ValueDecl *D) {
  const auto *Method = dyn_cast<CXXMethodDecl>(D);
  QualType T = Method && Method->isImplicitObjectMemberFunction()
                   ? memberPointerType(D->getType(), Method->getParent())
                   : P.AST.getPointerType(D->getType().getNonReferenceType());
  return T.getCanonicalType().getAsString(P.Policy);
}

std::string ExportedNames::expose(const ValueDecl *Member) {
  std::string Address = pointerTypeOf(Member) + ", &" + P.pathOf(Member);
  std::string Id = fingerprint(Address);
  std::string Name = "_clad_" + identifierOf(Member).str() + "_" + Id;
  Declarations[Name] = llvm::formatv(
      "template struct clad::detail::Expose<0x{0}, {1}>;\n"
      "static constexpr auto {2} = reveal(clad::detail::Hidden<0x{0}>{{});\n",
      Id, Address, Name);
  return Name;
}

static bool isPublicFunction(const FunctionDecl *F) {
  const Decl *Template = F->getPrimaryTemplate();
  return !isa<CXXMethodDecl>(F) || isPublic(Template ? Template : F);
}

std::string ExportedNames::obstacleTo(const FunctionDecl *F, bool Dispatches) {
  if (isDeviceBuiltin(F) && wrapperOf(F).empty())
    return "only Clang has it";
  std::string Type;
  if (mentionsTag(F, [&](const TagDecl *Tag) {
        return !(Type = obstacleToTag(Tag)).empty();
      }))
    return "it involves " + Type;
  if (isPublicFunction(F))
    return "";
  // A pointer cannot stand in for these.
  const auto *OnDevice = F->getAttr<CUDADeviceAttr>();
  bool MayRunOnDevice = OnDevice && (!OnDevice->isImplicit() || !P.isSystem(F));
  return isa<CXXConstructorDecl, CXXDestructorDecl>(F) || MayRunOnDevice ||
                 (cast<CXXMethodDecl>(F)->isVirtual() && !Dispatches)
             ? "it is private"
             : "";
}

std::string ExportedNames::substituteFor(const NamedDecl *D) {
  if (const auto *Var = dyn_cast<VarDecl>(D)) {
    QualType T = Var->getType().getNonReferenceType();
    std::string Address = isPublic(Var) ? "&" + P.pathOf(Var) : expose(Var);
    if (!isWritable(T))
      return "(*(" + P.pointerTo(T)->spell() + ")" + Address + ")";
    return isPublic(Var) ? "" : "(*" + Address + ")";
  }
  const auto *F = dyn_cast<FunctionDecl>(D);
  if (!F)
    return "";
  if (isDeviceBuiltin(F))
    return wrapperOf(F).str();
  if (obstacleTo(F, /*Dispatches=*/true).empty())
    return isPublicFunction(F) ? "" : expose(F);
  // The generator makes a copy of such a kernel.
  return F->hasAttr<CUDAGlobalAttr>()
             ? F->getNameAsString() + "_copy_" + fingerprint(identityOf(F))
             : "";
}

std::string ExportedNames::addressOf(const FunctionDecl *F) {
  if (!obstacleTo(F, /*Dispatches=*/true).empty())
    return "";
  return isPublicFunction(F)
             ? "static_cast<" + pointerTypeOf(F) +
                   ">(&::" + StringRef(P.pathOf(F)).ltrim(':').str() + ")"
             : expose(F);
}

void ExportedNames::examine(const Callee &Made, const FunctionDecl *F,
                            bool Dispatches) {
  if (std::string Why = obstacleTo(F, Dispatches); !Why.empty())
    Hidden.Callees[&Made] = Why;
}

void ExportedNames::examine(const Symbol &Made, const VarDecl *Var) {
  if (Made.isShared())
    return;
  const auto *Class = dyn_cast<TagDecl>(Var->getDeclContext());
  if (Var->isStaticLocal())
    Hidden.Symbols[&Made] = "it is a static variable of a function";
  else if (Class && !isWritable(canonicalTypeOf(Class)))
    Hidden.Symbols[&Made] = "its class is private or local";
  else if (!isPublic(Var) && !isWritable(Var->getType()))
    Hidden.Symbols[&Made] = "both it and its type are private";
}

} // namespace cuclad
