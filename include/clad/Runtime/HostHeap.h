// A gradient call's ordinary host allocations.
#pragma once

#include "List.h"

#include <malloc.h>
#include <new>

namespace clad::detail {

/// The reverse sweep may still read what the forward sweep frees, so releases
/// wait for the end of the call.
class HostHeap : Immovable {
public:
  void *malloc(size_t bytes) {
    makeRoom();
    return own(std::malloc(bytes), bytes, Kind::Malloc);
  }
  void *calloc(size_t count, size_t size) {
    makeRoom();
    return own(std::calloc(count, size), count * size, Kind::Malloc);
  }
  void *operatorNew(size_t bytes) {
    makeRoom();
    return own(::operator new(bytes), bytes, Kind::New);
  }
  void *operatorNewArray(size_t bytes) {
    makeRoom();
    return own(::operator new[](bytes), bytes, Kind::NewArray);
  }

  void free(const volatile void *p) { defer(p, Kind::Malloc); }
  void operatorDelete(const volatile void *p) { defer(p, Kind::New); }
  void operatorDeleteArray(const volatile void *p) { defer(p, Kind::NewArray); }

  /// The start and the size of what was allocated around \p p, or zeros.
  void findExtent(const volatile void *p, char *&base, size_t &bytes) const {
    const Piece *piece = find(p);
    if (!piece) // Perhaps the end of a range.
      piece = find(bytesOf(p) - 1);
    base = piece ? piece->base : nullptr;
    bytes = piece ? piece->bytes : 0;
  }

  /// How much of what \p p leads to a `realloc` to \p bytes carries over.
  size_t bytesKept(void *p, size_t bytes) const {
    const Piece *piece = find(p);
    const size_t had = piece ? piece->bytes : malloc_usable_size(p);
    return had < bytes ? had : bytes;
  }

protected:
  HostHeap() = default;

  /// Without finishHost, an exception is passing, and the function has lost its
  /// chance to release what it allocated.
  ~HostHeap() {
    if (!owned.empty() && !released.empty())
      std::qsort(released.begin(), released.size(), sizeof(Piece), byAddress);
    for (const Piece &piece : owned)
      if (!piece.escaped &&
          (released.empty() ||
           !std::bsearch(&piece, released.begin(), released.size(),
                         sizeof(Piece), byAddress)))
        release(piece);
    finishHost();
  }

  void finishHost() {
    owned.clear();
    for (const Piece &piece : released)
      release(piece);
    released.clear();
  }

  /// Null unless \p p is in memory that was allocated here.
  void *hostShadow(const volatile void *p) {
    Piece *piece = find(p);
    if (!piece)
      return nullptr;
    if (!piece->shadow) {
      released.makeRoom();
      const size_t bytes = greater(piece->bytes, 1);
      piece->shadow = bytesOf(allocated(std::calloc(bytes, 1), bytes));
      defer(piece->shadow, Kind::Malloc);
    }
    return piece->shadow + (bytesOf(p) - piece->base);
  }

  void hostEscapes(const volatile void *p) {
    if (Piece *piece = find(p))
      piece->escaped = true;
  }

  [[noreturn]] static void failOnShadow() {
    fail({}, "a shadow was requested for memory that the function did not "
             "allocate");
  }

private:
  enum class Kind : unsigned char { Malloc, New, NewArray };

  struct Piece {
    char *base;
    Kind kind;
    size_t bytes = 0;
    char *shadow = nullptr;
    bool escaped = false;
  };

  /// For the releases of each piece and its shadow too: an inlined destructor
  /// must not be cut short.
  void makeRoom() {
    owned.makeRoom();
    released.makeRoom(2 * owned.size() + 2);
  }

  void *own(void *p, size_t bytes, Kind kind) {
    if (p)
      owned.push({bytesOf(p), kind, bytes});
    return p;
  }

  void defer(const volatile void *p, Kind kind) {
    if (p)
      released.push({bytesOf(p), kind});
  }

  /// From the back: callers ask about what they have just allocated.
  Piece *find(const volatile void *p) const {
    for (size_t i = owned.size(); i-- > 0;)
      if (reinterpret_cast<size_t>(p) -
              reinterpret_cast<size_t>(owned[i].base) <
          greater(owned[i].bytes, 1))
        return &owned[i];
    return nullptr;
  }

  static int byAddress(const void *a, const void *b) {
    const auto x =
        reinterpret_cast<size_t>(static_cast<const Piece *>(a)->base);
    const auto y =
        reinterpret_cast<size_t>(static_cast<const Piece *>(b)->base);
    return (x > y) - (x < y);
  }

  static void release(const Piece &piece) {
    if (piece.kind == Kind::Malloc)
      std::free(piece.base);
    else if (piece.kind == Kind::New)
      ::operator delete(piece.base);
    else
      ::operator delete[](piece.base);
  }

  List<Piece> owned, released;
};

} // namespace clad::detail
