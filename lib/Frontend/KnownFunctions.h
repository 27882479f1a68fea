//===- KnownFunctions.h - What a declaration tells --------------*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_KNOWNFUNCTIONS_H
#define CUCLAD_FRONTEND_KNOWNFUNCTIONS_H

namespace clang {
class FunctionDecl;
} // namespace clang

namespace cuclad {

/// See Callee::IsSink. \p Decl is a library's, or does not return.
bool isSink(const clang::FunctionDecl *Decl);

/// Each Channel that the name and the signature of \p Decl suggest.
unsigned channelsOf(const clang::FunctionDecl *Decl, bool IsSystem);

} // namespace cuclad

#endif
