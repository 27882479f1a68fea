// A kernel that reads, under a name without an adjoint, what it has written.

#include "Session.h"

namespace clad::detail {

/// Whether what is added to the adjoint of \p read would miss that of \p
/// written, should the two overlap.
CLAD_INLINE bool missesAdjoint(const Buffer &read, const Buffer &written) {
  if (!read.adjoint || read.adjoint != read.primal ||
      written.adjoint == written.primal)
    return !read.adjoint;
  Session *session = Session::current();
  const Allocation *in =
      session ? session->allocations.known(written.adjoint) : nullptr;
  return !in || in->origin != Allocation::Origin::Shadow;
}

CLAD_INLINE void checkLateReads(const char *operation, const char *kernel,
                                const KernelNeeds &needs,
                                const LaunchRanges &ranges,
                                std::initializer_list<Buffer> buffers) {
  for (size_t i = 0; i < buffers.size(); ++i)
    for (size_t j = 0; j < buffers.size(); ++j) {
      const Buffer &read = buffers.begin()[i], &written = buffers.begin()[j];
      const auto late =
          needs.readsLate |
          (read.primal == written.primal ? 0 : needs.readsLateIfShifted);
      if (!(late >> i & 1) || !(needs.writes >> j & 1) || !read.primal ||
          !written.primal || !written.adjoint || !missesAdjoint(read, written))
        continue;
      const Extent whole = anyExtentOf(written.primal);
      if (!whole.contains(read.primal) ||
          !ranges.read(i, read.primal, whole)
               .overlaps(ranges.written(j, written.primal, whole)))
        continue;
      char reason[192];
      std::snprintf(
          reason, sizeof(reason),
          "it may read through pointer %zu what it has written through pointer "
          "%zu: request both, or allocate them separately",
          i + 1, j + 1);
      failAtSite(ErrorId::HiddenAlias, {}, operation, kernel, reason);
    }
}

} // namespace clad::detail
