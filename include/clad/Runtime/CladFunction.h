// What clad::gradient returns.
#pragma once

#include "../Differentiator/ArrayRef.h"
#include "Adjoints.h"
#include "Storage.h"

#include <typeinfo>

#if CLAD_HAS_CUDA
#include "KernelContext.h"
#endif

namespace clad {
namespace detail {

/// The object of a parameter of type P, if it may be of a derived class.
template <class P> void *polymorphicObject(std::remove_reference_t<P> &given) {
  if constexpr (!IsPolymorphic<P>)
    return nullptr;
  else if constexpr (std::is_pointer_v<P>)
    return bytesOf(given);
  else
    return addressOf(given);
}

/// The caller's memory that a parameter of type P leads to, if any.
template <class P>
CLAD_HOST_DEVICE void *
memoryOf([[maybe_unused]] std::remove_reference_t<P> &given) {
  if constexpr (std::is_reference_v<P> &&
                std::is_object_v<std::remove_reference_t<P>>)
    return addressOf(given);
  else if constexpr (std::is_convertible_v<P, const volatile void *> &&
                     std::is_pointer_v<P>)
    return bytesOf(given);
  else
    return nullptr;
}

/// Whether \p object is sure to be no more than a T.
template <class T> bool isExactly([[maybe_unused]] T &object) {
#ifdef __cpp_rtti
  return typeid(object) == typeid(T);
#else
  return !std::is_polymorphic_v<T> || std::is_final_v<T>;
#endif
}

/// A view is accepted in place of the pointer to its first element.
template <class D> struct AdjointArgument : Identity<D> {};
template <class T> struct AdjointArgument<array_ref<T>> : Identity<T *> {};
template <class D>
using AsAdjoint = typename AdjointArgument<std::decay_t<D>>::Type;

/// What the results of all requests share.
class Generated {
public:
  CLAD_HOST_DEVICE explicit Generated(Entry entry) {
    if (!entry)
      CLAD_FAIL(ErrorId::NoGradient,
                "no gradient was generated for this call of clad::gradient: "
                "compile with cuclad++, or with clang++ -fplugin=clad.so, or "
                "compile cuclad-gen's output in place of this file");
    else
      entry(derivative);
  }

  CLAD_HOST_DEVICE const char *getCode() const { return derivative.code; }

  CLAD_HOST_DEVICE void dump() const {
    printf("The code is:\n%s\n", derivative.code);
  }

  /// The generated function. Its type depends on the request, so the caller
  /// gives it: `getFunctionPtr<void(double, double *)>()`.
  template <class Function = void()>
  CLAD_HOST_DEVICE Function *getFunctionPtr() const {
    return reinterpret_cast<Function *>(derivative.function);
  }

  friend const Derivative &derivativeOf(const Generated &made) {
    return made.derivative;
  }

protected:
  CLAD_HOST_DEVICE void requireKernel(bool isLaunched) const {
    if (derivative.isKernel && !isLaunched)
      CLAD_FAIL(ErrorId::KernelOrFunction,
                "'%s' is a kernel: call execute_kernel(grid, block, ...) in "
                "place of execute",
                derivative.name);
    if (!derivative.isKernel && isLaunched)
      CLAD_FAIL(ErrorId::KernelOrFunction,
                "'%s' is not a kernel: call execute in place of execute_kernel",
                derivative.name);
  }

