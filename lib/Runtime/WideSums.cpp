#include "WideSums.h"

namespace clad::detail {

CLAD_INLINE void *WideSums::widen(const volatile void *adjoint, Extent whole,
                                  bool isBfloat, const void *converter,
                                  Stream user) {
  const size_t before = copies.size();
  const size_t i = find(whole, isBfloat, converter, user);
  if (std::find(open.begin(), open.end(), i) == open.end()) {
    open.push_back(i);
    if (i < before)
      convert(copies[i], WideCopy::Refresh);
  }
  return copies[i].at(adjoint);
}

CLAD_INLINE void WideSums::round(bool isAlone) {
  for (; !open.empty(); open.pop_back())
    convert(copies[open.back()],
            isAlone ? WideCopy::Round : WideCopy::RoundAtomically);
}

CLAD_INLINE size_t WideSums::find(Extent whole, bool isBfloat,
                                  const void *converter, Stream user) {
  kernel = converter;
  stream = user;
  auto *narrow = reinterpret_cast<unsigned short *>(whole.base);
  const size_t count = whole.bytes / 2;
  for (size_t i = 0; i < copies.size(); ++i)
    if (copies[i].narrow == narrow && copies[i].count == count &&
        copies[i].isBfloat == isBfloat &&
        copies[i].block.location.device == stream.device)
      return i;
  Copy &copy = copies.emplace_back();
  copy.block = Pool::instance().take(stream.device, 6 * count, stream,
                                     "the sums of 16-bit adjoints");
  static_cast<WideCopy &>(copy) = {
      narrow, reinterpret_cast<float *>(copy.block.base), count, isBfloat};
  convert(copy, WideCopy::Fill);
  return copies.size() - 1;
}

CLAD_INLINE void WideSums::convert(WideCopy copy, WideCopy::Step step) const {
  constexpr size_t threads = 256, maxBlocks = 1 << 14;
  const auto blocks =
      unsigned(std::min<size_t>(copy.count / threads + 1, maxBlocks));
  void *arguments[] = {&copy, &step};
  check(cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments, 0,
                         stream.handle),
        "converting 16-bit adjoints");
}

} // namespace clad::detail
