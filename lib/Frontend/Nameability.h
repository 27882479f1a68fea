//===- Nameability.h - What code at file scope can name ---------*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_NAMEABILITY_H
#define CUCLAD_FRONTEND_NAMEABILITY_H

#include "Frontend/Program.h"

namespace cuclad {

/// Whether \p T, or a type that it is written in terms of, satisfies \p Test.
/// Those include a class's template arguments and the classes around it.
bool mentionsTag(QualType T, llvm::function_ref<bool(const TagDecl *)> Test);
/// The same for \p F's class, signature and template arguments.
bool mentionsTag(const FunctionDecl *F,
                 llvm::function_ref<bool(const TagDecl *)> Test);

/// Why \p Tag itself cannot be written, if it cannot.
std::string obstacleToTag(const TagDecl *Tag);
/// Whether code at file scope can write \p T.
bool isWritable(QualType T);
inline bool isPublic(const Decl *D) {
  return D->getAccessUnsafe() == AS_public || D->getAccessUnsafe() == AS_none;
}

/// Whether \p D comes with Clang, and so is unknown to other compilers.
bool isClangsOwn(const Decl *D);

} // namespace cuclad

#endif
