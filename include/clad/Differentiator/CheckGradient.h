// clad::check_gradient: compares a gradient with finite differences of the
// function itself. docs/checking.md describes it.
#pragma once

#include "../Checker/Comparison.h"
#include "Differentiator.h"

namespace clad {
namespace detail::checker {
inline namespace CLAD_CHECKER {

/// \p original takes the function's arguments. \p launch is empty, or the
/// LaunchConfig of a kernel.
template <class R, class... P, size_t... I, class Original, class... Launch,
          class... A>
CheckReport compare(const CheckOptions &options, const Gradient<R, P...> &made,
                    std::index_sequence<I...>, Original original,
                    std::tuple<Launch...> launch, A &&...given) {
  const Derivative &derivative = derivativeOf(made);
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
  copies.allocate();

  auto gradient = [&]() -> R {
    void *adjoints[sizeof...(P) + 1], **next = adjoints;
    ((derivative.requested >> I & 1
          ? void(*next++ = std::get<I>(arguments)->adjoint())
          : void()),
     ...);
    return reinterpret_cast<R (*)(const Launch &..., P..., void *const *)>(
        derivative.invoke)(std::get<Launch>(launch)...,
                           std::get<I>(arguments)->get()..., adjoints);
  };
  auto call = [&](bool withGradient) {
    auto either = [&]() -> R {
      return withGradient ? gradient()
                          : original(std::get<I>(arguments)->get()...);
    };
    double value = 0;
    if constexpr (std::is_floating_point_v<R>)
      value = double(either());
    else
      either();
    (std::get<I>(arguments)->collect(withGradient), ...);
    return value;
  };
  constexpr size_t resultSize =
      sizeof(std::conditional_t<std::is_floating_point_v<R>, R, char>);
  return Comparison(copies, derivative, call, resultSize, options).run();
}

#if CLAD_HAS_CUDA
template <class... P, class... A>
CheckReport compareKernel(const CheckOptions &options, void (*kernel)(P...),
                          const Gradient<void, P...> &made, dim3 grid,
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

} // namespace CLAD_CHECKER
} // namespace detail::checker

inline namespace CLAD_CHECKER {

/// Compares \p gradient, which clad::gradient made of \p f, with finite
/// differences at \p args. Those are the arguments of \p f, without adjoints. A
/// member function's object comes first, and so do a kernel's grid, block and
/// optional dynamic shared bytes. Pass clad::buffer(pointer, count) for each
/// pointer that is requested or not const. All work is done on copies.
template <class F, class R, class... P, class... A>
CheckReport check_gradient(const CheckOptions &options, F &&f,
                           const detail::Gradient<R, P...> &gradient,
                           A &&...args) {
  constexpr bool isFunctor = std::is_class_v<std::remove_reference_t<F>>;
  constexpr size_t given = sizeof...(A) + isFunctor, wanted = sizeof...(P);
  if constexpr (given == wanted && isFunctor) {
    return detail::checker::compare(
        options, gradient, std::index_sequence_for<P...>(),
        [](auto &&object, auto &&...rest) {
          return object(static_cast<decltype(rest)>(rest)...);
        },
        std::tuple(), f, static_cast<A &&>(args)...);
  } else if constexpr (given == wanted) {
    return detail::checker::compare(
        options, gradient, std::index_sequence_for<P...>(),
        [&](P... values) {
          return std::invoke(f, static_cast<P &&>(values)...);
        },
        std::tuple(), static_cast<A &&>(args)...);
#if CLAD_HAS_CUDA
  } else if constexpr (std::is_void_v<R> && given == wanted + 2) {
    return detail::checker::compareUnshared(options, f, gradient,
                                            static_cast<A &&>(args)...);
  } else if constexpr (std::is_void_v<R> && given == wanted + 3) {
    return detail::checker::compareKernel(options, f, gradient,
                                          static_cast<A &&>(args)...);
#endif
  } else {
    static_assert(detail::Never<F>,
                  "clad::check_gradient takes the function, its gradient and "
                  "the function's own arguments, without adjoints; a kernel's "
                  "follow its grid and block [cuclad-check-arguments]");
    return {};
  }
}

template <class F, class R, class... P, class... A>
CheckReport check_gradient(F &&f, const detail::Gradient<R, P...> &gradient,
                           A &&...args) {
  return check_gradient(CheckOptions(), f, gradient,
                        static_cast<A &&>(args)...);
}

} // namespace CLAD_CHECKER
} // namespace clad
