//===- Rule.h - A derivative that is given, not derived ---------*- C++ -*-===//

#ifndef CUCLAD_IR_RULE_H
#define CUCLAD_IR_RULE_H

#include "IR/IR.h"

namespace cuclad {

/// docs/rules.md describes the three functions.
struct Rule {
  /// As text calls them. Any may be missing.
  std::string Pullback, Effects, Forward;
  /// Why Pullback, or one of the other two, cannot be called.
  std::optional<Problem> PullbackFault, ForwardFault;

  /// Forward mode calls this in the function's place.
  Callee *Pushforward = nullptr;
  std::optional<Problem> PushforwardFault;
  bool PushesOnHost = true, PushesOnDevice = false;
  /// It takes null for the tangent of any constant buffer.
  bool SkipsConstants = false;

  /// The forward sweep calls this in the function's place. It says where the
  /// adjoint of a returned pointer is, which Pullback then is not given.
  Callee *ReverseForward = nullptr;
  /// Or the function itself says so, when it is called on the adjoints.
  bool FindsOwnAdjoint = false;
  /// What ReverseForward leaves for Pullback, as the last parameter of both.
  const Type *State = nullptr;

  /// Pullback itself, if it is a device function.
  Callee *Written = nullptr;

  /// Only parameters and results that hold reals have adjoints.
  bool IsBrief = false;
  bool TakesCall = false;
  bool IsThreadSafe = false;
  /// Where Pullback may be called.
  bool OnHost = true, OnDevice = false;
  /// The file is CUDA, so a host's pointer may lead to a device.
  bool MaySeeDevice = false;
  /// The callee is a kernel's launcher, and Pullback a kernel too.
  bool IsLaunched = false;
  /// Another file generates Pullback, as ReverseRequest::IsExport describes.
  bool IsImported = false;

  bool launchesPullback() const { return IsLaunched && !IsImported; }
  bool hasReverseForward() const { return ReverseForward || FindsOwnAdjoint; }

  bool hasAdjointFor(const Type *Ty) const {
    return !IsBrief || Ty->reachesReals() ||
           (Ty->isPointer() && Ty->Element->isVoid());
  }
};

/// The first operand of a call that the functions of its rule are given: not a
/// launch's configuration, nor the place for a result.
inline unsigned firstRuleArgument(const Callee &Target) {
  if (Target.Custom->IsLaunched)
    return LaunchArguments;
  return !Target.Parameters.empty() &&
         Target.Parameters[0].How == Passing::Result;
}

inline bool isSmall(const Type *Ty) {
  constexpr uint64_t MaxSavedScalars = 256;
  return Ty->Size && Ty->countScalars() <= MaxSavedScalars &&
         !Ty->contains([](const Type &Part) { return Part.IsUnion; });
}

/// Whether a rule gets a copy of the object that \p P stands for.
inline bool isReferent(const Parameter &P) {
  if (P.How == Passing::Reference && P.Ty->Element->HasRealHeirs &&
      (P.Strays || !P.Ty->Element->countScalars()))
    return false;
  return P.How != Passing::Scalar && isSmall(P.Ty->Element) &&
         !(P.How == Passing::Result && P.Ty->Element->holdsPointers());
}

/// Whether the pointers in operand \p I of \p Call are the same afterwards. The
/// gradient checks that they are.
inline bool keepsPointers(const Op &Call, unsigned I) {
  return Call.Target->Custom && I < Call.Target->Parameters.size() &&
         isReferent(Call.Target->Parameters[I]);
}

/// The linker's name for an exported pullback on one side.
inline std::string sidedName(const std::string &Pullback, Side Where) {
  return Pullback + (Where == Side::Host ? "_host" : "_device");
}

} // namespace cuclad

#endif
