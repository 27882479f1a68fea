//===- KnownFunctions.h - What a declaration tells --------------*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_KNOWNFUNCTIONS_H
#define CUCLAD_FRONTEND_KNOWNFUNCTIONS_H

#include "clang/AST/Type.h"

namespace clang {
class Decl;
class FunctionDecl;
} // namespace clang

namespace cuclad {

class Callee;

/// Whether the compiler, CUDA, or the C or the C++ library declares \p D. Only
/// then does its name tell what it does: any library can be a system header.
bool isToolchain(const clang::Decl *D);

/// See Callee::IsSink.
bool isSink(const clang::FunctionDecl *Decl);

/// The key's and the entry's type, if \p Decl looks for a key in a standard
/// map.
llvm::SmallVector<clang::QualType, 2>
lookupTypesOf(const clang::FunctionDecl *Decl);

/// Whether \p Decl is one of CUB's algorithms for a whole device, and runs none
/// of the user's code. Its arguments tell what it accesses, and the first is
/// only scratch memory.
bool takesScratch(const clang::FunctionDecl *Decl);

/// Each Channel that the name and the signature of \p Decl suggest.
unsigned channelsOf(const clang::FunctionDecl *Decl, bool IsSystem);

/// Fills in Callee::GivesTo and Callee::GetsFrom for a system header's
/// function.
void addLibrary(const clang::FunctionDecl *Decl, Callee &Into);

} // namespace cuclad

#endif
