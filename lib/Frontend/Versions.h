//===- Versions.h - Where versions of Clang differ --------------*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_VERSIONS_H
#define CUCLAD_FRONTEND_VERSIONS_H

#include "clang/AST/Type.h"

#include <string>

namespace clang {
class FieldDecl;
class GCCAsmStmt;
class Sema;
} // namespace clang

namespace cuclad {

clang::QualType canonicalTypeOf(const clang::TagDecl *Tag);
clang::QualType memberPointerType(clang::QualType Member,
                                  const clang::CXXRecordDecl *Class);
unsigned bitWidthOf(const clang::FieldDecl *Field);
std::string textOf(const clang::GCCAsmStmt *S);
void printCanonically(clang::PrintingPolicy &Policy);
/// Instantiates what is pending, with more of the file still to come.
void instantiatePending(clang::Sema &S);

} // namespace cuclad

#endif
