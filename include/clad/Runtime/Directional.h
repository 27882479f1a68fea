// What clad::jvp and clad::hvp return.
#pragma once

#include "CladFunction.h"
#include "RuleTypes.h"

namespace clad::detail {

/// Finds the tangent of a parameter of type P among a call's last arguments.
template <class P> class TangentSlot {
  using Object = std::remove_reference_t<P>;
  using Plain = std::remove_cv_t<Object>;
  /// The function cannot write to it, so a converted copy will do.
  static constexpr bool Converts =
      std::is_scalar_v<Plain> &&
      (!std::is_reference_v<P> || std::is_const_v<Object>);

public:
  /// The address of argument \p position, or null if its type does not fit.
  template <class... D>
  CLAD_HOST_DEVICE void *find([[maybe_unused]] int position, D &...given) {
    void *found = nullptr;
    ((position-- == 0 ? void(found = take(given)) : void()), ...);
    return found;
  }

private:
  template <class D> CLAD_HOST_DEVICE void *take([[maybe_unused]] D &given) {
    using Wanted =
        std::conditional_t<std::is_reference_v<P>, Object, const Plain>;
    if constexpr (Converts && std::is_convertible_v<D &, Plain> &&
                  std::is_arithmetic_v<D> == std::is_arithmetic_v<Plain>)
      return addressOf(copy = static_cast<Plain>(given));
    else if constexpr (std::is_object_v<Object> &&
                       std::is_convertible_v<D *, Wanted *>)
      return addressOf(static_cast<Wanted &>(given));
    else
      return nullptr;
  }

  std::conditional_t<Converts, Plain, char> copy{};
};

/// \p given if it can be an adjoint, and otherwise null.
template <class D> CLAD_HOST_DEVICE void *adjointIn([[maybe_unused]] D &given) {
  if constexpr (std::is_convertible_v<AsAdjoint<D>, const volatile void *>)
    return bytesOf(AsAdjoint<D>(given));
  else
    return nullptr;
}

/// Each requested parameter has `Groups` arguments after the function's own: a
/// tangent, and for clad::hvp an adjoint and a product. P includes the object,
/// if any.
template <int Groups, class R, class... P>
class Directional : public Generated {
  static_assert(sizeof...(P) <= 64,
                "a requested function may have at most 64 parameters "
                "[cuclad-too-many-arguments]");
  using Result = std::conditional_t<Groups == 1 && !std::is_void_v<R>,
                                    ValueAndPushforward<R, R>, R>;

public:
  using Generated::Generated;

  CLAD_EITHER_SIDE
  template <class... D>
  CLAD_HOST_DEVICE Result execute(P... primal, D &&...more) const {
    requireKernel(false);
    return run<Result>(
        TangentSlot<P>()..., primal...,
        [&](void *const *list) {
          return reinterpret_cast<Result (*)(P..., void *const *)>(
              derivative.invoke)(static_cast<P &&>(primal)..., list);
        },
        more...);
  }

  CLAD_EITHER_SIDE
  template <class... D>
  CLAD_HOST_DEVICE Result operator()(P... primal, D &&...more) const {
    return execute(static_cast<P &&>(primal)..., more...);
  }

#if CLAD_HAS_CUDA
  template <class... D>
  void execute_kernel(dim3 grid, dim3 block, size_t sharedBytes,
                      cudaStream_t stream, P... primal, D &&...more) const {
    requireKernel(true);
    run<void>(
        TangentSlot<P>()..., primal...,
        [&](void *const *list) {
          reinterpret_cast<void (*)(const LaunchConfig &, P..., void *const *)>(
              derivative.invoke)({grid, block, sharedBytes, stream},
                                 static_cast<P &&>(primal)..., list);
        },
        more...);
  }

