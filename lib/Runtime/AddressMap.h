// Shadows of ordinary host memory, found by its address alone.
#pragma once

#include "clad/Runtime/Error.h"

#include <map>
#include <memory>

namespace clad::detail {

/// Such memory has no length that could be asked for, so it is shadowed a page
/// at a time, when the reverse sweep first touches it.
class AddressMap : Immovable {
public:
  /// Makes the shadow of \p range one piece, as the adjoint of a copy needs.
  /// Call it before any shadowAt.
  void join(Extent range);

  /// The zeroed shadow of the \p bytes at \p p.
  char *shadowAt(const volatile void *p, size_t bytes);

private:
  static constexpr size_t PageBytes = 4096;

  /// Whole pages that lie side by side.
  struct Piece {
    size_t start;
    std::unique_ptr<char, void (*)(void *)> shadow = {nullptr, std::free};
  };

  /// By the address after each.
  std::map<size_t, Piece> pieces;
};

} // namespace clad::detail
