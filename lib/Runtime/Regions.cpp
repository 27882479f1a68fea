#include "Regions.h"

namespace clad {

CLAD_INLINE Layout::Layout(size_t recordBytes,
                           std::initializer_list<Field> reals)
    : stride(recordBytes), fieldCount(reals.size()),
      fields(new Field[fieldCount]) {
  std::copy(reals.begin(), reals.end(), fields);
}

CLAD_INLINE Layout::Layout(const Layout &other)
    : stride(other.stride), fieldCount(other.fieldCount),
      fields(new Field[fieldCount]) {
  std::copy_n(other.fields, fieldCount, fields);
}

namespace detail {

CLAD_INLINE bool overlap(const View &a, const View &b, const Shape &shape) {
  const auto x = reinterpret_cast<size_t>(a.base);
  const auto y = reinterpret_cast<size_t>(b.base);
  return x < y + b.spanBytes(shape) && y < x + a.spanBytes(shape);
}

CLAD_INLINE void reverseOnHost(HostPass pass, const Shape &shape, View dst,
                               View src) {
  if (!src.base || !overlap(dst, src, shape))
    return pass(shape, src, dst);
  const HostStaging staging(shape.packedBytes());
  pass(shape, packedView(staging.base(), shape), dst);
  pass(shape, src, packedView(staging.base(), shape));
}

CLAD_INLINE Shape groupFields(const Region &region, const Layout &layout,
                              size_t &next) {
  const Layout::Field first = layout.fields[next];
  if (first.bytes != sizeof(float) && first.bytes != sizeof(double))
    fail(ErrorId::UntypedCopy, {},
         "%s of a struct with a floating-point field of %zu bytes is not "
         "supported",
         region.operation, first.bytes);
  Shape shape;
  shape.numberBytes = first.bytes;
  shape.stride = layout.stride;
  shape.mask = shape.numbers = 0;
  for (const size_t end = region.width % layout.stride;
       next < layout.fieldCount; ++next) {
    const Layout::Field field = layout.fields[next];
    const size_t distance = field.offset - first.offset;
    if (field.bytes != first.bytes || distance % first.bytes ||
        distance / first.bytes >= 64)
      break;
    if (field.offset < end && end < field.offset + field.bytes)
      failOnPartialNumber(region);
    shape.slots = std::max(shape.slots, unsigned(distance / first.bytes) + 1);
    shape.mask |= 1ULL << distance / first.bytes;
    ++shape.numbers;
  }
  if (shape.numbers * first.bytes == layout.stride)
    return {0, 1, 1, first.bytes, first.bytes};
  return shape;
}

CLAD_INLINE RegionPart partOf(const Region &region, const Passes &passes,
                              Shape shape, size_t offset) {
  const auto &[operation, width, height, depth, dst, src] = region;
  View to = dst, from = src;
  to.base += offset;
  from.base += from.base ? offset : 0;
  shape.rowBytes = width - offset;
  shape.rows = height;
  shape.slices = depth;
  bool hasGaps = shape.stride != passes.numberBytes;
  for (const View &view : {to, from})
    hasGaps |= view.base && ((height > 1 && view.pitch != width) ||
                             (depth > 1 && view.slicePitch != width * height));
  if (!hasGaps) {
    shape.rowBytes *= height * depth;
    shape.rows = shape.slices = 1;
  }
  return {passes, shape, to, from};
}

CLAD_INLINE std::vector<RegionPart>
split(const Region &region, const Layout &layout, ElementPasses passes) {
  std::vector<RegionPart> parts;
  if (!region.dst.base || !region.width || !region.height || !region.depth)
    return parts;
  const Passes *element = passes.begin();
  if (passes.size() > 1 && layout.stride) {
    for (size_t next = 0; next < layout.fieldCount;) {
      const size_t offset = layout.fields[next].offset;
      const Shape shape = groupFields(region, layout, next);
      if (offset < region.width)
        parts.push_back(
            partOf(region, element[shape.numberBytes == sizeof(float) ? 1 : 2],
                   shape, offset));
    }
    return parts;
  }
  Shape shape;
  shape.numberBytes = shape.stride = element->numberBytes;
  // A flag in a number's lowest byte only rounds it.
  if (region.width == 1 && element->numberBytes >= sizeof(float) &&
      reinterpret_cast<uintptr_t>(region.dst.base) % element->numberBytes ==
          0 &&
      region.height == 1 && region.depth == 1 && !region.src.base)
    return parts;
  if (region.width % element->numberBytes)
    failOnPartialNumber(region);
  return {partOf(region, *element, shape, 0)};
}

CLAD_INLINE HostPass hostPassFor(const char *) { return moveOnHost<char>; }
CLAD_INLINE HostPass hostPassFor(const float *) { return moveOnHost<float>; }
CLAD_INLINE HostPass hostPassFor(const double *) { return moveOnHost<double>; }

CLAD_INLINE void reverseHostCopy(const Region &region, const Layout &layout,
                                 ElementPasses passes) {
  for (const RegionPart &part : split(region, layout, passes))
    reverseOnHost(part.passes.host, part.shape, part.dst, part.src);
}

} // namespace detail

} // namespace clad
