// How each argument of check_gradient reaches the function and its gradient.
#pragma once

#include "../Runtime/Adjoints.h"
#include "Copies.h"

#include <memory>
#include <string>

namespace clad {

/// What clad::buffer returns.
template <class T, class Real> struct CheckedBuffer {
  T *data;
  size_t count;
};

/// Tells check_gradient that \p data has \p count elements. If those are of a
/// class with constructors or private members, give the one type of real that
/// they consist of: `clad::buffer<float>(vectors, n)`.
template <class Real = void, class T>
CheckedBuffer<T, Real> buffer(T *data, size_t count) {
  static_assert(std::is_trivially_copyable_v<T>,
                "clad::buffer needs elements that can be copied as bytes "
                "[cuclad-check-arguments]");
  return {data, count};
}

namespace detail::checker {

template <class T, class Real> Layout elementOf(CheckedBuffer<T, Real>) {
  if constexpr (std::is_void_v<Real>) {
    return layoutOf<Unqualified<T>>();
  } else {
    static_assert(std::is_floating_point_v<Real> &&
                      sizeof(T) % sizeof(Real) == 0,
                  "in clad::buffer<Real>, each element must consist of Reals "
                  "[cuclad-check-arguments]");
    return repeated(layoutOf<Real>(), sizeof(T) / sizeof(Real));
  }
}

template <class T> inline constexpr bool IsBuffer = false;
template <class T, class Real>
inline constexpr bool IsBuffer<CheckedBuffer<T, Real>> = true;

template <class T> inline constexpr bool IsPlainVector = false;
template <class T>
inline constexpr bool IsPlainVector<std::vector<T>> =
    std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>;

/// A stream and its kin point to types that have no size.
template <class T, class = void> inline constexpr bool IsData = false;
template <class T>
inline constexpr bool IsData<T, std::void_t<char[sizeof(T)]>> = true;
template <> inline constexpr bool IsData<void> = true;

inline std::string nameOfParameter(const Derivative &derivative, size_t index) {
  const char *name = derivative.parameters;
  for (size_t i = 0; i < index; ++i)
    name = std::strchr(name, ',') + 1;
  const size_t length = std::strcspn(name, ",");
  return length ? std::string(name, length) : std::to_string(index);
}

inline namespace CLAD_CHECKER {

/// One parameter of the function that is being checked.
struct Slot {
  Copies &copies;
  const Derivative &derivative;
  size_t index;

  bool isRequested() const { return derivative.requested >> index & 1; }

  [[noreturn]] void refuse(const char *why) const {
    fail(ErrorId::CheckArguments, {},
         "check_gradient: parameter '%s' of '%s' %s",
         nameOfParameter(derivative, index).c_str(), derivative.name, why);
  }

  template <class T, class Real>
  Operand *add(CheckedBuffer<T, Real> given, bool isWritable,
               bool isValue = false) const {
    Layout element = elementOf(given);
    if (isRequested() && element.isOpaque)
      refuse("holds pointers, or is of a class whose floating-point fields "
             "cannot be found: "
             "if it is all of one type, pass clad::buffer<double>(pointer, "
             "count); else check a function that takes its parts");
    return &copies.operands.emplace_back(
        Operand{bytesOf(given.data), given.count, std::move(element), index,
                isRequested(), isWritable, isValue && derivative.isKernel});
  }
};

template <class P>
inline constexpr bool CanWriteTo =
    std::is_reference_v<P> && !std::is_const_v<std::remove_reference_t<P>>;

/// For a parameter of type P, each kind has get() and derivative() for the
/// call, and collect() for after it.
template <class P> class PointerArgument {
  using Element = std::remove_pointer_t<P>;

public:
  template <class A> PointerArgument(Slot slot, A &&argument) {
    using Given = std::remove_cv_t<std::remove_reference_t<A>>;
    if constexpr (IsBuffer<Given>) {
      take(slot, argument);
    } else if constexpr (std::is_array_v<Given>) {
      take(slot, clad::buffer(+argument, std::extent_v<Given>));
    } else {
      given = argument;
      if (given && (slot.isRequested() ||
                    (IsData<Element> && !std::is_const_v<Element>)))
        slot.refuse("needs a length: pass clad::buffer(pointer, count)");
    }
  }

  P get() const {
    return copied() ? reinterpret_cast<P>(operand->planes[Values]) : given;
  }
  /// A tangent is passed by its address, even if it is a pointer.
  void *derivative(Plane plane) {
    if (plane != Tangents)
      return operand ? operand->planes[plane] : nullptr;
    tangent = operand ? reinterpret_cast<P>(operand->planes[plane]) : nullptr;
    return static_cast<void *>(&tangent);
  }
  void collect(Plane) const {}

private:
  bool copied() const { return operand && operand->planes[Values]; }

  template <class T, class Real>
  void take(Slot slot, CheckedBuffer<T, Real> memory) {
    given = memory.data;
    if (!given && memory.count)
      slot.refuse("is null");
    // What is neither requested nor written is a constant, whatever it aliases.
    if (slot.isRequested() || !std::is_const_v<Element>)
      operand = slot.add(memory, !std::is_const_v<Element>);
  }

  P given = nullptr, tangent = nullptr;
  Operand *operand = nullptr;
};

/// A number, or an object that can be copied as bytes.
template <class P> class PlainArgument {
  using Value = std::remove_reference_t<P>;

public:
  template <class A> PlainArgument(Slot slot, A &&argument) {
    using Given = std::remove_cv_t<std::remove_reference_t<A>>;
    if constexpr (IsBuffer<Given>) {
      static_assert(
          std::is_convertible_v<decltype(argument.data), const Value *>,
          "this clad::buffer has the wrong type for its parameter "
          "[cuclad-check-arguments]");
      if (!argument.data || argument.count != 1)
        slot.refuse("is no pointer, so its buffer must have one element");
      take(slot, argument);
    } else if constexpr (std::is_convertible_v<Given *, const Value *>) {
      take(slot, clad::buffer<void, const Value>(std::addressof(argument), 1));
    } else {
      take(slot, clad::buffer(keep(argument), 1));
    }
  }

  P get() const {
    return static_cast<P>(*reinterpret_cast<Value *>(
        operand ? operand->planes[Values] : bytesOf(constant)));
  }
  void *derivative(Plane plane) const {
    return operand ? operand->planes[plane] : nullptr;
  }
  void collect(Plane) const {}

private:
  template <class A> const Value *keep(const A &argument) {
    auto made = std::make_shared<Value>(argument);
    kept = made;
    return made.get();
  }

  template <class T, class Real>
  void take(Slot slot, CheckedBuffer<T, Real> memory) {
    // An argument by value aliases nothing.
    if constexpr (!std::is_reference_v<P>)
      memory.data = const_cast<T *>(keep(*memory.data));
    constant = memory.data;
    if (slot.isRequested() || CanWriteTo<P>)
      operand = slot.add(memory, CanWriteTo<P>, !std::is_reference_v<P>);
  }

  std::shared_ptr<const void> kept;
  const Value *constant = nullptr;
  Operand *operand = nullptr;
};

template <class P> class VectorArgument {
  using Vector = std::remove_cv_t<std::remove_reference_t<P>>;
  using Element = typename Vector::value_type;

public:
  VectorArgument(Slot slot, const Vector &argument)
      : slot(slot), given(argument),
        operand(slot.add(clad::buffer(given.data(), given.size()),
                         CanWriteTo<P>)) {}

  P get() { return static_cast<P>(fill(Values)); }
  void *derivative(Plane plane) { return &fill(plane); }

  void collect(Plane plane) {
    if (plane == Values ? CanWriteTo<P> : slot.isRequested())
      drain(planes[plane], operand->planes[plane]);
  }

private:
  Vector &fill(Plane plane) {
    const auto *first =
        reinterpret_cast<const Element *>(operand->planes[plane]);
    return planes[plane] = Vector(first, first + given.size());
  }

  void drain(const Vector &from, char *to) const {
    if (from.size() != given.size())
      slot.refuse("changes its size in the call");
    std::copy(from.begin(), from.end(), reinterpret_cast<Element *>(to));
  }

  Slot slot;
  Vector given, planes[Planes];
  Operand *operand;
};

/// Any other object. Each call that could change it gets a new copy.
template <class P> class ObjectArgument {
  using Value = std::remove_cv_t<std::remove_reference_t<P>>;

public:
  template <class A> ObjectArgument(Slot slot, A &&argument) {
    if (slot.isRequested())
      slot.refuse(
          "is of a class whose floating-point fields cannot be found: check a "
          "function that takes its parts");
    if constexpr (std::is_convertible_v<std::remove_reference_t<A> *,
                                        const Value *>) {
      given = std::addressof(argument);
    } else {
      converted = std::make_shared<Value>(argument);
      given = converted.get();
    }
  }

  P get() {
    if constexpr (CanWriteTo<P>)
      return static_cast<P>(*(latest = std::make_shared<Value>(*given)));
    else
      return *given;
  }
  void *derivative(Plane) const { return nullptr; }
  void collect(Plane) const {}

private:
  const Value *given;
  std::shared_ptr<Value> converted, latest;
};

template <class P, class Value = std::remove_cv_t<std::remove_reference_t<P>>>
using Argument = std::conditional_t<
    std::is_pointer_v<P>, PointerArgument<P>,
    std::conditional_t<
        IsPlainVector<Value>, VectorArgument<P>,
        std::conditional_t<std::is_trivially_copyable_v<Value>,
                           PlainArgument<P>, ObjectArgument<P>>>>;

} // namespace CLAD_CHECKER
} // namespace detail::checker
} // namespace clad
