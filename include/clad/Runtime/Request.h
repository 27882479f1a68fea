// The calls that the plugin looks for.
#pragma once

#include "Directional.h"
#include "FixedSignature.h"

// cuclad-gen defines the second while it checks what it has generated.
#if defined(CLAD_EXPORT_FORMAT) || defined(CLAD_EXPORTING)
#include "Export.h"
#endif

#ifdef __clang__
#define CLAD_ANNOTATE(word) __attribute__((annotate(word)))
#else
#define CLAD_ANNOTATE(word)
#endif

/// Stops the derivative at a function, variable, field or class.
#define CLAD_NONDIFFERENTIABLE CLAD_ANNOTATE("non_differentiable")
/// The same for a class that cannot be edited. Use it at global scope.
#define CLAD_NONDIFFERENTIABLE_TYPE(...)                                       \
  namespace clad {                                                             \
  template <> struct CLAD_NONDIFFERENTIABLE Tag<__VA_ARGS__> {};               \
  }
/// The file that defines this function generates its pullback for the others.
#define CLAD_DIFFERENTIABLE CLAD_ANNOTATE("differentiable")
/// On a pullback: it adds to its pointers' adjoints atomically.
#define CLAD_THREAD_SAFE CLAD_ANNOTATE("thread_safe")
/// On a pushforward: it takes null for the tangent of any constant buffer.
#define CLAD_SKIPS_CONSTANTS CLAD_ANNOTATE("skips_constants")
/// After a `_reverse_forw` without a body: the function itself, on the
/// adjoints, gives its result's.
// NOLINTNEXTLINE(readability-identifier-naming): Clad's name.
#define elidable_reverse_forw CLAD_ANNOTATE("elidable_reverse_forw")
/// On a pullback: other processes count on it, so it runs for every call. On
/// a function with no rule: it sends data away, so it may be given no
/// derivative.
#define CLAD_COMMUNICATES CLAD_ANNOTATE("communicates")

