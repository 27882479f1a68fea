//===- Versions.cpp - Where versions of Clang differ ----------------------===//

#include "Frontend/Versions.h"

#include "clang/Basic/Version.h"
#include "clang/Sema/Sema.h"

using namespace clang;

QualType cuclad::canonicalTypeOf(const TagDecl *Tag) {
#if CLANG_VERSION_MAJOR >= 22
  return Tag->getASTContext().getCanonicalTagType(Tag);
#else
  return Tag->getASTContext().getTagDeclType(Tag).getCanonicalType();
#endif
}

QualType cuclad::memberPointerType(QualType Member,
                                   const CXXRecordDecl *Class) {
#if CLANG_VERSION_MAJOR >= 21
  return Class->getASTContext().getMemberPointerType(Member, {}, Class);
#else
  return Class->getASTContext().getMemberPointerType(Member,
                                                     Class->getTypeForDecl());
#endif
}

unsigned cuclad::bitWidthOf(const FieldDecl *Field) {
  return Field->getBitWidth()
      ->EvaluateKnownConstInt(Field->getASTContext())
      .getZExtValue();
}

std::string cuclad::textOf(const GCCAsmStmt *S) {
#if CLANG_VERSION_MAJOR >= 21
  return S->getAsmString();
#else
  return S->getAsmString()->getString().str();
#endif
}

void cuclad::printCanonically(PrintingPolicy &Policy) {
#if CLANG_VERSION_MAJOR >= 21
  Policy.PrintAsCanonical = true;
#else
  Policy.PrintCanonicalTypes = true;
#endif
}

void cuclad::instantiatePending(Sema &S) {
#if CLANG_VERSION_MAJOR >= 21
  S.PerformPendingInstantiations(/*LocalOnly=*/false, /*AtEndOfTU=*/false);
#else
  S.PerformPendingInstantiations();
#endif
}
