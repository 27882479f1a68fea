#include "Ranges.h"

#include <algorithm>

namespace clad::detail {
namespace intervals {

inline constexpr long Infinite = Interval::Infinite;
inline constexpr Interval All = {-Infinite, Infinite}, None = {1, 0};

CLAD_INLINE bool isInfinite(long bound) {
  return bound <= -Infinite || bound >= Infinite;
}

CLAD_INLINE long product(long a, long b) {
  const long size = a && std::abs(b) > Infinite / std::abs(a)
                        ? Infinite
                        : std::abs(a) * std::abs(b);
  return (a < 0) == (b < 0) ? size : -size;
}

/// For an operation that is monotonic in each operand.
template <class Operation>
Interval atCorners(Interval a, Interval b, Operation operation) {
  const auto [low, high] =
      std::minmax({operation(a.low, b.low), operation(a.low, b.high),
                   operation(a.high, b.low), operation(a.high, b.high)});
  return {low, high};
}

CLAD_INLINE Interval sum(Interval a, Interval b) {
  return {std::min(a.low, b.low) == -Infinite ? -Infinite : a.low + b.low,
          std::max(a.high, b.high) == Infinite ? Infinite : a.high + b.high};
}

CLAD_INLINE Interval combine(unsigned char operation, Interval a, Interval b) {
  using P = RangeProgram;
  if (operation == P::Either && (a.isEmpty() || b.isEmpty()))
    return a.isEmpty() ? b : a;
  if (a.isEmpty() || b.isEmpty())
    return None;
  const bool isShift = b.low >= 0 && b.high < 61;
  switch (operation) {
  case P::Add:
    return sum(a, b);
  case P::Subtract:
    return sum(a, {-b.high, -b.low});
  case P::Multiply:
    return atCorners(a, b, product);
  case P::Divide:
    return b.low < 1
               ? All
               : atCorners(
                     a, b,
                     [](long x, long y) { return isInfinite(x) ? x : x / y; });
  case P::Remainder: {
    const long most = b.high == Infinite ? Infinite : b.high - 1;
    return b.low < 0 ? All
                     : Interval{std::max(std::min(a.low, 0L), -most),
                                std::min(std::max(a.high, 0L), most)};
  }
  case P::BitAnd:
    return a.low < 0 && b.low < 0
               ? All
               : Interval{0, std::min(a.low < 0 ? Infinite : a.high,
                                      b.low < 0 ? Infinite : b.high)};
  case P::BitOr:
    return a.low < 0 || b.low < 0 ? All : Interval{0, sum(a, b).high};
  case P::ShiftLeft:
    return isShift ? atCorners(a, {1L << b.low, 1L << b.high}, product) : All;
  case P::ShiftRight:
    return !isShift ? All : atCorners(a, b, [](long x, long y) {
      return isInfinite(x) ? x : x >> y;
    });
  case P::Minimum:
    return {std::min(a.low, b.low), std::min(a.high, b.high)};
  case P::Maximum:
    return {std::max(a.low, b.low), std::max(a.high, b.high)};
  case P::Either:
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
  case P::AtMost:
    return {a.low, std::min(a.high, b.high)};
  case P::AtLeast:
    return {std::max(a.low, b.low), a.high};
  case P::Except:
    return b.low != b.high
               ? a
               : Interval{a.low + (a.low == b.low), a.high - (a.high == b.low)};
  default:
    return a.high == Infinite || b.low < 1 ? Interval{0, Infinite}
           : a.high < 0                    ? None
                                           : Interval{0, a.high / b.low};
  }
}

/// See RangeProgram::Step. A lower bound is never Infinite, nor an upper one
/// its negative, so that only a missing bound looks like one.
CLAD_INLINE Interval fitted(Interval value, int typeBytes) {
  if (value.isEmpty())
    return None;
  value = {std::clamp(value.low, -Infinite, Infinite - 1),
           std::clamp(value.high, 1 - Infinite, Infinite)};
  const int bits = typeBytes < 0 ? -8 * typeBytes - 1 : 8 * typeBytes;
  const long most = bits < 61 ? (1L << bits) - 1 : Infinite - 1;
  const Interval type = {typeBytes < 0 ? -most : 0, most};
  if (!typeBytes || (value.low >= type.low && value.high <= type.high))
    return value;
  return {typeBytes < 0 ? -Infinite : 0, Infinite};
}

CLAD_INLINE Extent bytesAt(const volatile void *p, Interval offsets,
                           Extent whole) {
  const long start = bytesOf(p) - whole.base;
  const long from = std::max(start + offsets.low, 0L),
             to = std::min(start + offsets.high + 1, long(whole.bytes));
  return from < to ? Extent{whole.base + from, size_t(to - from)} : Extent();
}

} // namespace intervals

CLAD_INLINE Extent hullOf(Extent a, Extent b) {
  if (!a.bytes || !b.bytes)
    return a.bytes ? a : b;
  char *from = std::min(a.base, b.base);
  return {from, size_t(std::max(a.end(), b.end()) - from)};
}

CLAD_INLINE Extent intersectionOf(Extent a, Extent b) {
  char *from = std::max(a.base, b.base), *to = std::min(a.end(), b.end());
  return from < to ? Extent{from, size_t(to - from)} : Extent();
}

CLAD_INLINE LaunchRanges::LaunchRanges(const KernelNeeds &kernel,
                                       const LaunchConfig &config,
                                       Integers integers)
    : needs(kernel) {
  using namespace intervals;
  const long dimensions[] = {config.block.x, config.block.y, config.block.z,
                             config.grid.x,  config.grid.y,  config.grid.z};
  auto run = [&](RangeProgram::Step step) -> Interval {
    const auto [operation, typeBytes, left, right] = step;
    switch (operation) {
    case RangeProgram::Anything:
      return All;
    case RangeProgram::Nothing:
      return None;
    case RangeProgram::Constant:
      return {right, right};
    case RangeProgram::Dimension:
      return {dimensions[right], dimensions[right]};
    case RangeProgram::IntegerArgument:
      return size_t(right) < integers.size()
                 ? Interval{integers.begin()[right], integers.begin()[right]}
                 : All;
    default:
      return combine(operation, results[left], results[right]);
    }
  };
  results[0] = All;
  for (int i = 1; i < needs.ranges.stepCount; ++i)
    results[i] =
        fitted(run(needs.ranges.steps[i]), needs.ranges.steps[i].typeBytes);
}

CLAD_INLINE Extent LaunchRanges::read(size_t i, const volatile void *p,
                                      Extent whole) const {
  return i < RangeProgram::MaxBuffers
             ? intervals::bytesAt(p, results[needs.ranges.read[i]], whole)
             : whole;
}

CLAD_INLINE Extent LaunchRanges::written(size_t i, const volatile void *p,
                                         Extent whole) const {
  if (i >= RangeProgram::MaxBuffers)
    return whole;
  return needs.writes >> i & 1
             ? intervals::bytesAt(p, results[needs.ranges.written[i]], whole)
             : Extent();
}

} // namespace clad::detail
