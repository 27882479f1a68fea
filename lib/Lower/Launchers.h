//===- Launchers.h - The host's side of a generated kernel ------*- C++ -*-===//

#ifndef CUCLAD_LOWER_LAUNCHERS_H
#define CUCLAD_LOWER_LAUNCHERS_H

#include "IR/Builder.h"
#include "IR/Request.h"
#include "Lower/Needs.h"

namespace cuclad {

inline std::string variantName(const std::string &Kernel, bool IsFast) {
  return IsFast ? Kernel : Kernel + "_general";
}

/// An expression for the clad::KernelPlan of a generated kernel.
inline std::string planOf(const std::string &Kernel) {
  return Kernel + "_plan()";
}

/// The initialiser of a clad::Buffer.
inline std::string spellBuffer(const std::string &Primal,
                               const std::string &Adjoint, bool IsField,
                               const std::string &Layout = "") {
  return "{" + Primal + ", " + Adjoint +
         (IsField          ? ", true"
          : Layout.empty() ? ""
                           : ", false") +
         (Layout.empty() ? "" : ", " + Layout) + "}";
}

/// The parameter list that both variants of \p Primal's gradient have, whatever
/// their bodies.
std::string spellKernelParameters(Function &Primal, ArrayRef<bool> Requested);

/// Defines what planOf(\p Kernel) calls. Only the device's pass has \p Needs.
std::string definePlan(const std::string &Kernel, Function &Primal,
                       ArrayRef<bool> Requested, const LauncherNeeds *Needs);

/// Defines the function \p Name, which gives the needs of a kernel that has no
/// pullback.
std::string defineNeeds(const std::string &Name, const Callee &Kernel,
                        const LauncherNeeds *Needs);

/// Defines the function that tells how much shared memory \p Tangent, the
/// tangent of \p Kernel, needs beyond twice the original's. It also gives the
/// \p Original's needs, if there are any.
std::string defineTangentLayout(const std::string &Tangent,
                                const Callee &Kernel, uint64_t ExtraSharedBytes,
                                const LauncherNeeds *Original = nullptr);

/// The function behind execute_kernel, which spreads objects into scalars.
class Launcher {
public:
  Launcher(Context &Ctx, const Request &R);
  void checkTextures(const Request &R, const std::string &Where);
  /// For a tangent kernel, whose own parameters have tangents as \p Varied
  /// says.
  void checkTangents(const Request &R, ArrayRef<bool> Varied,
                     const std::string &Where);
  Function &finish(const std::string &Kernel, const std::string &Where);

  /// For each scalar, its adjoint or null.
  SmallVector<Value *> Scalars, Adjoints;
  /// The adjoints of parameters that are passed by value, by position.
  SmallVector<std::pair<size_t, Value *>> OfValues;

private:
  void addObject(Value *Object, Value *Adjoint);

  Context &Ctx;
  Function &F;
  Builder B;
  Value *Configuration;
  /// Where each parameter starts among the scalars.
  SmallVector<size_t> Starts;
};

} // namespace cuclad

#endif
