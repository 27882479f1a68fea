// What clad::differentiate, clad::hessian and clad::jacobian return. Unlike a
// gradient's, their signatures follow from the function's alone.
#pragma once

#include "../Differentiator/Matrix.h"
#include "CladFunction.h"

namespace clad {

template <class R, class... A>
class CladFunction<R (*)(A...), void, void> : public detail::Generated {
public:
  using Generated::Generated;

  CLAD_HOST_DEVICE auto getFunctionPtr() const {
    return reinterpret_cast<R (*)(A...)>(derivative.function);
  }

  CLAD_EITHER_SIDE
  CLAD_HOST_DEVICE R execute(A... given) const {
    return getFunctionPtr()(static_cast<A &&>(given)...);
  }

  CLAD_EITHER_SIDE
  CLAD_HOST_DEVICE R operator()(A... given) const {
    return getFunctionPtr()(static_cast<A &&>(given)...);
  }
};

template <class R, class... A, class Self>
class CladFunction<R (*)(A...), Self, void>
    : public CladFunction<R (*)(Self, A...)> {
  using Base = CladFunction<R (*)(Self, A...)>;

public:
  using Base::Base;
  using Base::execute;

  CLAD_EITHER_SIDE
  CLAD_HOST_DEVICE R execute(std::remove_reference_t<Self> &&object,
                             A... given) const {
    return Base::execute(object, static_cast<A &&>(given)...);
  }
};

template <class R, class... A, class Self, class Held>
class CladFunction<R (*)(A...), Self, Held>
    : public CladFunction<R (*)(A...), Self>, public detail::KeptObject<Held> {
  using Base = CladFunction<R (*)(A...), Self>;

public:
  CLAD_EITHER_SIDE
  CLAD_HOST_DEVICE CladFunction(detail::Entry entry, Held object)
      : Base(entry), detail::KeptObject<Held>(static_cast<Held &&>(object)) {}

  using Base::execute;
  using Base::operator();

  CLAD_EITHER_SIDE
  CLAD_HOST_DEVICE R execute(A... given) const {
    return Base::execute(this->object(), static_cast<A &&>(given)...);
  }

  CLAD_EITHER_SIDE
  CLAD_HOST_DEVICE R operator()(A... given) const {
    return execute(static_cast<A &&>(given)...);
  }
};

namespace detail {

template <class Signature> struct HessianSignature;
template <class R, class... A>
struct HessianSignature<R(A...)> : Identity<void (*)(A..., R *)> {};

/// Bytes and bools stand for text and flags.
template <class T, class = void> inline constexpr bool IsWide = false;
template <class T>
inline constexpr bool IsWide<T, std::enable_if_t<std::is_arithmetic_v<T>>> =
    sizeof(T) > 1;

/// Appends to \p Made the output that each of the parameters P has, if any.
template <class Made, class... P> struct WithOutputs : Identity<Made> {};
template <class... A, class First, class... Rest>
struct WithOutputs<void (*)(A...), First, Rest...> {
  static constexpr bool IsArray = std::is_pointer_v<First>;
  using Number =
      std::remove_cv_t<std::conditional_t<IsArray, std::remove_pointer_t<First>,
                                          std::remove_reference_t<First>>>;
  static constexpr bool HasOutput =
      (IsArray || std::is_reference_v<First>) && IsWide<Number>;
  using Output = std::conditional_t<IsArray, matrix<Number>, array<Number>>;
  using Type = typename WithOutputs<
      std::conditional_t<HasOutput, void (*)(A..., Output *), void (*)(A...)>,
      Rest...>::Type;
};

template <class Signature> struct JacobianSignature;
template <class R, class... A>
struct JacobianSignature<R(A...)> : WithOutputs<void (*)(A...), A...> {};

/// A pointer leads to one number, and a view knows how many it has.
template <class A>
CLAD_HOST_DEVICE void clearOutput([[maybe_unused]] A &output) {
  using Plain = std::remove_cv_t<A>;
  if constexpr (IsView<Plain>) {
    for (auto &element : output)
      clad::zero(element);
  } else if constexpr (std::is_array_v<A> && !std::is_const_v<A>) {
    clad::zero(output);
  } else if constexpr (std::is_pointer_v<Plain>) {
    using Number = std::remove_pointer_t<Plain>;
    if constexpr (std::is_arithmetic_v<std::remove_all_extents_t<Number>> &&
                  !std::is_const_v<Number>)
      if (output)
        clad::zero(*output);
  }
}

/// The parameters that are arrays.
template <class R, class... P>
CLAD_HOST_DEVICE constexpr Mask arraysOf(const Gradient<R, P...> *) {
  Mask mask = 0;
  [[maybe_unused]] int next = 0;
  ((mask |= Mask(std::is_pointer_v<std::decay_t<P>>) << next++), ...);
  return mask;
}

/// A gradient that assigns to its outputs.
template <class Base> class VectorDerivative : public Base {
public:
  using Base::Base;

  CLAD_EITHER_SIDE
  template <class... A> CLAD_HOST_DEVICE void execute(A &&...given) const {
    int own = int(sizeof...(A)) - countBits(this->derivative.requested);
    [[maybe_unused]] Mask rest = this->derivative.requested;
    ((own-- <= 0 ? clearNext(rest, given) : void()), ...);
    Base::execute(static_cast<A &&>(given)...);
  }

  CLAD_EITHER_SIDE
  template <class... A> CLAD_HOST_DEVICE void operator()(A &&...given) const {
    execute(static_cast<A &&>(given)...);
  }

private:
  /// Clears the output of the first parameter in \p rest, and drops that one.
  template <class A>
  CLAD_HOST_DEVICE void clearNext(Mask &rest, A &output) const {
    if constexpr (std::is_pointer_v<A>)
      if (output && rest & -rest & arraysOf(this))
        CLAD_FAIL(ErrorId::AdjointArguments,
                  "vector mode assigns to the outputs of '%s', and a pointer "
                  "does not tell an array's length: pass "
                  "clad::array_ref<T>(pointer, length)",
                  this->derivative.name);
    rest &= rest - 1;
    clearOutput(output);
  }
};

} // namespace detail
} // namespace clad
