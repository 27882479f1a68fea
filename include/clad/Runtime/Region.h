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

  /// For no struct: every element is a number.
  Layout() = default;
  Layout(size_t recordBytes, std::initializer_list<Field> reals);
  Layout(const Layout &other);
  Layout &operator=(const Layout &) = delete;
  ~Layout() { delete[] fields; }

  size_t stride = 0, fieldCount = 0;
  Field *fields = nullptr;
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

template <class T> HostPass hostPassFor(const T *) { return moveOnHost<T>; }
// The run time has the usual ones compiled.
HostPass hostPassFor(const char *);
HostPass hostPassFor(const float *);
HostPass hostPassFor(const double *);

/// The bytes that a copy touched, and the two adjoints.
struct Region {
  const char *operation;
  size_t width, height, depth;
  View dst, src;
};

/// The code for one type of number, so that the run time is not a template.
struct Passes {
  size_t numberBytes;
  HostPass host;
  const void *kernel = nullptr;
  /// For 16-bit reals, whose sums are kept in float.
  const void *converter = nullptr;
  bool isBfloat = false;
};

/// The passes for the elements of a copy. If those are bytes, a Layout may find
/// floats and doubles among them, whose passes follow.
using ElementPasses = std::initializer_list<Passes>;

template <class T> Passes hostPasses() {
  return {sizeof(T), hostPassFor(static_cast<const T *>(nullptr))};
}

template <class T>
using NumberIn = std::remove_cv_t<std::remove_all_extents_t<T>>;

/// The adjoint of a copy or memset on the host. It is right for overlapping
/// regions too.
void reverseHostCopy(const Region &region, const Layout &layout,
                     ElementPasses passes);

} // namespace detail
} // namespace clad