  Derivative derivative{};
};

/// The object of a functor or lambda. Held is that object, or a pointer to it.
template <class Held> class KeptObject {
  using Object = std::remove_pointer_t<Held>;

public:
  CLAD_EITHER_SIDE
  CLAD_HOST_DEVICE explicit KeptObject(Held given)
      : held(static_cast<Held &&>(given)) {}

  CLAD_HOST_DEVICE void setObject(Object *other) {
    replacement = other;
    isReplaced = true;
  }
  CLAD_HOST_DEVICE void setObject(Object &other) {
    setObject(clad::address(other));
  }
  CLAD_HOST_DEVICE void clearObject() { setObject(nullptr); }

protected:
  CLAD_HOST_DEVICE Object &object() const {
    if (isReplaced && !replacement)
      CLAD_FAIL(ErrorId::RequestedFunction,
                "the functor's object has been cleared: pass one before the "
                "arguments, or call setObject");
    if constexpr (std::is_pointer_v<Held>)
      return isReplaced ? *replacement : *held;
    else
      return isReplaced ? *replacement : held;
  }

private:
  mutable Held held;
  Object *replacement = nullptr;
  bool isReplaced = false;
};

/// The part that all kinds of target share. P includes the object, if any.
template <class R, class... P> class Gradient : public Generated {
  static_assert(sizeof...(P) <= 64,
                "clad::gradient takes functions of at most 64 parameters "
                "[cuclad-too-many-arguments]");

public:
  using Generated::Generated;

protected:
  /// \p spare is a zeroed adjoint for the object, or null if there is none.
  CLAD_EITHER_SIDE
  template <class... D>
  CLAD_HOST_DEVICE R call(void *spare, P &&...primal, D... adjoint) const {
    requireKernel(false);
    void *adjoints[] = {nullptr, bytesOf(adjoint)...};
    void *const *list =
        check<D...>(adjoints, nullParameters<P...>(primal...), spare);
#ifndef __CUDA_ARCH__
    void *const buffers[] = {memoryOf<P>(primal)..., nullptr};
    checkDistinct(derivative, buffers, list);
    if constexpr ((IsPolymorphic<P> || ...)) {
      void *const objects[] = {polymorphicObject<P>(primal)...};
      checkClasses(derivative, objects, list, spare);
      if (spare && list == adjoints && objects[0])
        requireExact(primal...);
    }
#endif
    return reinterpret_cast<R (*)(P..., void *const *)>(derivative.invoke)(
        static_cast<P>(static_cast<P &&>(primal))..., list);
  }

#if CLAD_HAS_CUDA
  template <class... D>
  void launch(const LaunchConfig &config, P &&...primal, D... adjoint) const {
    requireKernel(true);
    void *adjoints[] = {nullptr, bytesOf(adjoint)...};
    void *const *list =
        check<D...>(adjoints, nullParameters<P...>(primal...), nullptr);
    reinterpret_cast<void (*)(const LaunchConfig &, P..., void *const *)>(
        derivative.invoke)(config, static_cast<P &&>(primal)..., list);
  }
#endif

private:
  template <class Object, class... Rest>
  void requireExact(Object &object, Rest &...) const {
    if (!isExactly(object))
      fail(ErrorId::AdjointArguments, {},
           "the object of '%s' may be of a derived class, so its adjoint "
           "cannot be left out: pass one of that class, before the others",
           derivative.name);
  }

  template <class... D>
  CLAD_HOST_DEVICE void *const *check(void **adjoints, Mask nullable,
                                      void *spare) const {
    const Mask fits[] = {parametersFor<D, P...>()..., 0};
    return checkAdjoints(derivative, adjoints, fits, sizeof...(D), nullable,
                         spare);
  }

protected:
  /// What can be said about adjoints of types D without knowing the request.
  template <class... D> CLAD_HOST_DEVICE static constexpr bool accepts() {
    constexpr bool pointers =
        ((std::is_pointer_v<D> || std::is_null_pointer_v<D>) && ...);
    constexpr bool fewEnough = sizeof...(D) <= sizeof...(P);
    constexpr bool fit = fitSomeRequest<parametersFor<D, P...>()...>();
    static_assert(
        pointers,
        "an adjoint argument must be a pointer or an "
        "array: write &d_x for a parameter x [cuclad-adjoint-arguments]");
    static_assert(!pointers || fewEnough,
                  "too many adjoint arguments: there is one for each "
                  "requested parameter [cuclad-adjoint-arguments]");
    static_assert(!pointers || !fewEnough || fit,
                  "an adjoint argument has the wrong type: adjoints follow the "
                  "order of the parameters, and each points to its parameter's "
                  "type, without const [cuclad-adjoint-arguments]");
    return fit;
  }
};

} // namespace detail

/// The gradient of a function or kernel of type Signature. For a member
/// function, Self is the reference to its object. For a functor or lambda, Held
/// is also given: the object, or a pointer to it.
template <class Signature, class Self = void, class Held = void>
class CladFunction;

template <class R, class... A>
class CladFunction<R(A...), void, void> : public detail::Gradient<R, A...> {
  using Base = detail::Gradient<R, A...>;

public:
  CLAD_HOST_DEVICE explicit CladFunction(detail::Entry entry) : Base(entry) {}

