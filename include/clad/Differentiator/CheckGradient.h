// clad::check_gradient: compares a gradient with finite differences of the
// function itself. docs/checking.md describes it.
#pragma once

#include "../Checker/Comparison.h"
#include "../Checker/Directions.h"
#include "Differentiator.h"

namespace clad {
namespace detail::checker {
inline namespace CLAD_CHECKER {

/// A derivative of a function of type R(P...). After the function's arguments
/// it takes the planes \p Given, in that order.
template <class Signature, Plane... Given> struct Tested {
  const Derivative &derivative;
};
template <class R, class... P>
Tested<R(P...), Adjoints> tested(const Gradient<R, P...> &made) {
  return {derivativeOf(made)};
}
template <class R, class... P>
Tested<R(P...), Tangents> tested(const Directional<1, R, P...> &made) {
  return {derivativeOf(made)};
}
template <class R, class... P>
Tested<R(P...), Tangents, Adjoints, Products>
tested(const Directional<3, R, P...> &made) {
  return {derivativeOf(made)};
}

template <class T> inline constexpr bool IsPairOfReals = false;
template <class T>
inline constexpr bool IsPairOfReals<ValueAndPushforward<T, T>> =
    std::is_floating_point_v<T>;

template <class Call> Directions::Result resultOf(Call call) {
  using R = decltype(call());
  if constexpr (std::is_floating_point_v<R>) {
    return {double(call())};
  } else if constexpr (IsPairOfReals<R>) {
    const R both = call();
    return {double(both.value), double(both.pushforward)};
  } else {
    call();
    return {};
  }
}

/// \p original takes the function's arguments. \p launch is empty, or the
/// LaunchConfig of a kernel.
template <class R, class... P, Plane... Given, size_t... I, class Original,
          class... Launch, class... A>
CheckReport compare(const CheckOptions &options, Tested<R(P...), Given...> made,
                    std::index_sequence<I...>, Original original,
                    std::tuple<Launch...> launch, A &&...given) {
  constexpr Plane highest = std::max({Given...});
  const Derivative &derivative = made.derivative;
  if (derivative.isKernel != (sizeof...(Launch) != 0))
    fail(ErrorId::KernelOrFunction, {},
         derivative.isKernel
             ? "check_gradient: '%s' is a kernel: pass a grid and a block "
               "before its arguments"
             : "check_gradient: '%s' is not a kernel: pass only its arguments",
         derivative.name);
  Copies copies;
  std::tuple<std::unique_ptr<Argument<P>>...> arguments{
      std::make_unique<Argument<P>>(Slot{copies, derivative, I},
                                    static_cast<A &&>(given))...};
  copies.allocate(highest);

  auto collect = [&](Plane plane) {
    (std::get<I>(arguments)->collect(plane), ...);
  };
  auto function = [&] {
    const Directions::Result result = resultOf(
        [&]() -> R { return original(std::get<I>(arguments)->get()...); });
    collect(Values);
    return result.value;
  };
  // Outside the lambda, where GCC 12 would crash on it.
  using Returned = std::conditional_t<highest == Tangents && !std::is_void_v<R>,
                                      ValueAndPushforward<R, R>, R>;
  auto derived = [&] {
    void *list[sizeof...(Given) * sizeof...(P) + 1], **next = list;
    for (const Plane plane : {Given...})
      ((derivative.requested >> I & 1
            ? void(*next++ = std::get<I>(arguments)->derivative(plane))
            : void()),
       ...);
    const Directions::Result result = resultOf([&]() -> Returned {
      return reinterpret_cast<Returned (*)(const Launch &..., P...,
                                           void *const *)>(derivative.invoke)(
          std::get<Launch>(launch)..., std::get<I>(arguments)->get()..., list);
    });
    for (const Plane plane : {Values, Given...})
      collect(plane);
    return result;
  };

  size_t resultSize =
      sizeof(std::conditional_t<std::is_floating_point_v<R>, R, char>);
  std::optional<Directions> directions;
  if (highest != Adjoints)
    directions.emplace(copies, derived, options.seed);
  if (highest == Products)
    resultSize =
        resultSize == sizeof(float) ? resultSize : directions->leastSize;
  auto call = [&](bool withGradient) {
    if (highest == Products)
      return directions->slope(withGradient);
    if (!withGradient)
      return function();
    return directions ? directions->gradientByTangents() : derived().value;
  };
  return Comparison(copies, derivative, call, resultSize, options).run();
}

#if CLAD_HAS_CUDA
template <class... P, Plane... Given, class... A>
CheckReport compareKernel(const CheckOptions &options, void (*kernel)(P...),
                          Tested<void(P...), Given...> made, dim3 grid,
                          dim3 block, size_t sharedBytes, A &&...given) {
  auto original = [&](P... values) {
    void *addresses[] = {addressOf(values)...};
    require(cudaLaunchKernel(reinterpret_cast<const void *>(kernel), grid,
                             block, addresses, sharedBytes, nullptr),
            "launching the kernel");
  };
  return compare(options, made, std::index_sequence_for<P...>(), original,
                 std::tuple(LaunchConfig{grid, block, sharedBytes, nullptr}),
                 static_cast<A &&>(given)...);
}

template <class F, class G, class... A>
CheckReport compareUnshared(const CheckOptions &options, F kernel,
                            const G &made, dim3 grid, dim3 block,
                            A &&...given) {
  return compareKernel(options, kernel, made, grid, block, 0,
                       static_cast<A &&>(given)...);
}
#endif

template <class F, class R, class... P, Plane... Given, class... A>
CheckReport compareAny(const CheckOptions &options, F &&f,
                       Tested<R(P...), Given...> gradient, A &&...args) {
  constexpr bool isFunctor = std::is_class_v<std::remove_reference_t<F>>;
  constexpr size_t given = sizeof...(A) + isFunctor, wanted = sizeof...(P);
  if constexpr (given == wanted && isFunctor) {
    return compare(
        options, gradient, std::index_sequence_for<P...>(),
        [](auto &&object, auto &&...rest) {
          return object(static_cast<decltype(rest)>(rest)...);
        },
        std::tuple(), f, static_cast<A &&>(args)...);
  } else if constexpr (given == wanted) {
    return compare(
        options, gradient, std::index_sequence_for<P...>(),
        [&](P... values) {
          return std::invoke(f, static_cast<P &&>(values)...);
        },
        std::tuple(), static_cast<A &&>(args)...);
#if CLAD_HAS_CUDA
  } else if constexpr (std::is_void_v<R> && given == wanted + 2) {
    return compareUnshared(options, f, gradient, static_cast<A &&>(args)...);
  } else if constexpr (std::is_void_v<R> && given == wanted + 3) {
    return compareKernel(options, f, gradient, static_cast<A &&>(args)...);
#endif
  } else {
    static_assert(Never<F>,
                  "clad::check_gradient takes the function, its gradient and "
                  "the function's own arguments, without adjoints; a kernel's "
                  "follow its grid and block [cuclad-check-arguments]");
    return {};
  }
}

} // namespace CLAD_CHECKER
} // namespace detail::checker

inline namespace CLAD_CHECKER {

/// Compares \p gradient, which clad::gradient, jvp or hvp made of \p f, with
/// finite differences at \p args. Those are the arguments of \p f, without
/// adjoints. A member function's object comes first, and so do a kernel's grid,
/// block and optional dynamic shared bytes. Pass clad::buffer(pointer, count)
/// for each pointer that is requested or not const. All work is done on copies.
template <class F, class Made, class... A>
auto check_gradient(const CheckOptions &options, F &&f, const Made &gradient,
                    A &&...args)
    -> decltype(detail::checker::tested(gradient), CheckReport()) {
  return detail::checker::compareAny(options, f,
                                     detail::checker::tested(gradient),
                                     static_cast<A &&>(args)...);
}

template <class F, class Made, class... A>
auto check_gradient(F &&f, const Made &gradient, A &&...args)
    -> decltype(detail::checker::tested(gradient), CheckReport()) {
  return check_gradient(CheckOptions(), f, gradient,
                        static_cast<A &&>(args)...);
}

} // namespace CLAD_CHECKER
} // namespace clad
