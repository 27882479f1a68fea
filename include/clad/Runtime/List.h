// A growable array. Every file that uses cuclad parses the run-time support,
// and std::vector would be instantiated there once for each element type.
#pragma once

#include "Error.h"

#include <cstring>

namespace clad::detail {

/// T must be trivially copyable.
template <class T> class List : Immovable {
public:
  List() = default;
  ~List() { std::free(static_cast<void *>(items)); }

  size_t size() const { return count; }
  bool empty() const { return count == 0; }
  T *begin() const { return items; }
  T *end() const { return items + count; }
  T &operator[](size_t i) const { return items[i]; }
  T &back() const { return items[count - 1]; }

  /// The length of the prefix that satisfies \p test, which no later item may.
  template <class Test> size_t countWhile(Test test) const {
    size_t low = 0;
    for (size_t high = count; low < high;) {
      const size_t middle = (low + high) / 2;
      if (test(items[middle]))
        low = middle + 1;
      else
        high = middle;
    }
    return low;
  }

  /// After this, \p more pushes or inserts cannot fail. Call it before
  /// acquiring a resource that a new element will own.
  void makeRoom(size_t more = 1) {
    if (count + more <= capacity)
      return;
    const size_t bytes = (2 * capacity + 3 + more) * ItemBytes;
    items = static_cast<T *>(
        allocated(std::realloc(static_cast<void *>(items), bytes), bytes));
    capacity = bytes / ItemBytes;
  }

  T &push(T item) {
    makeRoom();
    return items[count++] = item;
  }

  T pop() { return items[--count]; }
  void clear() { count = 0; }

  void insert(size_t at, T item) {
    makeRoom();
    shift(at + 1, at);
    items[at] = item;
    ++count;
  }

  void erase(size_t at) {
    shift(at, at + 1);
    --count;
  }

private:
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer.
  static constexpr size_t ItemBytes = sizeof(T);

  void shift(size_t to, size_t from) {
    std::memmove(static_cast<void *>(items + to),
                 static_cast<void *>(items + from), (count - from) * ItemBytes);
  }

  T *items = nullptr;
  size_t count = 0, capacity = 0;
};

} // namespace clad::detail