namespace clad {

/// A request's template arguments, which are ORed. The lowest eight bits are an
/// order. The plugin reads that, vector_mode and diagonal_only; the others are
/// Clad's switches, and cannot change a result.
enum opts : unsigned {
  use_enzyme = 1U << 8,
  vector_mode = 1U << 9,
  enable_tbr = 1U << 10,
  disable_tbr = 1U << 11,
  diagonal_only = 1U << 12,
  enable_va = 1U << 13,
  disable_va = 1U << 14,
  immediate_mode = 1U << 15,
  enable_ua = 1U << 17,
  disable_ua = 1U << 18,
};

enum order : unsigned { first = 1, second, third };

/// Where users put NAME_pullback, in a namespace that mirrors NAME's own.
namespace custom_derivatives {}

namespace detail {

template <class...> inline constexpr bool Never = false;

template <class Type, class Object> struct Callee {
  using Signature = Type;
  using Self = Object;
};

// Declarations only. Deduction sees through noexcept.
template <class R, class... A> Callee<R(A...), void> calleeOf(R (*)(A...));
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CLAD_MEMBERS(cv)                                                       \
  template <class R, class C, class... A>                                      \
  Callee<R(A...), cv C &> calleeOf(R (C::*)(A...) cv);                         \
  template <class R, class C, class... A>                                      \
  Callee<R(A...), cv C &> calleeOf(R (C::*)(A...) cv &);                       \
  template <class R, class C, class... A>                                      \
  Callee<R(A...), cv C &> calleeOf(R (C::*)(A...) cv &&);
// NOLINTEND(bugprone-macro-parentheses)
CLAD_MEMBERS()
CLAD_MEMBERS(const)
CLAD_MEMBERS(volatile)
CLAD_MEMBERS(const volatile)
#undef CLAD_MEMBERS

template <class F>
using FunctorOf = std::remove_pointer_t<std::remove_reference_t<F>>;

/// The CladFunction for an argument of type F &&.
template <class F, class = void> struct Target {
  static_assert(Never<F>,
                "clad::gradient takes a function, a kernel, a pointer to a "
                "member function, or an object with one operator() that is not "
                "a template; C-style variadic functions cannot be "
                "differentiated [cuclad-requested-function]");
};

template <class F>
struct Target<F,
              std::enable_if_t<!std::is_class_v<FunctorOf<F>>,
                               decltype(void(calleeOf(std::declval<F>())))>> {
  using Called = decltype(calleeOf(std::declval<F>()));
  using Held = void;
};

/// A named functor is referred to, so that later changes to it count. A
/// temporary one is kept.
template <class F>
struct Target<F, decltype(void(calleeOf(&FunctorOf<F>::operator())))> {
  using Called = decltype(calleeOf(&FunctorOf<F>::operator()));
  using Held = std::conditional_t<std::is_class_v<F>, std::remove_cv_t<F>,
                                  FunctorOf<F> *>;
};

/// In the plugin's order.
enum class Asks { Gradient, Jvp, Hvp, Derivative, Hessian, Jacobian };

template <Asks What, unsigned Options> struct Question {
  static constexpr unsigned Order = greater(Options & 0xff, 1);
  static constexpr bool IsVector =
      What == Asks::Derivative && (Options & vector_mode) != 0;
  static_assert(Options >> 19 == 0 && !(Options >> 16 & 1),
                "a request's template arguments must be an order or clad::opts "
                "[cuclad-not-offered]");
  static_assert(Order == 1 || (What == Asks::Derivative && !IsVector),
                "only clad::differentiate takes an order, and not in vector "
                "mode [cuclad-not-offered]");
  static_assert(What == Asks::Hessian || !(Options & diagonal_only),
                "only clad::hessian takes diagonal_only "
                "[cuclad-not-offered]");

  /// As the plugin numbers it.
  static constexpr unsigned Variant =
      IsVector ? 16
               : unsigned(What) | (Options & diagonal_only ? 8 : 0) |
                     (Order - 1) << 5;

  template <class Signature, class Self, class Held>
  CLAD_HOST_DEVICE static auto answer() {
    if constexpr (What == Asks::Gradient)
      return Identity<CladFunction<Signature, Self, Held>>();
    else if constexpr (What == Asks::Jvp || What == Asks::Hvp)
      return DirectionalFor<What == Asks::Jvp ? 1 : 3, Signature, Self, Held>();
    else if constexpr (IsVector)
      return Identity<VectorDerivative<CladFunction<Signature, Self, Held>>>();
    else if constexpr (What == Asks::Derivative)
      return Identity<CladFunction<Signature *, Self, Held>>();
    else if constexpr (What == Asks::Hessian)
      return Identity<CladFunction<typename HessianSignature<Signature>::Type,
                                   Self, Held>>();
    else
      return Identity<CladFunction<typename JacobianSignature<Signature>::Type,
                                   Self, Held>>();
  }
};

template <Asks What, unsigned Options, class F>
using AnswerTo = typename decltype(Question<What, Options>::template answer<
                                   typename Target<F>::Called::Signature,
                                   typename Target<F>::Called::Self,
                                   typename Target<F>::Held>())::Type;

CLAD_EITHER_SIDE
template <class Made, class F>
CLAD_HOST_DEVICE Made makeAnswer([[maybe_unused]] F &&f, Entry entry) {
  using Held = typename Target<F>::Held;
  if constexpr (std::is_void_v<Held>)
    return Made(entry);
  else if constexpr (std::is_convertible_v<F &&, Held>)
    return Made(entry, static_cast<F &&>(f));
  else
    return Made(entry, static_cast<Held>(addressOf(f)));
}

#ifdef CLAD_EXPORT_FORMAT
CLAD_EITHER_SIDE
template <class F>
static CLAD_HOST_DEVICE Entry exportedEntry([[maybe_unused]] F &f,
                                            Selection args, unsigned variant,
                                            int line) {
  if constexpr (std::is_void_v<typename Target<F &>::Held>)
    return findExported<std::decay_t<F>>({f, args, variant, line});
  else
    return findExported<
        Identity<std::decay_t<typename Target<F &>::Called::Self>>>(
        {{}, args, variant, line});
}
#endif

} // namespace detail

// Each request takes a function, and its inputs by name or by position; all of
// them by default. The plugin supplies the entry. In source from cuclad-gen,
// each file has entries of its own.
#ifndef CLAD_EXPORT_FORMAT
#define CLAD_REQUEST(name, what)                                               \
  CLAD_EITHER_SIDE                                                             \
  template <unsigned... Opts, class F, class Args = const char *>              \
  CLAD_HOST_DEVICE detail::AnswerTo<detail::Asks::what, (Opts | ... | 0), F>   \
  name(F &&f, Args = "", detail::Entry entry = nullptr) {                      \
    return detail::makeAnswer<                                                 \
        detail::AnswerTo<detail::Asks::what, (Opts | ... | 0), F>>(            \
        static_cast<F &&>(f), entry);                                          \
  }
#else
#define CLAD_REQUEST(name, what)                                               \
  CLAD_EITHER_SIDE                                                             \
  template <unsigned... Opts, class F, class Args = const char *>              \
  static CLAD_HOST_DEVICE                                                      \
      detail::AnswerTo<detail::Asks::what, (Opts | ... | 0), F>                \
      name(F &&f, Args args = "", int line = __builtin_LINE()) {               \
    constexpr unsigned options = (Opts | ... | 0);                             \
    return detail::makeAnswer<                                                 \
        detail::AnswerTo<detail::Asks::what, options, F>>(                     \
        static_cast<F &&>(f),                                                  \
        detail::exportedEntry(                                                 \
            f, args, detail::Question<detail::Asks::what, options>::Variant,   \
            line));                                                            \
  }
#endif

CLAD_REQUEST(gradient, Gradient)
CLAD_REQUEST(jvp, Jvp)
CLAD_REQUEST(hvp, Hvp)
CLAD_REQUEST(differentiate, Derivative)
CLAD_REQUEST(hessian, Hessian)
CLAD_REQUEST(jacobian, Jacobian)
#undef CLAD_REQUEST

namespace detail {
/// Keeps the uses of a refused request from adding errors of their own.
struct NotOffered {
  template <class... Args> void execute(Args &&...) const {}
  void dump() const {}
};
} // namespace detail

template <unsigned... Opts, class... Args>
detail::NotOffered estimate_error(Args &&...) {
  static_assert(detail::Never<Args...>,
                "clad::estimate_error is not offered [cuclad-not-offered]");
  return {};
}

} // namespace clad
