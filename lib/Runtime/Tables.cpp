#include "Tables.h"

#include "Session.h"

namespace clad {
namespace detail {

CLAD_INLINE char *pointerAt(const void *place) {
  char *p = nullptr;
  std::memcpy(static_cast<void *>(&p), place, sizeof(p));
  return p;
}

/// Visits the offset of each pointer in \p bytes that start \p start from a
/// record, and whether it leads to reals.
template <class Visit>
void forEachSlot(const PointerLayout &layout, ptrdiff_t start, size_t bytes,
                 Visit visit) {
  const auto stride = ptrdiff_t(layout.stride);
  const ptrdiff_t first = -((start % stride + stride) % stride);
  for (ptrdiff_t record = first; record < ptrdiff_t(bytes); record += stride)
    for (const bool hasReals : {true, false})
      for (const size_t offset : hasReals ? layout.toReals : layout.toOthers)
        if (const ptrdiff_t at = record + ptrdiff_t(offset);
            at >= 0 && at + sizeof(void *) <= bytes)
          visit(size_t(at), hasReals);
}

/// What \p range holds when work that is issued on \p streamId now starts.
CLAD_INLINE std::vector<char> download(Session &session, Extent range,
                                       StreamId streamId) {
  const char *purpose = "reading a table of pointers";
  std::vector<char> contents(range.bytes);
  check(cudaMemcpyAsync(contents.data(), range.base, range.bytes,
                        cudaMemcpyDefault,
                        session.timeline.stream(streamId).handle),
        purpose);
  session.timeline.waitOnHost(session.timeline.stamp(streamId), purpose);
  return contents;
}

CLAD_INLINE void followTable(Session &session, Launched &launch, size_t i,
                             const PointerLayout &layout,
                             const KernelNeeds &needs,
                             const LaunchRanges &ranges, Accesses &accesses) {
  const Launched::Argument whole = launch.arguments[i];
  const Extent used = whole.primalIn
                          ? ranges.touched(i, whole.primal, *whole.primalIn)
                          : Extent();
  if (!used.bytes)
    return;
  Table &table = launch.tables.emplace_back(Table{
      i, used.base - whole.primal, download(session, used, launch.streamId)});

  // The caller has filled the adjoint of a requested table, and host code the
  // shadow of one that it has built.
  table.isRequested =
      whole.adjointIn && whole.adjointIn->origin != Allocation::Origin::Shadow;
  std::vector<char> given(used.bytes);
  if (table.isRequested || (whole.adjointIn && whole.adjointIn->hostCanSee())) {
    const Extent wanted = {whole.adjoint + table.start, used.bytes};
    const Extent there = intersectionOf(wanted, *whole.adjointIn);
    const std::vector<char> part = download(session, there, launch.streamId);
    std::copy(part.begin(), part.end(),
              given.begin() + (there.base - wanted.base));
  }

  forEachSlot(layout, table.start, used.bytes, [&](size_t at, bool hasReals) {
    // Where the table's length is not known, other data may follow it.
    constexpr int addressBits = 57;
    char *primal = pointerAt(&table.contents[at]);
    if (reinterpret_cast<size_t>(primal) >> addressBits ||
        !session.allocations.findArgument(primal))
      return;
    const bool hasAdjoint = hasReals && whole.adjoint;
    char *adjoint = hasAdjoint ? pointerAt(&given[at]) : nullptr;
    if (hasAdjoint && !adjoint) {
      if (table.isRequested)
        failAtSite(ErrorId::AdjointArguments, {},
                   "launching the gradient of kernel", launch.plan->name(),
                   "the adjoint of a table of pointers must hold the adjoint "
                   "of each, and one is null");
      adjoint = bytesOf(session.heap->partnerOf(primal));
    }
    table.slots.push_back({at, launch.arguments.size()});
    Launched::Argument &hidden =
        launch.arguments.emplace_back(session.resolve({primal, adjoint}));
    if (hidden.adjoint && !hidden.adjointIn)
      failOnHostPointer(*launch.plan, i, true);
    hidden.pulled = *hidden.primalIn;
    accesses.add(hidden.primalIn, hidden.pulled,
                 needs.writesElsewhere ? Accesses::Use::Write
                                       : Accesses::Use::Read);
    accesses.pulls.add(hidden.primalIn, hidden.pulled, needs.writesElsewhere);
  });
}

CLAD_INLINE void redirectTables(Launched &launch, Stream stream,
                                std::deque<Scratch> &copies) {
  const char *purpose = "a pullback's table of pointers";
  // From ordinary memory, the call returns once it has taken the bytes.
  auto upload = [&](char *to, const void *from, size_t bytes) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream.handle),
          purpose);
  };
  for (Table &table : launch.tables) {
    Launched::Argument &whole = launch.arguments[table.argument];
    // The reals between the pointers have adjoints, which must stay.
    std::vector<char *> run;
    for (size_t s = 0; s < table.slots.size(); ++s) {
      const auto [at, argument] = table.slots[s];
      const Launched::Argument &hidden = launch.arguments[argument];
      std::memcpy(&table.contents[at],
                  static_cast<const void *>(&hidden.primal), sizeof(char *));
      run.push_back(hidden.adjoint);
      const size_t end = at + sizeof(char *),
                   bytes = run.size() * sizeof(char *);
      if (s + 1 < table.slots.size() && table.slots[s + 1].offset == end)
        continue;
      if (whole.adjoint && !table.isRequested)
        upload(whole.adjoint + table.start + end - bytes, run.data(), bytes);
      run.clear();
    }
    // The copy is aligned as the table is.
    const size_t skew =
        reinterpret_cast<size_t>(whole.primal + table.start) % 256;
    char *copy = bytesOf(copies.emplace_back().take(
                     stream, skew + table.contents.size(), purpose)) +
                 skew;
    upload(copy, table.contents.data(), table.contents.size());
    whole.primal = copy - table.start;
  }
}

} // namespace detail

CLAD_INLINE void Run::pairPointers(const void *source, const void *shadow,
                                   size_t bytes, const PointerLayout &layout) {
  using namespace detail;
  if (!source || !shadow)
    return;
  forEachSlot(layout, 0, bytes, [&](size_t at, bool hasReals) {
    if (hasReals)
      pair(pointerAt(bytesOf(source) + at), pointerAt(bytesOf(shadow) + at));
  });
}

} // namespace clad
