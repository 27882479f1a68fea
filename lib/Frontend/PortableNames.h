//===- PortableNames.h - How an exporter has its say in names ---*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_PORTABLENAMES_H
#define CUCLAD_FRONTEND_PORTABLENAMES_H

#include "Frontend/Nameability.h"

namespace cuclad {

/// Asked for every name in text that is meant for another compiler.
class PortableNames {
public:
  virtual ~PortableNames() = default;

  /// With \p IsSimple, Clang's spelling of \p T can precede a declarator.
  virtual std::string nameOf(QualType T, bool IsSimple) = 0;
  /// What to write for \p D if its own name will not do, or else nothing. For a
  /// member function, this is a pointer to it.
  virtual std::string substituteFor(const NamedDecl *D) = 0;
  /// A pointer to \p F, whichever overload it is, or nothing if there is no
  /// way to write one.
  virtual std::string addressOf(const FunctionDecl *F) = 0;

  /// Notes why the text could not refer to \p Made, if so.
  virtual void examine(const Callee &Made, const FunctionDecl *F,
                       bool Dispatches) = 0;
  virtual void examine(const Symbol &Made, const VarDecl *Var) = 0;
};

} // namespace cuclad

#endif
