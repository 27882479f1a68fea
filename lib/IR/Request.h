//===- Request.h - What the front end asks for ------------------*- C++ -*-===//

#ifndef CUCLAD_IR_REQUEST_H
#define CUCLAD_IR_REQUEST_H

#include "IR/IR.h"

namespace cuclad {

/// A call of clad::gradient.
struct Request {
  Callee *Target = nullptr;
  Location Where;
  /// An entry for each of the target's parameters.
  SmallVector<bool> Requested;
  /// The call named no parameters, and so gets them all.
  bool IsWhole = false;
  /// The function that the call has been told to use.
  std::string Entry;
  /// `f_grad`, or `f_grad_0_2`.
  std::string Name;
  /// Where the gradient may be executed.
  bool OnHost = true, OnDevice = false;
  /// No call asked for it. Name is a pullback that other files link to.
  bool IsExport = false;

  /// The user's own declaration of Name, which waits for a definition.
  struct Declaration {
    /// What opens and what closes its namespaces.
    std::string Opening, Closing;
    std::string Attributes;
  };
  std::optional<Declaration> Declared;

  /// Whether a gradient of zero for parameter \p I would be a surprise.
  bool expectsGradient(unsigned I) const {
    return Requested[I] && !IsExport && !Target->Parameters[I].IsThis &&
           !(IsWhole && Target->body() &&
             Target->body()->Params[I]->Users.empty());
  }
};

/// Speaks to the user about places in the source.
class Reporter {
public:
  virtual ~Reporter() = default;
  /// `file.cu:12`.
  virtual std::string describe(Location Where) = 0;
  virtual void remark(Location Where, bool Missed, StringRef Message) = 0;
};

/// A short suffix for names, which depends on nothing but \p Text.
std::string fingerprint(StringRef Text);

} // namespace cuclad

#endif
