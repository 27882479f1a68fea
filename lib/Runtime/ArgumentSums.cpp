#include "ArgumentSums.h"

namespace clad::detail {

CLAD_INLINE ArgumentSums::Cell *ArgumentSums::open(StreamId user) {
  if (block.base && (user != streamId || end + MaxOfALaunch > Capacity)) {
    fetch();
    check(giveBack(), "cudaFreeAsync");
  }
  if (!block.base) {
    streamId = user;
    const Stream stream = timeline.stream(user);
    block = Pool::instance().take(stream.device, Capacity * sizeof(Cell),
                                  stream, "a kernel's sums");
    check(cudaMemsetAsync(block.base, 0, block.bytes, stream.handle),
          "zeroing a kernel's sums");
    fetched.clear();
    end = 0;
  }
  start = end;
  return reinterpret_cast<Cell *>(block.base) + start;
}

CLAD_INLINE ArgumentSums::Cell ArgumentSums::read(size_t i) {
  fetch();
  return fetched[start + i];
}

CLAD_INLINE void ArgumentSums::fetch() {
  if (const size_t first = fetched.size(); first < end) {
    const Stream stream = timeline.stream(streamId);
    const OnDevice on(stream.device);
    fetched.resize(end);
    copyBytes(&fetched[first], {}, block.base + first * sizeof(Cell),
              {Space::Device, stream.device}, (end - first) * sizeof(Cell),
              stream, "reading a kernel's sums");
    timeline.waitOnHost(timeline.stamp(streamId),
                        "running a kernel's pullback");
  }
  for (const Term &term : terms) {
    float narrow = 0;
    double sum = 0;
    std::memcpy(&narrow, &fetched[term.cell], sizeof(narrow));
    std::memcpy(&sum, &fetched[term.cell], sizeof(sum));
    sum = term.isFloat ? narrow : sum;
    // Zero times anything is zero.
    if (sum != 0 && term.scale != 0)
      *term.total += sum * term.scale;
  }
  terms.clear();
}

CLAD_INLINE cudaError_t ArgumentSums::giveBack() noexcept {
  return block.base ? Pool::give(block, timeline.stream(streamId))
                    : cudaSuccess;
}

} // namespace clad::detail
