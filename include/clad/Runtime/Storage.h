// Objects as bytes. Generated code has no constructors or destructors left in
// it, so it declares room for an object and reaches the fields by offset.
#pragma once

#include "Error.h"

#include <cstring>
#include <new>
#include <type_traits>

// T is often a pointer here, and its own size is what is meant.
// NOLINTBEGIN(bugprone-sizeof-expression)

namespace clad {

/// Like std::addressof, but also for an xvalue, and in device code.
template <class T>
CLAD_HOST_DEVICE constexpr std::remove_reference_t<T> *address(T &&object) {
  return __builtin_addressof(object);
}

/// std::move, for device code too.
template <class T> CLAD_HOST_DEVICE constexpr T &&moved(T &object) {
  return static_cast<T &&>(object);
}

/// Runs the destructor of `*p`. An array's elements go last to first.
CLAD_EITHER_SIDE
template <class T> CLAD_HOST_DEVICE void destroy(T *p) {
  if constexpr (std::is_array_v<T>) {
    for (size_t i = std::extent_v<T>; i-- > 0;)
      clad::destroy(*p + i);
  } else if constexpr (std::is_polymorphic_v<T>) {
    // It may be the base of an object that is being destroyed.
    p->T::~T();
  } else {
    p->~T();
  }
}

/// The hidden field of an object with virtual functions.
using VirtualTable = const void *const *;

/// Runs the destructor of the whole object that `*p` is a part of.
CLAD_EITHER_SIDE
template <class T> CLAD_HOST_DEVICE void destroy_whole(T *p) { p->~T(); }

/// How many bytes from `*p` its whole object starts.
template <class T> long whole_offset(T *p) {
  return detail::bytesOf(dynamic_cast<const volatile void *>(p)) -
         detail::bytesOf(p);
}

CLAD_HOST_DEVICE inline long bytes_between(const volatile void *from,
                                           const volatile void *to) {
  return detail::bytesOf(to) - detail::bytesOf(from);
}

/// What a virtual call does if its object's class is none that was compiled.
CLAD_HOST_DEVICE inline void unknown_override(const char *name) {
  CLAD_FAIL(ErrorId::VirtualCall,
            "cannot differentiate the virtual call of '%s': the class of "
            "its object is not defined where the gradient is requested",
            name);
}

/// The same for a pointer to a function.
CLAD_HOST_DEVICE inline void unknown_function() {
  CLAD_FAIL(ErrorId::FunctionPointer,
            "cannot differentiate a call through a pointer to a function whose "
            "address is not taken where the gradient is requested");
}

CLAD_HOST_DEVICE inline void pointer_calls_too_deep() {
  CLAD_FAIL(ErrorId::FunctionPointer,
            "cannot differentiate calls through function pointers that are "
            "nested more than 3 deep");
}

/// Reals that one instruction loads or stores, as those of a `float4` are.
template <class T, size_t Count> struct alignas(Count * sizeof(T)) Vector {
  T lanes[Count];
};

/// `new[]` keeps this in front of objects that have destructors.
CLAD_HOST_DEVICE inline size_t &array_length(const volatile void *first) {
  return reinterpret_cast<size_t *>(detail::bytesOf(first))[-1];
}

namespace detail {

template <class T> CLAD_HOST_DEVICE void *addressOf(T &object) {
  return bytesOf(clad::address(object));
}

} // namespace detail

/// Room for a T. `Storage<T> s;` leaves it as it is; `Storage<T> s{};` zeroes
/// it.
template <class T> struct Storage {
  alignas(T) unsigned char bytes[sizeof(T)];

  CLAD_HOST_DEVICE T *get() { return reinterpret_cast<T *>(bytes); }
  CLAD_HOST_DEVICE const T *get() const {
    return reinterpret_cast<const T *>(bytes);
  }
};

/// Destroys an object if an exception passes while that is alive.
class Guard : detail::Immovable {
public:
  ~Guard() {
    if (object)
      destructor(object, run);
  }

