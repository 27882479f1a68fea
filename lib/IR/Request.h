//===- Request.h - What the front end asks for ------------------*- C++ -*-===//

#ifndef CUCLAD_IR_REQUEST_H
#define CUCLAD_IR_REQUEST_H

#include "IR/IR.h"

namespace cuclad {

/// A call of clad::gradient or its kin.
struct Request {
  /// clad::differentiate asks for a Derivative, or in vector mode a Gradient.
  enum Kind { Gradient, Jvp, Hvp, Derivative, Hessian, Jacobian };

  /// Enter leads from an array or a pointer to its first element.
  enum class Step { Field, Enter, Element };

  /// Adjacent numbers in a parameter, as in `v[1:4]` or `p.x`.
  struct Part {
    unsigned Parameter = 0;
    /// From the parameter to the first of them, with an index for each step.
    SmallVector<std::pair<Step, uint64_t>> Path;
    const Type *Ty = nullptr;
    uint64_t Count = 0;
    /// As the user wrote it, and Path as C++.
    std::string Spelling, Access;
  };

  Kind TheKind = Gradient;
  Callee *Target = nullptr;
  /// The same, but it copies the containers that it takes by value.
  Callee *Copying = nullptr;
  Location Where;
  /// An entry for each of the target's parameters.
  SmallVector<bool> Requested;
  /// If any lie in a requested parameter, they alone are its inputs.
  std::vector<Part> Parts;
  unsigned Order = 1;
  /// Of a Hessian, only that.
  bool IsDiagonal = false;
  /// A gradient assigns to its outputs, and takes arrays as clad::array_ref.
  bool Assigns = false;
  /// Target is what passes have made of the user's function.
  bool IsComposed = false;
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
    /// For a member: `C::`, and what follows its parameters.
    std::string Owner, Qualifiers;
    bool TakesThis = false;
  };
  std::optional<Declaration> Declared;

  /// Whether the reverse pass alone answers it.
  bool isPlainGradient() const {
    return TheKind == Gradient && Parts.empty() && !Assigns;
  }
  /// Whether its derivative's signature follows from the function's alone.
  bool hasFixedSignature() const { return TheKind >= Derivative; }

  /// Whether a gradient of zero for parameter \p I would be a surprise.
  bool expectsGradient(unsigned I) const {
    return Requested[I] && !IsExport && !IsComposed &&
           !Target->Parameters[I].IsThis &&
           !(IsWhole && Target->body() &&
             Target->body()->Params[I]->Users.empty());
  }
};

/// The type of what \p Target returns, or of the object that it makes.
inline const Type *returnedType(Callee &Target) {
  if (!Target.Parameters.empty() && Target.Parameters[0].How == Passing::Result)
    return Target.Parameters[0].Ty->Element;
  Function &Body = *Target.body();
  ArrayRef<Value *> Results = Body.Body->yield().operands();
  return Results.empty() ? Body.Ctx->Void : Results[0]->Ty;
}

/// Whether clad::jacobian has an output for \p P: it leads to numbers.
inline bool hasJacobian(const Parameter &P) {
  const Type *Ty = P.Ty->isPointer() ? P.Ty->Element : nullptr;
  return Ty && ((Ty->isReal() && !Ty->isNarrow()) ||
                (Ty->isInt() && !Ty->IsEnum && !Ty->isRaw()));
}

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
