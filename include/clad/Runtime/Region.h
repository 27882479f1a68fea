// Where the numbers are in the memory that a copy or memset touched.
#pragma once

#include "HostSums.h"

#include <initializer_list>

namespace clad {

/// The real fields of a struct that is copied as bytes, in the order of their
/// offsets: `Layout{sizeof(Particle), {{8, sizeof(double)}, {16, 4}}}`.
class Layout {
public:
  struct Field {
    size_t offset, bytes;
  };

  Layout() = default;
  Layout(size_t recordBytes, std::initializer_list<Field> reals)
      : stride(recordBytes) {
    for (const Field &real : reals)
      fields.push(real);
  }
  Layout(const Layout &other) : stride(other.stride) {
    for (const Field &real : other.fields)
      fields.push(real);
  }

  size_t stride = 0; ///< Zero for no struct: every element is a number.
  detail::List<Field> fields;
};

namespace detail {

/// Slices of rows of records. A record has up to 64 adjacent slots, each the
/// size of one number, and a mask says which of them hold one.
struct Shape {
  size_t rowBytes = 0, rows = 1, slices = 1;
  size_t numberBytes = 1, stride = 1;
  unsigned long long mask = 1;
  unsigned slots = 1, numbers = 1;

  CLAD_HOST_DEVICE size_t records() const {
    return (rowBytes + stride - 1) / stride;
  }
  CLAD_HOST_DEVICE bool isOneRun() const {
    return stride == numberBytes && rows == 1 && slices == 1;
  }
  /// Whether the slot holds a number. A row may end within a record.
  CLAD_HOST_DEVICE bool holds(size_t record, unsigned slot) const {
    return (mask >> slot & 1) &&
           record * stride + slot * numberBytes < rowBytes;
  }
  size_t packedBytes() const {
    return slices * rows * records() * numbers * numberBytes;
  }
};

/// Memory with a Shape. A packed view has the numbers only, end to end.
struct View {
  char *base = nullptr;
  size_t pitch = 0, slicePitch = 0;
  bool packed = false;
  /// For 16-bit adjoints on a device, their sums in float from `base` on.
  float *sums = nullptr;

  /// \p rank counts the numbers in the record before \p slot.
  CLAD_HOST_DEVICE char *at(const Shape &shape, size_t slice, size_t row,
                            size_t record, unsigned slot, unsigned rank) const {
    const size_t place = packed ? record * shape.numbers + rank : slot;
    return base + slice * slicePitch + row * pitch + place * shape.numberBytes +
           (packed ? 0 : record * shape.stride);
  }

  size_t spanBytes(const Shape &shape) const {
    return (shape.slices - 1) * slicePitch + (shape.rows - 1) * pitch +
           shape.rowBytes;
  }
};

inline View packedView(void *base, const Shape &shape) {
  const size_t pitch = shape.records() * shape.numbers * shape.numberBytes;
  return {static_cast<char *>(base), pitch, pitch * shape.rows, true};
}

inline bool overlap(const View &a, const View &b, const Shape &shape) {
  const auto x = reinterpret_cast<size_t>(a.base);
  const auto y = reinterpret_cast<size_t>(b.base);
  return x < y + b.spanBytes(shape) && y < x + a.spanBytes(shape);
}

template <class T>
CLAD_HOST_DEVICE void addNumber(T &adjoint, T term,
                                [[maybe_unused]] const View &in) {
  if constexpr (!std::is_class_v<T>) {
    adjoint = T(adjoint + term);
  } else {
#ifdef __CUDA_ARCH__
    addThrough(in.sums[&adjoint - reinterpret_cast<T *>(in.base)], adjoint,
               float(term));
#else
    if (HostSums *sums = HostSums::ofCopies())
      sums->add(&adjoint, float(term));
    else
      adjoint = T(float(adjoint) + float(term));
#endif
  }
}

/// One pass over a shape: reads `from`, zeroes it, and adds to `to`, if there
/// is one. Packed views are staging: they are assigned to, and not zeroed.
template <class T>
CLAD_HOST_DEVICE void moveNumber(char *to, const View &into, char *from,
                                 bool fromPacked) {
  T *source = reinterpret_cast<T *>(from), *target = reinterpret_cast<T *>(to);
  if (target && into.packed)
    *target = *source;
  else if (target)
    addNumber(*target, *source, into);
  if (!fromPacked)
    *source = T();
}

template <class T> void moveOnHost(const Shape &shape, View to, View from) {
  const size_t records = shape.records();
  for (size_t slice = 0; slice < shape.slices; ++slice)
    for (size_t row = 0; row < shape.rows; ++row) {
      auto place = [&](const View &view, size_t record, unsigned slot,
                       unsigned rank) {
        return view.base ? view.at(shape, slice, row, record, slot, rank)
                         : nullptr;
      };
      if (shape.stride == sizeof(T)) {
        // Apart, so that it is vectorised.
        char *target = place(to, 0, 0, 0), *source = place(from, 0, 0, 0);
        for (size_t i = 0; target && i < shape.rowBytes; i += sizeof(T))
          moveNumber<T>(target + i, to, source + i, true);
        if (!from.packed)
          std::memset(source, 0, shape.rowBytes);
        continue;
      }
      for (size_t record = 0; record < records; ++record)
        for (unsigned slot = 0, rank = 0; slot < shape.slots; ++slot)
          if (shape.holds(record, slot)) {
            moveNumber<T>(place(to, record, slot, rank), to,
                          place(from, record, slot, rank), from.packed);
            ++rank;
          }
    }
}

using HostPass = void (*)(const Shape &, View, View);

class HostStaging : Immovable {
public:
  explicit HostStaging(size_t bytes)
      : base(static_cast<char *>(allocated(std::malloc(bytes), bytes))) {}
  ~HostStaging() { std::free(base); }