  // A literal 0 is also a null pointer, so this must decline the longer form's
  // arguments.
  template <class... D,
            std::enable_if_t<
                sizeof...(D) <= Groups * sizeof...(P) &&
                    !(std::is_same_v<std::decay_t<D>, cudaStream_t> || ...),
                int> = 0>
  void execute_kernel(dim3 grid, dim3 block, P... primal, D &&...more) const {
    execute_kernel(grid, block, size_t(0), cudaStream_t(),
                   static_cast<P &&>(primal)..., more...);
  }
#endif

private:
  CLAD_EITHER_SIDE
  template <class Returned, class Invoke, class... D>
  CLAD_HOST_DEVICE Returned run(TangentSlot<P> &&...slots,
                                std::remove_reference_t<P> &...primal,
                                Invoke invoke, D &...more) const {
    const int count = countBits(derivative.requested);
    if (sizeof...(D) != Groups * count)
      CLAD_FAIL(ErrorId::AdjointArguments,
                "the derivative of '%s' takes %d arguments after the "
                "function's own, %d for each requested parameter, but was "
                "given %d",
                derivative.name, Groups * count, Groups, int(sizeof...(D)));
    // The checks of adjoints want a free entry in front.
    void *list[] = {nullptr, adjointIn(more)...};
    const Mask fits[] = {parametersFor<AsAdjoint<D>, P...>()..., 0};
    for (int group = 1; group < Groups; ++group)
      checkAdjoints(derivative, list + group * count, fits + group * count,
                    count, nullParameters<P...>(primal...), nullptr);

    [[maybe_unused]] Mask rest = derivative.requested;
    [[maybe_unused]] int next = 0;
    (takeTangent<P>(rest, next, list + 1, slots, primal, more...), ...);
    return invoke(list + 1);
  }

  CLAD_EITHER_SIDE
  template <class Own, class... D>
  CLAD_HOST_DEVICE void
  takeTangent(Mask &rest, int &next, void **list, TangentSlot<Own> &slot,
              std::remove_reference_t<Own> &primal, D &...more) const {
    const bool isRequested = rest & 1;
    rest >>= 1;
    if (!isRequested)
      return;
    void *tangent = list[next] = slot.find(next, more...);
    ++next;
    if (!tangent)
      CLAD_FAIL(ErrorId::AdjointArguments,
                "tangent %d of '%s' has the wrong type: tangents follow the "
                "order of the parameters, and each has its parameter's type",
                next, derivative.name);
    if constexpr (std::is_pointer_v<Own>)
      tangent = *static_cast<void **>(tangent);
    if (const void *memory = memoryOf<Own>(primal);
        memory && (!tangent || tangent == memory))
      CLAD_FAIL(ErrorId::AdjointArguments,
                "tangent %d of '%s' is null, or is the argument itself: pass "
                "another buffer of the same size",
                next, derivative.name);
  }
};

/// The same for a functor or lambda, whose object it keeps.
template <class Base, class Held>
class DirectionalOfFunctor : public Base, public KeptObject<Held> {
public:
  CLAD_EITHER_SIDE
  CLAD_HOST_DEVICE DirectionalOfFunctor(Entry entry, Held object)
      : Base(entry), KeptObject<Held>(static_cast<Held &&>(object)) {}

  CLAD_EITHER_SIDE
  template <class... A> CLAD_HOST_DEVICE auto execute(A &&...given) const {
    return Base::execute(this->object(), static_cast<A &&>(given)...);
  }

  CLAD_EITHER_SIDE
  template <class... A> CLAD_HOST_DEVICE auto operator()(A &&...given) const {
    return execute(static_cast<A &&>(given)...);
  }
};

template <int Groups, class Signature, class Self, class Held>
struct DirectionalFor
    : Identity<DirectionalOfFunctor<
          typename DirectionalFor<Groups, Signature, Self, void>::Type, Held>> {
};
template <int Groups, class R, class... A, class Self>
struct DirectionalFor<Groups, R(A...), Self, void>
    : Identity<Directional<Groups, R, Self, A...>> {};
template <int Groups, class R, class... A>
struct DirectionalFor<Groups, R(A...), void, void>
    : Identity<Directional<Groups, R, A...>> {};

} // namespace clad::detail
