// The types that custom rules take and return, and rules made of others.
#pragma once

#include "Storage.h"

namespace clad {

template <class T, class U> struct ValueAndPushforward {
  T value;
  U pushforward;

  template <class V, class W>
  CLAD_HOST_DEVICE operator ValueAndPushforward<V, W>() const {
    return {static_cast<V>(value), static_cast<W>(pushforward)};
  }
};

template <class T, class U> struct ValueAndAdjoint {
  T value;
  U adjoint;
};

/// What a `_reverse_forw` leaves for its pullback.
template <class T> struct pullback_state {
  T data;
};

/// Remembers the bytes of variables, and puts them back.
class restore_tracker {
public:
  restore_tracker() = default;
  restore_tracker(const restore_tracker &) = delete;
  ~restore_tracker() { unwind(false); }

  template <class T> void store(const T &variable) {
    if (!keeps)
      return;
    latest = new Saved{latest, const_cast<T *>(__builtin_addressof(variable)),
                       new char[sizeof(T)], sizeof(T)};
    __builtin_memcpy(latest->bytes, latest->address, sizeof(T));
  }

  /// A variable that was stored twice gets its first value.
  void restore() { unwind(true); }

private:
  struct Saved {
    Saved *earlier;
    void *address;
    char *bytes;
    size_t size;
  };

  void unwind(bool restores) {
    while (Saved *each = latest) {
      if (restores)
        __builtin_memcpy(each->address, each->bytes, each->size);
      latest = each->earlier;
      delete[] each->bytes;
      delete each;
    }
  }

  Saved *latest = nullptr;
  /// A gradient saves what it needs by itself, so its rules get a zeroed
  /// object.
  bool keeps = true;
};

/// Names the class that a constructor's rule is for.
template <class T> struct Tag {};
template <class T> using ConstructorPushforwardTag = Tag<T>;
template <class T> using ConstructorReverseForwTag = Tag<T>;

namespace detail {
/// For the plugin, which has Clang deduce the type.
template <class T> Tag<T> tagOf(T *);
} // namespace detail

/// The pullback of a function of numbers, from its pushforward.
template <class R, class... A> class Transposed {
public:
  CLAD_EITHER_SIDE
  template <auto Pushforward>
  CLAD_HOST_DEVICE static void pullback(A... arguments, R seed,
                                        A *...adjoints) {
    const void *const all[] = {adjoints...};
    for (const void *along : all) {
      const R term =
          seed * slope<Pushforward>(arguments..., A(adjoints == along)...);
      ((*adjoints += adjoints == along ? A(term) : A(0)), ...);
    }
  }

private:
  CLAD_EITHER_SIDE
  template <auto Pushforward>
  CLAD_HOST_DEVICE static R slope(A... arguments, A... tangents) {
    return Pushforward(arguments..., tangents...).pushforward;
  }
};

/// For a function that only finds an address.
template <class... A> CLAD_HOST_DEVICE void no_pullback(A &&...) {}

/// Calls a pullback that a functor has as a member.
CLAD_EITHER_SIDE
template <auto Pullback, class Object, class... A>
CLAD_HOST_DEVICE void member_rule(Object *self, A &&...rest) {
  (self->*Pullback)(rest...);
}

/// Calls the pullback of a constructor with \p Count parameters. What the
/// object held before has no adjoint.
CLAD_EITHER_SIDE
template <auto Pullback, int Count, class Object, class... A>
CLAD_HOST_DEVICE void constructor_rule(Object *, A &&...rest) {
  Pullback(rest...);
  int position = 0;
  auto clear = [&]([[maybe_unused]] auto &each) {
    if constexpr (std::is_same_v<std::decay_t<decltype(each)>, Object *>)
      if (position == Count)
        clad::zero(*each);
    ++position;
  };
  (clear(rest), ...);
}

} // namespace clad
