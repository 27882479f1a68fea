// clad::array_ref, a view of numbers that knows how many there are.
#pragma once

#include "../Runtime/Config.h"

#include <type_traits>

namespace clad {

template <class T> class array;
template <class T> class array_ref;

namespace detail {

template <class T> inline constexpr bool HasElements = false;
template <class T> inline constexpr bool HasElements<array<T>> = true;
template <class T> inline constexpr bool HasElements<array_ref<T>> = true;

/// A number stands for an array that is full of it.
template <class T> CLAD_HOST_DEVICE auto elementOf(const T &operand, size_t i) {
  if constexpr (HasElements<T>)
    return operand.ptr()[i];
  else
    return operand;
}

/// What a view and an array have in common.
template <class Self, class T> class Elements {
public:
  CLAD_HOST_DEVICE constexpr size_t size() const { return count; }
  CLAD_HOST_DEVICE constexpr T *ptr() const { return first; }
  CLAD_HOST_DEVICE constexpr T *begin() const { return first; }
  CLAD_HOST_DEVICE constexpr T *end() const { return first + count; }
  CLAD_HOST_DEVICE constexpr T &operator*() const { return *first; }
  CLAD_HOST_DEVICE constexpr operator T *() const { return first; }

  CLAD_HOST_DEVICE constexpr array_ref<T> slice(size_t offset,
                                                size_t length) const {
    return {first + offset, length};
  }

#define CLAD_ELEMENTWISE(op)                                                   \
  template <class U> CLAD_HOST_DEVICE Self &operator op(const U &other) {      \
    for (size_t i = 0; i < count; ++i)                                         \
      first[i] op elementOf(other, i);                                         \
    return static_cast<Self &>(*this);                                         \
  }
  CLAD_ELEMENTWISE(+=)
  CLAD_ELEMENTWISE(-=)
  CLAD_ELEMENTWISE(*=)
  CLAD_ELEMENTWISE(/=)
#undef CLAD_ELEMENTWISE

private:
  friend Self;
  CLAD_HOST_DEVICE constexpr Elements(T *start, size_t length)
      : first(start), count(length) {}

  T *first;
  size_t count;
};

} // namespace detail

template <class T> class array_ref : public detail::Elements<array_ref<T>, T> {
  using Base = detail::Elements<array_ref, T>;

public:
  CLAD_HOST_DEVICE constexpr array_ref() : Base(nullptr, 0) {}
  CLAD_HOST_DEVICE constexpr array_ref(T *start, size_t length = 1)
      : Base(start, length) {}
  CLAD_HOST_DEVICE constexpr array_ref(array<T> &whole)
      : Base(whole.ptr(), whole.size()) {}
  array_ref(const array_ref &) = default;

  /// Copies the elements. Only a view of nothing starts to view another's.
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): that is harmless.
  CLAD_HOST_DEVICE array_ref &operator=(const array_ref &other) {
    if (this->first)
      return assign(other);
    Base::operator=(other);
    return *this;
  }
  template <class U>
  CLAD_HOST_DEVICE array_ref &operator=(const array<U> &other) {
    return assign(other);
  }

private:
  template <class Other>
  CLAD_HOST_DEVICE array_ref &assign(const Other &other) {
    for (size_t i = 0; i < detail::lesser(this->count, other.size()); ++i)
      this->first[i] = other.ptr()[i];
    return *this;
  }
};

} // namespace clad
