//===- Reverse.h - The gradient of a function -------------------*- C++ -*-===//

#ifndef CUCLAD_AD_REVERSE_REVERSE_H
#define CUCLAD_AD_REVERSE_REVERSE_H

#include "Analysis/Activity.h"
#include "Analysis/Caches.h"
#include "Analysis/Ownership.h"
#include "IR/IR.h"
#include "IR/Optimizations.h"
#include "IR/Request.h"

namespace cuclad {

struct ReverseRequest {
  enum Kind {
    HostFunction,
    /// Called by a thread, with no launcher to help it.
    DeviceFunction,
    /// Gives value and gradient.
    Kernel,
    /// Runs after the original, and repeats only what it needs of it.
    KernelPullback
  };

  Kind TheKind;
  /// An entry for each parameter.
  SmallVector<bool> Requested;
  /// The launcher has checked that buffers are disjoint, and will check the
  /// launch's shape against KernelNeeds::Assumed.
  bool IsFast = false;
  Optimizations Allowed = {};
  /// It takes the result's adjoint and returns nothing, objects are passed by
  /// address, and any buffer may stand for its own adjoint.
  bool IsExport = false;
  /// By position, the untyped parameters that the launch gives reals alone.
  SmallVector<unsigned> GivenReals = {};
  /// By position, the requested parameters that the user knows by their names.
  SmallVector<unsigned> Named = {};
  /// It takes the caller's unrequested device buffers for one another, or what
  /// the host reads and writes of the caller's memory. See Merging.
  bool Merges = false, MergesHost = false;
  /// Kernels may find pointers in device memory. See Tables.cpp.
  bool FollowsTables = false;
  /// The name of a variant that Merges, to hand over to if two buffers share an
  /// allocation.
  std::string Merged = {};
  /// The function works on copies of the containers that it takes by value.
  bool CopiesContainers = false;
  /// It is for forward mode, which has the same checks.
  bool IsForward = false;
  /// A function that has no result is refused.
  bool WantsOutput = true;

  bool isKernel() const { return TheKind >= Kernel; }
  Side side() const {
    return TheKind == HostFunction ? Side::Host : Side::Device;
  }
};

/// What a launcher must provide.
struct KernelNeeds {
  LaunchAssumptions Assumed;
  uint64_t ExtraSharedBytes = 0;
  /// The size of the shadow of dynamic shared memory, as a multiple of that.
  unsigned DynamicShadows = 0;
  /// Adjoint parameters that must point to floats, in place of 16-bit reals,
  /// or to a double in place of an integer.
  struct WideAdjoint {
    unsigned Position;
    const Type *Format;
    bool IsValue;
    /// The kernel also wants the buffer itself, for its wider reals.
    bool IsMixed;
  };
  SmallVector<WideAdjoint> Widened;
  /// Even the general variant takes its buffers not to overlap.
  bool NeedsDisjoint = false;
};

struct Reversed {
  /// The primal's parameters, an adjoint for each requested one, and for a
  /// kernel a clad::KernelContext. Null if there were problems.
  Function *Gradient = nullptr;
  KernelNeeds Needs;
  std::vector<Problem> Problems, Warnings;
  /// The problems may be those of MergesHost.
  bool MayRestOnMerging = true;
};

Activity activityFor(Function &F, const PointsTo &Pointers,
                     const ReverseRequest &Request);

/// \p Primal must be inlined and normalised, and is used up. The gradient is in
/// plain form: it still has Accumulate and Take operations, and many variables.
Reversed reverse(Function &Primal, const ReverseRequest &Request,
                 Reporter &Reports);

/// Refuses a launched kernel that does more than its signature admits, as that
/// is all that the host judges it by.
void checkSignature(Function &Kernel, std::vector<Problem> &Problems);

/// Refuses a cache of results that kernels test or fill. The reverse pass sees
/// one function, and finds only those that lie in it.
void checkCachesInKernels(Function &Primal, const ReverseRequest &Request,
                          KernelViewer View, std::vector<Problem> &Problems);

/// Refuses what the gradient turns out to need, now that it is normalised, and
/// cannot have.
void checkGradient(const ReverseRequest &Request, Reversed &Result);

/// What each scalar of \p Kernel's arguments stands for.
SmallVector<Resource> resourcesOf(const Callee &Kernel);

/// Whether a kernel may want floats for its adjoint of type \p Adjoint. If so,
/// its launcher passes that through `widened`.
bool mayBeWidened(const Type *Adjoint);

} // namespace cuclad

#endif
