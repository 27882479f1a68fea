//===- Forward.h - The tangent of a function --------------------*- C++ -*-===//
//
// The result is a primal like any other: it has numbers, buffers and launches,
// and nothing that only derivatives have. So either mode may follow this one.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_AD_FORWARD_FORWARD_H
#define CUCLAD_AD_FORWARD_FORWARD_H

#include "AD/Reverse/Reverse.h"
#include "IR/Builder.h"
#include "IR/Request.h"

namespace cuclad {

struct Forwarded {
  /// A launch that waits for the tangent of its kernel.
  struct Launch {
    explicit Launch(Op *Site) : Site(Site) {}
    Op *Site;
    /// One for each argument that Op::Active marks.
    SmallVector<Value *> Tangents;
    /// The integer arguments, and the pointers with the tangent of each: null
    /// if it has none, and the pointer itself if its address is to find one.
    SmallVector<Value *> Checked;
  };
  std::vector<Launch> Launches;
  /// What a kernel needs after its dynamic shared memory and that one's
  /// tangent.
  uint64_t ExtraSharedBytes = 0;
  std::vector<Problem> Problems;
};

/// Makes \p F, which must be inlined and normalised, compute tangents too. It
/// gets a parameter for each requested one, and a kernel one more: where the
/// tangent of its dynamic shared memory starts. After its result it yields that
/// result's tangent, in a widened type.
Forwarded addTangents(Function &F, const ReverseRequest &Request,
                      Reporter &Source);

/// Has \p Waiting start \p Tangent in place of its kernel.
void redirectLaunch(Context &Ctx, const Forwarded::Launch &Waiting,
                    Callee &Tangent);

/// \p Tangent in the type \p Ty of the number that it belongs to.
Value *narrowTangent(Builder &B, Value *Tangent, const Type *Ty);

/// Gives \p F a parameter for each of \p Parts, and adds that to the part. At
/// zero, the derivative by the one is that by the other. The parameter is a
/// number if \p AsNumbers, and otherwise points to as many as the part has.
/// \p Request marks the parameters that the parts lie in.
void perturbParts(Function &F, ArrayRef<Request::Part> Parts, bool AsNumbers,
                  const ReverseRequest &Request,
                  std::vector<Problem> &Problems);

} // namespace cuclad

#endif
