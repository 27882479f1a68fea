//===- PortableNames.h - Names that any compiler accepts --------*- C++ -*-===//
//
// Injected text has aliases for what C++ cannot name, and no access checks.
// Exported source has neither, so:
//
//  - a lambda, or a local or private class, becomes a clad::Opaque of its size,
//    and a function that involves one must be inlined;
//  - a private field is reached by its offset;
//  - any other private member is reached through an explicit instantiation.
//
// The last would serve for private types too, but nvcc then rewrites the user's
// own uses of the type in terms of an alias that is declared after them.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_FRONTEND_PORTABLENAMES_H
#define CUCLAD_FRONTEND_PORTABLENAMES_H

#include "Frontend/Program.h"
#include "IR/Unnameables.h"

namespace cuclad {

/// Whether \p T, or a type that it is written in terms of, satisfies \p Test.
/// Those include a class's template arguments and the classes around it.
bool mentionsTag(QualType T, llvm::function_ref<bool(const TagDecl *)> Test);
/// The same for \p F's class, signature and template arguments.
bool mentionsTag(const FunctionDecl *F,
                 llvm::function_ref<bool(const TagDecl *)> Test);

/// Whether code at file scope can write \p T.
bool isWritable(QualType T);
inline bool isPublic(const Decl *D) {
  return D->getAccessUnsafe() == AS_public || D->getAccessUnsafe() == AS_none;
}

/// Whether \p D comes with Clang, and so is unknown to other compilers.
bool isClangsOwn(const Decl *D);

class PortableNames {
public:
  explicit PortableNames(Program &P) : P(P) {}

  /// With \p IsSimple, Clang's spelling of \p T can precede a declarator.
  std::string nameOf(QualType T, bool IsSimple);
  /// What to write for \p D if its own name will not do, or else nothing. For a
  /// member function, this is a pointer to it.
  std::string substituteFor(const NamedDecl *D);
  /// A pointer to \p F, whichever overload it is, or nothing if there is no
  /// way to write one.
  std::string addressOf(const FunctionDecl *F);

  void examine(const Callee &Made, const FunctionDecl *F, bool Dispatches);
  void examine(const Symbol &Made, const VarDecl *Var);

  Unnameables Hidden;
  /// By name, what must precede text that has the name.
  std::map<std::string, std::string> Declarations;

private:
  std::string obstacleTo(const FunctionDecl *F, bool Dispatches);
  std::string pointerTypeOf(const ValueDecl *D);
  std::string expose(const ValueDecl *Member);
  StringRef wrapperOf(const FunctionDecl *Builtin);

  Program &P;
  /// For each of Clang's device builtins, the CUDA function that just calls it.
  std::optional<DenseMap<const Decl *, StringRef>> Wrappers;
};

} // namespace cuclad

#endif