  template <class T, class Run> void watch(T *constructed, Run &owner) {
    object = detail::bytesOf(constructed);
    run = &owner;
    destructor = [](void *p, void *r) {
      // It may still be using the object's streams and buffers.
      static_cast<Run *>(r)->abandon();
      destroyOnHost(static_cast<T *>(p));
    };
  }
  void dismiss() { object = nullptr; }

private:
  // nvcc warns if clad::destroy meets a class that only the host has.
  template <class T> static void destroyOnHost(T *p) {
    if constexpr (std::is_array_v<T>) {
      for (size_t i = std::extent_v<T>; i-- > 0;)
        destroyOnHost(*p + i);
    } else {
      p->~T();
    }
  }

  void *object = nullptr, *run = nullptr;
  void (*destructor)(void *, void *) = nullptr;
};

template <class T>
CLAD_HOST_DEVICE T *field(const volatile void *object, long byteOffset) {
  return reinterpret_cast<T *>(detail::bytesOf(object) + byteOffset);
}

template <class To, class From> CLAD_HOST_DEVICE To bit_cast(const From &from) {
  static_assert(sizeof(To) == sizeof(From), "bit_cast needs equal sizes");
  Storage<To> to;
  memcpy(to.bytes, detail::addressOf(from), sizeof(To));
  return *to.get();
}

template <class T> CLAD_HOST_DEVICE void zero(T &object) {
  if constexpr (std::is_scalar_v<T> && !std::is_const_v<T>)
    object = std::remove_cv_t<T>();
  else
    memset(detail::addressOf(object), 0, sizeof(T));
}

template <class T>
CLAD_HOST_DEVICE void copy(T &to, const detail::NonDeduced<T> &from) {
  if (detail::addressOf(to) != detail::addressOf(from))
    memcpy(detail::addressOf(to), detail::addressOf(from), sizeof(T));
}

/// Unlike a memcpy, this lets one of the arrays live in registers.
template <class T> CLAD_HOST_DEVICE void copy_scalars(T &to, const T &from) {
  if constexpr (std::is_array_v<T>) {
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
    for (size_t i = 0; i < std::extent_v<T>; ++i)
      clad::copy_scalars(to[i], from[i]);
  } else {
    to = from;
  }
}

/// Reads an adjoint and zeroes it, as the reverse of a store does.
template <class T> CLAD_HOST_DEVICE std::remove_cv_t<T> take(T *p) {
  std::remove_cv_t<T> value = *p;
  clad::zero(*p);
  return value;
}

namespace detail {

template <class T, class = void> inline constexpr bool IsRange = false;
template <class T>
inline constexpr bool
    IsRange<T, std::void_t<decltype(std::declval<T &>().begin() !=
                                    std::declval<T &>().end())>> = true;

} // namespace detail

/// Zeroes an adjoint for the caller. A container keeps its size.
CLAD_EITHER_SIDE
template <class T> CLAD_HOST_DEVICE void zero_init(T &adjoint) {
  if constexpr (std::is_array_v<T> || detail::IsRange<T>) {
    for (auto &element : adjoint)
      clad::zero_init(element);
  } else {
    static_assert(std::is_trivially_destructible_v<T> &&
                      !std::is_polymorphic_v<T>,
                  "clad::zero_init cannot tell which bytes of this class are "
                  "numbers: zero its fields one by one");
    clad::zero(adjoint);
  }
}

CLAD_EITHER_SIDE
template <class T> CLAD_HOST_DEVICE void zero_init(T *adjoints, size_t count) {
  for (size_t i = 0; i < count; ++i)
    clad::zero_init(adjoints[i]);
}

/// A zero of the same shape.
CLAD_EITHER_SIDE
template <class T> CLAD_HOST_DEVICE T zero_like(const T &model) {
  T made = model;
  clad::zero_init(made);
  return made;
}

} // namespace clad

// NOLINTEND(bugprone-sizeof-expression)
