//===- Adaptors.h - The signatures that composed requests have --*- C++ -*-===//

#ifndef CUCLAD_LOWER_ADAPTORS_H
#define CUCLAD_LOWER_ADAPTORS_H

#include "IR/Request.h"

namespace cuclad {

/// The gradient request that another request comes down to.
struct Composition {
  Request Inner;
  /// For a Jacobian, the parameters whose memory is both read and written.
  SmallVector<bool> Updated = {};
  /// For a kernel, see Forwarded::ExtraSharedBytes.
  uint64_t ExtraSharedBytes = 0;
};

/// Defines `_call`, which has the signature that the user is promised, and
/// `_enter`, which takes all but the function's own arguments in an array.
std::string defineAdaptors(Context &Ctx, const Request &R,
                           const Composition &Made, Side Where);

/// Defines what the user has declared, as a call of `_call` in \p Space.
std::string defineDeclaredAdaptor(Context &Ctx, const Request &R,
                                  const std::string &Space);

} // namespace cuclad

#endif
