// Checks the adjoint arguments of a call against the parameters requested.
#pragma once

#include "Error.h"

#include <cstring>
#include <type_traits>

namespace clad::detail {

using Mask = unsigned long long;

/// What the plugin generated for one request.
struct Derivative {
  /// Really `R (*)(P..., void *const *adjoints)`; for a kernel, a
  /// `const LaunchConfig &` comes first.
  void (*invoke)();
  void (*function)();
  const char *code;
  const char *name;
  /// Bit i: parameter i has an adjoint. An object is parameter 0.
  Mask requested;
  bool isKernel;
  /// Parameter 0 points to floating-point data, so zeroes cannot stand in for
  /// its adjoint.
  bool firstHoldsBuffers = false;
  /// Their names, with commas between.
  const char *parameters = "";
};

using Entry = void (*)(Derivative &);

/// T without const or volatile at any level.
template <class T> struct Unqualify : Identity<T> {};
template <class T>
using Unqualified = typename Unqualify<std::remove_cv_t<T>>::Type;
template <class T> struct Unqualify<T *> : Identity<Unqualified<T> *> {};
template <class T, size_t N>
struct Unqualify<T[N]> : Identity<Unqualified<T>[N]> {};

/// Whether a parameter of type P may lead to an object of a derived class.
template <class P, class = void> inline constexpr bool IsPolymorphic = false;
template <class T>
inline constexpr bool IsPolymorphic<T *, std::void_t<char[sizeof(T)]>> =
    std::is_polymorphic_v<T>;
template <class T>
inline constexpr bool IsPolymorphic<T &> =
    std::is_class_v<T> && IsPolymorphic<T *>;
template <class T>
inline constexpr bool IsPolymorphic<T &&> = IsPolymorphic<T &>;

/// Whether an argument of type D can be the adjoint of a parameter of type P.
template <class P, class D> CLAD_HOST_DEVICE constexpr bool isAdjointOf() {
  using Value = Unqualified<std::remove_reference_t<P>>;
  using Given = Unqualified<D>;
  if constexpr (std::is_null_pointer_v<D>)
    return std::is_pointer_v<P>;
  else if constexpr (!std::is_pointer_v<D> ||
                     std::is_const_v<std::remove_pointer_t<D>>)
    return false;
  else if constexpr (IsPolymorphic<P>)
    return std::is_convertible_v<Given, std::remove_pointer_t<Value> *>;
  else if constexpr (std::is_pointer_v<P>)
    return std::is_same_v<Given, Value> || std::is_same_v<Value, void *> ||
           std::is_same_v<std::remove_extent_t<std::remove_pointer_t<Given>> *,
                          Value>;
  else
    return std::is_same_v<Given, Value *> ||
           (std::is_array_v<Value> &&
            std::is_same_v<Given, std::decay_t<Value>>);
}

/// The parameters whose adjoint a D can be.
template <class D, class... P> CLAD_HOST_DEVICE constexpr Mask parametersFor() {
  const bool fits[] = {isAdjointOf<P, D>()..., false};
  Mask mask = 0;
  for (size_t i = 0; i != sizeof...(P); ++i)
    mask |= Mask(fits[i]) << i;
  return mask;
}

/// Whether some request would take adjoints with these parametersFor masks.
template <Mask... Fits> CLAD_HOST_DEVICE constexpr bool fitSomeRequest() {
  const Mask fits[] = {Fits..., 0};
  Mask later = ~Mask(0);
  for (size_t i = 0; i != sizeof...(Fits); ++i) {
    const Mask choices = fits[i] & later;
    if (!choices)
      return false;
    later = ~(choices ^ (choices - 1));
  }
  return true;
}

/// The parameters that are null pointers, and so may have null adjoints.
template <class... P>
CLAD_HOST_DEVICE Mask nullParameters(const std::remove_reference_t<P> &...p) {
  [[maybe_unused]] auto isNull = [](auto isPointer, const auto &value) {
    if constexpr (decltype(isPointer)::value)
      return value == nullptr;
    else
      return false;
  };
  const bool nulls[] = {isNull(std::is_pointer<P>(), p)..., false};
  Mask mask = 0;
  for (size_t i = 0; i != sizeof...(P); ++i)
    mask |= Mask(nulls[i]) << i;
  return mask;
}

CLAD_HOST_DEVICE inline int countBits(Mask mask) {
  int count = 0;
  for (; mask; mask &= mask - 1)
    ++count;
  return count;
}

/// Checks the \p count adjoints in adjoints[1...], and returns where the list
/// for Derivative::invoke starts. An object's adjoint is optional: \p spare, if
/// there is an object, stands in for it at adjoints[0].
CLAD_HOST_DEVICE inline void *const *checkAdjoints(const Derivative &derivative,
                                                   void **adjoints,
                                                   const Mask *fits, int count,
                                                   Mask nullable, void *spare) {
  Mask rest = derivative.requested;
  void *const *list = adjoints + 1;
  int next = 0;
  if (spare) {
    const int others = countBits(rest >> 1);
    if ((rest & 1) && count == others && !(fits[0] & 1 && fits[0] < 2)) {
      if (derivative.firstHoldsBuffers)
        CLAD_FAIL(ErrorId::AdjointArguments,
                  "the object of '%s' points to floating-point data, so its "
                  "adjoint cannot "
                  "be left out: pass one of the same shape, before the others",
                  derivative.name);
      adjoints[0] = spare;
      rest &= ~Mask(1);
      --list;
    } else if (!(rest & 1) && count == others + 1 && (fits[0] & 1)) {
      ++next;
      ++list;
    }
  }
  if (count - next != countBits(rest))
    CLAD_FAIL(ErrorId::AdjointArguments,
              "the gradient of '%s' takes %d adjoint arguments, one for each "
              "requested parameter, but was given %d",
              derivative.name, countBits(derivative.requested), count);
  for (; rest; rest &= rest - 1, ++next) {
    const Mask bit = rest & ~(rest - 1);
    if (!(fits[next] & bit))
      CLAD_FAIL(ErrorId::AdjointArguments,
                "adjoint argument %d of the gradient of '%s' has the wrong "
                "type: adjoints follow the order of the parameters, and each "
                "points to its parameter's type",
                next + 1, derivative.name);
    if (!adjoints[next + 1] && !(nullable & bit))
      CLAD_FAIL(ErrorId::AdjointArguments,
                "adjoint argument %d of the gradient of '%s' is null: leave "
                "the parameter out of the request if it needs no adjoint",
                next + 1, derivative.name);
  }
  return list;
}

/// \p buffers has each parameter's pointer, or null.
inline void checkDistinct(const Derivative &derivative, void *const *buffers,
                          void *const *adjoints) {
  int next = 0;
  for (Mask rest = derivative.requested; rest; rest >>= 1, ++buffers)
    if (rest & 1 && adjoints[next++] == *buffers && *buffers)
      fail(ErrorId::AdjointArguments, {},
           "a buffer was given to the gradient of '%s' as its own adjoint: "
           "pass another of the same size",
           derivative.name);
}

/// An override adds to the fields of its own class, so an adjoint must have
/// them too. \p objects has each parameter's object if that is polymorphic.
inline void checkClasses(const Derivative &derivative, void *const *objects,
                         void *const *adjoints, const void *spare) {
  int next = 0;
  for (Mask rest = derivative.requested; rest; rest >>= 1, ++objects) {
    const void *adjoint = rest & 1 ? adjoints[next++] : nullptr;
    // Such objects start with a pointer to their class's table.
    if (*objects && adjoint && adjoint != spare &&
        std::memcmp(*objects, adjoint, sizeof(void *)) != 0)
      fail(ErrorId::AdjointArguments, {},
           "an adjoint of the gradient of '%s' is of another class than its "
           "object: pass one of the same class, as a pointer to the "
           "parameter's",
           derivative.name);
  }
}

} // namespace clad::detail
