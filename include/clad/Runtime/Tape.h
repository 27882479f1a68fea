// The host's stack of values that the forward sweep saves for the reverse one.
#pragma once

#include "Error.h"
#include "Storage.h"

namespace clad {

class Tape : detail::Immovable {
public:
  Tape() = default;
  ~Tape() {
    if (bottom != first)
      std::free(bottom);
  }

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  template <class T> void push(T value) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (size_t(limit - top) < sizeof(T))
      grow(sizeof(T));
    std::memcpy(top, detail::addressOf(value), sizeof(T));
    top += sizeof(T);
  }

  template <class T> T pop() {
    Storage<T> value;
    top -= sizeof(T);
    std::memcpy(value.bytes, top, sizeof(T));
    return *value.get();
  }
  // NOLINTEND(bugprone-sizeof-expression)

  const char *data() const { return bottom; }
  size_t size() const { return top - bottom; }
  bool empty() const { return top == bottom; }

private:
  // One block, so that pop needs no test. realloc moves large ones by
  // remapping.
  __attribute__((noinline)) void grow(size_t needed) {
    const size_t used = top - bottom, bytes = 2 * (limit - bottom) + needed;
    const bool onHeap = bottom != first;
    void *block = std::realloc(onHeap ? bottom : nullptr, bytes);
    bottom = static_cast<char *>(detail::allocated(block, bytes));
    if (!onHeap)
      std::memcpy(bottom, first, used);
    top = bottom + used;
    limit = bottom + bytes;
  }

  char first[512];
  char *bottom = first, *top = first, *limit = first + sizeof(first);
};

} // namespace clad
