// What source from cuclad-gen needs in place of the plugin: a way for each call
// of clad::gradient to find its entry, and names for what C++ hides.
#pragma once

#include "Adjoints.h"

// Generated source fits only the headers of its format. A change to anything
// that it mentions raises that number, here and in cuclad-gen.
#ifdef CLAD_EXPORT_FORMAT
#if CLAD_EXPORT_FORMAT < 3
#error                                                                         \
    "this file is from an older cuclad-gen than these headers support: generate it again [cuclad-stale-output]"
#elif CLAD_EXPORT_FORMAT > 3
#error                                                                         \
    "this file is from a newer cuclad-gen than these headers: use the headers that came with it [cuclad-stale-output]"
#endif
#endif

#define CLAD_OTHER_LAYOUT                                                      \
  "this type had another size for cuclad-gen: generate the file again, with "  \
  "the flags of this compile"

namespace clad {

/// Lets any type precede a name, as in `Type<int (*)(int)> f`.
template <class T> using Type = T;

/// Stands for a lambda, or for a local or private class. Only generated code
/// ever sees one.
template <size_t Size, size_t Alignment> struct Opaque {
  alignas(Alignment) unsigned char bytes[Size];
};

namespace detail {

/// A request's second argument, as text.
class Selection {
public:
  CLAD_HOST_DEVICE Selection(const char *given) : names(given) {}
  CLAD_HOST_DEVICE Selection(int position)
      : digits{char(position > 9 ? '0' + position / 10 : 0),
               char('0' + position % 10)} {}

  CLAD_HOST_DEVICE const char *text() const {
    return names ? names : digits + !digits[0];
  }

private:
  const char *names = nullptr;
  char digits[3] = {};
};

/// A request. Key is a pointer to its function or member
/// function, or the Identity of its functor's class.
template <class Key> struct Wanted {
  Key key;
  Selection args;
  /// Which derivative is asked for. Zero for a gradient.
  unsigned variant;
  int line;

  template <class Other>
  CLAD_HOST_DEVICE bool is([[maybe_unused]] Other other,
                           [[maybe_unused]] const char *selection) const {
    if constexpr (std::is_class_v<Key>)
      return std::is_same_v<Key, Other> && selects(selection);
    else if constexpr (std::is_convertible_v<Other, Key> ||
                       std::is_convertible_v<Key, Other>)
      return key == other && selects(selection);
    else
      return false;
  }

  /// For a target without a name. Compilers differ on which of a call's lines
  /// is its own.
  CLAD_HOST_DEVICE bool isOnLines(int first, int last,
                                  const char *selection) const {
    return first <= line && line <= last && selects(selection);
  }

  CLAD_HOST_DEVICE bool selects(const char *selection) const {
    const char *own = args.text();
    size_t i = 0;
    while (selection[i] && selection[i] == own[i])
      ++i;
    return selection[i] == own[i];
  }
};

/// The generated source defines this, after the user's own.
template <class Key>
static CLAD_HOST_DEVICE Entry findExported(const Wanted<Key> &wanted);

// An explicit instantiation may name a private member. That of Expose hands the
// member's address to reveal, whose declaration is meant to be no template.
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301
#endif
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
namespace {

template <Mask Id> struct Hidden {
  friend constexpr auto reveal(Hidden);
};

template <Mask Id, class Pointer, Pointer Member> struct Expose {
  friend constexpr auto reveal(Hidden<Id>) { return Member; }
};

} // namespace
#pragma GCC diagnostic pop
#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif

} // namespace detail
} // namespace clad