  CLAD_EITHER_SIDE
  template <class... D>
  CLAD_HOST_DEVICE R execute(A... primal, D... adjoint) const {
    if constexpr (Base::template accepts<detail::AsAdjoint<D>...>())
      return this->template call<detail::AsAdjoint<D>...>(
          nullptr, static_cast<A &&>(primal)..., adjoint...);
    else
      __builtin_unreachable();
  }

  CLAD_EITHER_SIDE
  template <class... D>
  CLAD_HOST_DEVICE R operator()(A... primal, D... adjoint) const {
    return execute(static_cast<A &&>(primal)..., adjoint...);
  }

#if CLAD_HAS_CUDA
  template <class... D>
  void execute_kernel(dim3 grid, dim3 block, size_t sharedBytes,
                      cudaStream_t stream, A... primal, D... adjoint) const {
    static_assert(
        std::is_void_v<R>,
        "this function is not a kernel: call "
        "execute in place of execute_kernel [cuclad-kernel-or-function]");
    if constexpr (Base::template accepts<detail::AsAdjoint<D>...>())
      this->template launch<detail::AsAdjoint<D>...>(
          {grid, block, sharedBytes, stream}, static_cast<A &&>(primal)...,
          adjoint...);
  }

  // A literal 0 is also a null pointer, so this must decline the longer form's
  // arguments.
  template <class... D,
            std::enable_if_t<sizeof...(D) <= sizeof...(A) &&
                                 !(std::is_same_v<D, cudaStream_t> || ...),
                             int> = 0>
  void execute_kernel(dim3 grid, dim3 block, A... primal, D... adjoint) const {
    if constexpr (Base::template accepts<detail::AsAdjoint<D>...>())
      this->template launch<detail::AsAdjoint<D>...>(
          {grid, block, 0, nullptr}, static_cast<A &&>(primal)..., adjoint...);
  }
#endif
};

template <class R, class... A, class Self>
class CladFunction<R(A...), Self, void>
    : public detail::Gradient<R, Self, A...> {
  using Base = detail::Gradient<R, Self, A...>;

public:
  CLAD_HOST_DEVICE explicit CladFunction(detail::Entry entry) : Base(entry) {}

  CLAD_EITHER_SIDE
  template <class... D>
  CLAD_HOST_DEVICE R execute(Self object, A... primal, D... adjoint) const {
    Storage<std::remove_reference_t<Self>> spare{};
    if constexpr (Base::template accepts<detail::AsAdjoint<D>...>())
      return this->template call<detail::AsAdjoint<D>...>(
          spare.bytes, object, static_cast<A &&>(primal)..., adjoint...);
    else
      __builtin_unreachable();
  }

  CLAD_EITHER_SIDE
  template <class... D>
  CLAD_HOST_DEVICE R execute(std::remove_reference_t<Self> &&object,
                             A... primal, D... adjoint) const {
    return execute(object, static_cast<A &&>(primal)..., adjoint...);
  }

  CLAD_EITHER_SIDE
  template <class... D>
  CLAD_HOST_DEVICE R operator()(Self object, A... primal, D... adjoint) const {
    return execute(object, static_cast<A &&>(primal)..., adjoint...);
  }
};

template <class R, class... A, class Self, class Held>
class CladFunction<R(A...), Self, Held> : public CladFunction<R(A...), Self>,
                                          public detail::KeptObject<Held> {
  using Base = CladFunction<R(A...), Self>;
  // If the object is among them, the arguments are meant for Base's form.
  template <class... D>
  using IfNoObject =
      std::enable_if_t<!(std::is_same_v<D, std::decay_t<Self>> || ...), int>;

public:
  CLAD_EITHER_SIDE
  CLAD_HOST_DEVICE CladFunction(detail::Entry entry, Held object)
      : Base(entry), detail::KeptObject<Held>(static_cast<Held &&>(object)) {}

  using Base::execute;
  using Base::operator();

  CLAD_EITHER_SIDE
  template <class... D, IfNoObject<D...> = 0>
  CLAD_HOST_DEVICE R execute(A... primal, D... adjoint) const {
    return Base::execute(this->object(), static_cast<A &&>(primal)...,
                         adjoint...);
  }

  CLAD_EITHER_SIDE
  template <class... D, IfNoObject<D...> = 0>
  CLAD_HOST_DEVICE R operator()(A... primal, D... adjoint) const {
    return execute(static_cast<A &&>(primal)..., adjoint...);
  }
};

} // namespace clad
