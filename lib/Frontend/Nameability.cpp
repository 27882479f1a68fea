//===- Nameability.cpp - What code at file scope can name -----------------===//

#include "Frontend/Nameability.h"

#include "clang/AST/DeclTemplate.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/Support/Path.h"

namespace cuclad {

using TagTest = llvm::function_ref<bool(const TagDecl *)>;

static bool mentionsTag(ArrayRef<TemplateArgument> Arguments, TagTest Test) {
  return llvm::any_of(Arguments, [&](const TemplateArgument &Each) {
    switch (Each.getKind()) {
    case TemplateArgument::Type:
      return mentionsTag(Each.getAsType(), Test);
    case TemplateArgument::Integral:
      return mentionsTag(Each.getIntegralType(), Test);
    case TemplateArgument::Pack:
      return mentionsTag(Each.pack_elements(), Test);
    default:
      return false;
    }
  });
}

static bool mentionsTag(const DeclContext *Scope, TagTest Test) {
  const auto *Tag = dyn_cast_or_null<TagDecl>(Scope);
  if (!Tag)
    return false;
  const auto *Instance = dyn_cast<ClassTemplateSpecializationDecl>(Tag);
  return Test(Tag) || mentionsTag(Tag->getParent(), Test) ||
         (Instance && mentionsTag(Instance->getTemplateArgs().asArray(), Test));
}

bool mentionsTag(QualType T, TagTest Test) {
  auto Mentions = [&](QualType Part) { return mentionsTag(Part, Test); };
  if (const auto *Member = T->getAs<MemberPointerType>();
      Member && mentionsTag(Member->getMostRecentCXXRecordDecl(), Test))
    return true;
  if (QualType Pointee = T->getPointeeType(); !Pointee.isNull())
    return Mentions(Pointee);
  if (const ArrayType *Array = T->getAsArrayTypeUnsafe())
    return Mentions(Array->getElementType());
  if (const auto *Signature = T->getAs<FunctionProtoType>())
    return Mentions(Signature->getReturnType()) ||
           llvm::any_of(Signature->param_types(), Mentions);
  return mentionsTag(T->getAsTagDecl(), Test);
}

bool mentionsTag(const FunctionDecl *F, TagTest Test) {
  const TemplateArgumentList *Arguments = F->getTemplateSpecializationArgs();
  return mentionsTag(F->getParent(), Test) || mentionsTag(F->getType(), Test) ||
         (Arguments && mentionsTag(Arguments->asArray(), Test));
}

std::string obstacleToTag(const TagDecl *Tag) {
  if (const auto *Class = dyn_cast<CXXRecordDecl>(Tag);
      Class && Class->isLambda())
    return "a lambda";
  if (!Tag->hasNameForLinkage())
    return "a type without a name";
  std::string Name = "'" + Tag->getNameAsString() + "'";
  if (Tag->getParentFunctionOrMethod())
    return "the local type " + Name;
  const Decl *Named = Tag;
  if (const auto *Instance = dyn_cast<ClassTemplateSpecializationDecl>(Tag))
    Named = Instance->getSpecializedTemplate();
  return isPublic(Named) ? "" : "the private type " + Name;
}

bool isWritable(QualType T) {
  return !mentionsTag(
      T, [](const TagDecl *Tag) { return !obstacleToTag(Tag).empty(); });
}

bool isClangsOwn(const Decl *D) {
  const SourceManager &Sources = D->getASTContext().getSourceManager();
  StringRef File = Sources.getFilename(Sources.getFileLoc(D->getLocation()));
  return llvm::sys::path::filename(File).starts_with("__clang_cuda_");
}

} // namespace cuclad
