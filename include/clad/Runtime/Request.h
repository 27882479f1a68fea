// The calls that the plugin looks for.
#pragma once

#include "CladFunction.h"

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
/// The file that defines this function generates its pullback for the others.
#define CLAD_DIFFERENTIABLE CLAD_ANNOTATE("differentiable")
/// On a pullback: it adds to its pointers' adjoints atomically.
#define CLAD_THREAD_SAFE CLAD_ANNOTATE("thread_safe")
/// On a pullback: other processes count on it, so it runs for every call. On
/// a function with no rule: it sends data away, so it may be given no
/// derivative.
#define CLAD_COMMUNICATES CLAD_ANNOTATE("communicates")

namespace clad {

/// Clad's switches for its analyses.
namespace opts {
enum : unsigned {
  enable_tbr = 1U << 8,
  disable_tbr = 1U << 9,
  enable_va = 1U << 10,
  disable_va = 1U << 11,
  enable_ua = 1U << 12,
  disable_ua = 1U << 13,
  use_enzyme = 1U << 14,
  vector_mode = 1U << 15,
  diagonal_only = 1U << 16,
  immediate_mode = 1U << 17,
};
} // namespace opts

/// What clad::differentiate would be given.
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

template <class F>
using GradientOf =
    CladFunction<typename Target<F>::Called::Signature,
                 typename Target<F>::Called::Self, typename Target<F>::Held>;

CLAD_EITHER_SIDE
template <class F>
CLAD_HOST_DEVICE GradientOf<F> makeGradient([[maybe_unused]] F &&f,
                                            Entry entry) {
  using Held = typename Target<F>::Held;
  if constexpr (std::is_void_v<Held>)
    return GradientOf<F>(entry);
  else if constexpr (std::is_convertible_v<F &&, Held>)
    return GradientOf<F>(entry, static_cast<F &&>(f));
  else
    return GradientOf<F>(entry, static_cast<Held>(addressOf(f)));
}

} // namespace detail

#ifndef CLAD_EXPORT_FORMAT

/// Requests the gradient of \p f with respect to the parameters in \p args,
/// given by name or index; all of them by default. The plugin supplies \p
/// entry.
CLAD_EITHER_SIDE
template <unsigned... Opts, class F>
CLAD_HOST_DEVICE detail::GradientOf<F>
gradient(F &&f, [[maybe_unused]] const char *args = "",
         detail::Entry entry = nullptr) {
  return detail::makeGradient(static_cast<F &&>(f), entry);
}

#else

/// The same in source from cuclad-gen. Each file has entries of its own.
CLAD_EITHER_SIDE
template <unsigned... Opts, class F>
static CLAD_HOST_DEVICE detail::GradientOf<F>
gradient(F &&f, const char *args = "", int line = __builtin_LINE()) {
  using Target = detail::Target<F>;
  detail::Entry entry = nullptr;
  if constexpr (std::is_void_v<typename Target::Held>)
    entry = detail::findExported<std::decay_t<F>>({f, args, line});
  else
    entry = detail::findExported<
        detail::Identity<std::decay_t<typename Target::Called::Self>>>(
        {{}, args, line});
  return detail::makeGradient(static_cast<F &&>(f), entry);
}

#endif

namespace detail {

/// Takes any use, so that a request that is not offered gives only one error.
struct NotOffered {
  template <class... A> CLAD_HOST_DEVICE double execute(A &&...) const;
  template <class... A> CLAD_HOST_DEVICE double operator()(A &&...) const;
  CLAD_HOST_DEVICE const char *getCode() const;
  CLAD_HOST_DEVICE void dump() const;
};

} // namespace detail

// The rest of Clad's requests.
#define CLAD_NOT_OFFERED(name, what)                                           \
  template <unsigned... Opts, class... Args>                                   \
  CLAD_HOST_DEVICE auto name(Args &&...) {                                     \
    static_assert(detail::Never<Args...>,                                      \
                  "clad::" #name ": " what " is not offered yet; use "         \
                  "clad::gradient [cuclad-not-offered]");                      \
    return detail::NotOffered();                                               \
  }
CLAD_NOT_OFFERED(differentiate, "forward mode")
CLAD_NOT_OFFERED(hessian, "forward mode")
CLAD_NOT_OFFERED(jacobian, "forward mode")
CLAD_NOT_OFFERED(estimate_error, "error estimation")
#undef CLAD_NOT_OFFERED

} // namespace clad
