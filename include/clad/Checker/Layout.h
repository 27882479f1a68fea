// Where the reals are in an object of some type.
#pragma once

#include <array>
#include <cstring>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

namespace clad::detail::checker {

/// A float, double or long double among bytes.
struct RealAt {
  size_t offset, size;
};

struct Layout {
  size_t size = 0;
  std::vector<RealAt> reals;
  /// There may be reals that are not listed, or pointers to some.
  bool isOpaque = false;
};

/// Initialises any scalar of an aggregate, and leaves a mark in each real.
struct Marker {
  static constexpr long double Mark = 0x1.a5c3e7f19b2d5p+17L;

  template <class T, std::enable_if_t<std::is_scalar_v<T>, int> = 0>
  operator T() const {
    layout->isOpaque |= std::is_pointer_v<T>;
    if constexpr (std::is_floating_point_v<T>) {
      ++*count;
      return T(Mark);
    } else {
      return T();
    }
  }

  Layout *layout;
  size_t *count;
};

struct Anything {
  template <class T> operator T() const;
};

// Without inner braces, one list reaches the scalars of nested aggregates too.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

template <size_t> Marker markerFor(Marker marker) { return marker; }

template <class T, class... Last, size_t... I>
constexpr auto takesMarkers(std::index_sequence<I...>, int)
    -> decltype(void(T{markerFor<I>(Marker())..., Last()...}), true) {
  return true;
}
template <class T, class... Last, class Indices>
constexpr bool takesMarkers(Indices, long) {
  return false;
}

template <class T, size_t... I>
void mark(void *memory, [[maybe_unused]] Marker marker,
          std::index_sequence<I...>) {
  ::new (memory) T{markerFor<I>(marker)...};
}

#pragma GCC diagnostic pop

/// How many scalars the aggregate T starts with, up to High.
template <class T, size_t Low = 0, size_t High = 255>
constexpr size_t countScalars() {
  constexpr size_t middle = (Low + High + 1) / 2;
  if constexpr (Low == High)
    return Low;
  else if constexpr (takesMarkers<T>(std::make_index_sequence<middle>(), 0))
    return countScalars<T, middle, High>();
  else
    return countScalars<T, Low, middle - 1>();
}

template <class Real>
void findMarks(const unsigned char *bytes, Layout &layout) {
  for (size_t at = 0; at + sizeof(Real) <= layout.size; at += alignof(Real)) {
    Real found;
    std::memcpy(&found, bytes + at, sizeof(Real));
    if (found == Real(Marker::Mark))
      layout.reals.push_back({at, sizeof(Real)});
  }
}

/// \p count objects in a row.
inline Layout repeated(const Layout &one, size_t count) {
  Layout all{one.size * count, {}, one.isOpaque};
  for (size_t i = 0; i < count; ++i)
    for (RealAt real : one.reals)
      all.reals.push_back({i * one.size + real.offset, real.size});
  return all;
}

template <class T> inline constexpr bool IsStdArray = false;
template <class T, size_t N>
inline constexpr bool IsStdArray<std::array<T, N>> = true;

template <class T> Layout layoutOf() {
  Layout layout{sizeof(T), {}, false};
  if constexpr (std::is_floating_point_v<T>) {
    layout.reals.push_back({0, sizeof(T)});
  } else if constexpr (std::is_array_v<T>) {
    return repeated(layoutOf<std::remove_extent_t<T>>(), std::extent_v<T>);
  } else if constexpr (IsStdArray<T>) {
    return repeated(layoutOf<typename T::value_type>(), std::tuple_size_v<T>);
  } else if constexpr (std::is_aggregate_v<T> &&
                       std::is_default_constructible_v<T>) {
    using Scalars = std::make_index_sequence<countScalars<T>()>;
    alignas(T) unsigned char bytes[sizeof(T)] = {};
    size_t count = 0;
    mark<T>(bytes, {&layout, &count}, Scalars());
    findMarks<float>(bytes, layout);
    findMarks<double>(bytes, layout);
    if constexpr (sizeof(long double) > sizeof(double))
      findMarks<long double>(bytes, layout);
    layout.isOpaque |=
        count != layout.reals.size() || takesMarkers<T, Anything>(Scalars(), 0);
  } else {
    layout.isOpaque =
        !std::is_integral_v<T> && !std::is_enum_v<T> && !std::is_empty_v<T>;
  }
  return layout;
}

} // namespace clad::detail::checker