  char *const base;
};

/// The adjoint of a copy from \p src to \p dst, with both on the host.
inline void reverseOnHost(HostPass pass, const Shape &shape, View dst,
                          View src) {
  if (!src.base || !overlap(dst, src, shape))
    return pass(shape, src, dst);
  const HostStaging staging(shape.packedBytes());
  pass(shape, packedView(staging.base, shape), dst);
  pass(shape, src, packedView(staging.base, shape));
}

/// The bytes that a copy touched, and the two adjoints.
struct Region {
  const char *operation;
  size_t width, height, depth;
  View dst, src;

  /// Calls `reverse(T(), shape, dst, src)` for each group of numbers of one
  /// type.
  template <class T, class Reverse>
  void split(const Layout &layout, Reverse reverse) const {
    using Number = std::remove_cv_t<std::remove_all_extents_t<T>>;
    if (!dst.base || !width || !height || !depth)
      return;
    if constexpr (std::is_same_v<Number, char>) {
      for (size_t next = 0; next < layout.fields.size();) {
        const size_t offset = layout.fields[next].offset;
        const Shape shape = group(layout, next);
        if (offset >= width)
          continue;
        if (shape.numberBytes == sizeof(float))
          visit(float(), shape, offset, reverse);
        else
          visit(double(), shape, offset, reverse);
      }
      if (layout.stride)
        return;
    }
    Shape shape;
    shape.numberBytes = shape.stride = sizeof(Number);
    if (width % sizeof(Number))
      failOnPartialNumber();
    visit(Number(), shape, 0, reverse);
  }

private:
  [[noreturn]] void failOnPartialNumber() const {
    fail({}, "%s covers only a part of a number, which has no derivative",
         operation);
  }

  /// Takes the fields from \p next on that one Shape can describe.
  Shape group(const Layout &layout, size_t &next) const {
    const Layout::Field first = layout.fields[next];
    if (first.bytes != sizeof(float) && first.bytes != sizeof(double))
      fail({}, "%s of a struct with a real field of %zu bytes is not supported",
           operation, first.bytes);
    Shape shape;
    shape.numberBytes = first.bytes;
    shape.stride = layout.stride;
    shape.mask = shape.numbers = 0;
    for (const size_t end = width % layout.stride; next < layout.fields.size();
         ++next) {
      const Layout::Field field = layout.fields[next];
      const size_t distance = field.offset - first.offset;
      if (field.bytes != first.bytes || distance % first.bytes ||
          distance / first.bytes >= 64)
        break;
      if (field.offset < end && end < field.offset + field.bytes)
        failOnPartialNumber();
      shape.slots = greater(shape.slots, unsigned(distance / first.bytes) + 1);
      shape.mask |= 1ULL << distance / first.bytes;
      ++shape.numbers;
    }
    if (shape.numbers * first.bytes == layout.stride)
      return {0, 1, 1, first.bytes, first.bytes};
    return shape;
  }

  template <class T, class Reverse>
  void visit(T number, Shape shape, size_t offset, Reverse &reverse) const {
    View to = dst, from = src;
    to.base += offset;
    from.base += from.base ? offset : 0;
    shape.rowBytes = width - offset;
    shape.rows = height;
    shape.slices = depth;
    auto hasNoGaps = [&](const View &view) {
      return !view.base || ((height == 1 || view.pitch == width) &&
                            (depth == 1 || view.slicePitch == width * height));
    };
    if (shape.stride == sizeof(T) && hasNoGaps(to) && hasNoGaps(from)) {
      shape.rowBytes *= height * depth;
      shape.rows = shape.slices = 1;
    }
    reverse(number, shape, to, from);
  }
};

} // namespace detail
} // namespace clad
