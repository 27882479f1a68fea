//===- Trackers.h - What a rule asks of its restore_tracker -----*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_TRACKERS_H
#define CUCLAD_FRONTEND_TRACKERS_H

namespace clang {
class FunctionDecl;
} // namespace clang

namespace cuclad {

/// Whether the `_reverse_forw` \p Rule may do more with its tracker than store
/// its arguments. That much needs no tracker, as a pullback sees them as they
/// were.
bool needsTracker(const clang::FunctionDecl *Rule);

} // namespace cuclad

#endif
