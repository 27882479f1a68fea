//===- Names.h - Names that any compiler accepts ----------------*- C++ -*-===//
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

#ifndef CUCLAD_EXPORT_NAMES_H
#define CUCLAD_EXPORT_NAMES_H

#include "Frontend/PortableNames.h"
#include "IR/Unnameables.h"

namespace cuclad {

class ExportedNames final : public PortableNames {
public:
  explicit ExportedNames(Program &P) : P(P) {}

  std::string nameOf(QualType T, bool IsSimple) override;
  std::string substituteFor(const NamedDecl *D) override;
  std::string addressOf(const FunctionDecl *F) override;
  void examine(const Callee &Made, const FunctionDecl *F,
               bool Dispatches) override;
  void examine(const Symbol &Made, const VarDecl *Var) override;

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
