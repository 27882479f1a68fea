// clad::array, numbers on the heap with elementwise arithmetic.
#pragma once

#include "ArrayRef.h"

#include <initializer_list>

namespace clad {

template <class T> class array : public detail::Elements<array<T>, T> {
  using Base = detail::Elements<array, T>;

public:
  CLAD_HOST_DEVICE array() : Base(nullptr, 0) {}
  CLAD_HOST_DEVICE array(size_t length) : Base(new T[length](), length) {}
  CLAD_HOST_DEVICE array(size_t length, const T &value) : array(length) {
    for (T &element : *this)
      element = value;
  }
  template <class U>
  CLAD_HOST_DEVICE array(const U *start, size_t length) : array(length) {
    for (size_t i = 0; i < length; ++i)
      this->first[i] = start[i];
  }
  CLAD_HOST_DEVICE array(std::initializer_list<T> list)
      : array(list.begin(), list.size()) {}
  template <class Other, std::enable_if_t<detail::HasElements<Other>, int> = 0>
  CLAD_HOST_DEVICE array(const Other &other)
      : array(other.ptr(), other.size()) {}
  CLAD_HOST_DEVICE array(const array &other)
      : array(other.first, other.count) {}
  CLAD_HOST_DEVICE array(array &&other) noexcept : array() { swap(other); }
  CLAD_HOST_DEVICE ~array() { delete[] this->first; }

  CLAD_HOST_DEVICE array &operator=(array other) {
    swap(other);
    return *this;
  }

private:
  CLAD_HOST_DEVICE void swap(array &other) noexcept {
    const Base mine = *this;
    Base::operator=(other);
    other.Base::operator=(mine);
  }
};

namespace detail {

template <class T> inline constexpr bool IsView = false;
template <class T> inline constexpr bool IsView<array_ref<T>> = true;

/// A view plus a number is left to mean a pointer.
template <class L, class R>
inline constexpr bool Combines =
    (HasElements<L> && HasElements<R>) ||
    (HasElements<L> && !IsView<L> && std::is_arithmetic_v<R>) ||
    (HasElements<R> && !IsView<R> && std::is_arithmetic_v<L>);

template <class L, class R>
CLAD_HOST_DEVICE size_t lengthOf(const L &left, const R &right) {
  if constexpr (HasElements<L>)
    return left.size();
  else
    return right.size();
}

} // namespace detail

#define CLAD_ELEMENTWISE(op)                                                   \
  template <class L, class R,                                                  \
            std::enable_if_t<detail::Combines<L, R>, int> = 0>                 \
  CLAD_HOST_DEVICE auto operator op(const L &left, const R &right) {           \
    using detail::elementOf;                                                   \
    array<decltype(elementOf(left, 0) op elementOf(right, 0))> result(         \
        detail::lengthOf(left, right));                                        \
    for (size_t i = 0; i < result.size(); ++i)                                 \
      result.ptr()[i] = elementOf(left, i) op elementOf(right, i);             \
    return result;                                                             \
  }
CLAD_ELEMENTWISE(+)
CLAD_ELEMENTWISE(-)
CLAD_ELEMENTWISE(*)
CLAD_ELEMENTWISE(/)
#undef CLAD_ELEMENTWISE

template <class T> CLAD_HOST_DEVICE array<T> operator-(array<T> operand) {
  operand *= -1;
  return operand;
}

} // namespace clad
