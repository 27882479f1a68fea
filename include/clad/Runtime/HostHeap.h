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

  void *alignedAlloc(size_t alignment, size_t bytes) {
    makeRoom();
    return own(memalign(alignment, bytes), bytes, Kind::Malloc, alignment);
  }
  void *operatorNew(size_t bytes, size_t alignment) {
    makeRoom();
    return own(::operator new(bytes, std::align_val_t(alignment)), bytes,
               Kind::New, alignment);
  }
  void *operatorNewArray(size_t bytes, size_t alignment) {
    makeRoom();
    return own(::operator new[](bytes, std::align_val_t(alignment)), bytes,
               Kind::NewArray, alignment);
  }
  /// Zeros that last until the call ends. Any object may start on a page.
  void *zeros(size_t bytes, size_t alignment = 4096) {
    released.makeRoom();
    char *room = bytesOf(allocated(std::calloc(bytes + alignment, 1), bytes));
    defer(room, Kind::Malloc);
    return alignment ? room + -reinterpret_cast<size_t>(room) % alignment
                     : room;
  }

  void free(const volatile void *p) { defer(p, Kind::Malloc); }
  void operatorDelete(const volatile void *p, size_t alignment = 0) {
    defer(p, Kind::New, alignment);
  }
  void operatorDeleteArray(const volatile void *p, size_t alignment = 0) {
    defer(p, Kind::NewArray, alignment);
  }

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
    if (!piece->shadow)
      piece->shadow =
          bytesOf(zeros(greater(piece->bytes, 1), piece->alignment));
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
    /// Zero unless one was asked for.
    size_t alignment = 0;
    char *shadow = nullptr;
    bool escaped = false;
  };

  /// For the releases of each piece and its shadow too: an inlined destructor
  /// must not be cut short.
  void makeRoom() {
    owned.makeRoom();
    released.makeRoom(2 * owned.size() + 2);
  }

  void *own(void *p, size_t bytes, Kind kind, size_t alignment = 0) {
    if (p)
      owned.push({bytesOf(p), kind, bytes, alignment});
    return p;
  }

  void defer(const volatile void *p, Kind kind, size_t alignment = 0) {
    if (p)
      released.push({bytesOf(p), kind, 0, alignment});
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
    else if (piece.alignment && piece.kind == Kind::New)
      ::operator delete(piece.base, std::align_val_t(piece.alignment));
    else if (piece.alignment)
      ::operator delete[](piece.base, std::align_val_t(piece.alignment));
    else if (piece.kind == Kind::New)
      ::operator delete(piece.base);
    else
      ::operator delete[](piece.base);
  }

  List<Piece> owned, released;
};

} // namespace clad::detail
