// A thread's stack of saved values, where there is no launcher to give it room.
#pragma once

#include "Error.h"
#include "Storage.h"

namespace clad {
namespace detail {

/// Gives push and pop of any scalar to a stack of 32-bit words, the unit in
/// which a device interleaves memory between threads.
template <class Stack> class WordTape {
public:
  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  template <class T> CLAD_HOST_DEVICE void push(T value) {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, addressOf(value), sizeof(T));
    for (unsigned word : words)
      static_cast<Stack *>(this)->pushWord(word);
  }

  template <class T> CLAD_HOST_DEVICE T pop() {
    constexpr int count = (sizeof(T) + 3) / 4;
    unsigned words[count];
    for (int i = count - 1; i >= 0; --i)
      words[i] = static_cast<Stack *>(this)->popWord();
    Storage<T> value;
    memcpy(value.bytes, words, sizeof(T));
    return *value.get();
  }
  // NOLINTEND(bugprone-sizeof-expression)

  WordTape(const WordTape &) = delete;
  WordTape &operator=(const WordTape &) = delete;

private:
  friend Stack;
  WordTape() = default;
};

} // namespace detail

class LocalTape : public detail::WordTape<LocalTape> {
public:
  // Not defaulted, or `LocalTape tape{}` would zero the words.
  CLAD_HOST_DEVICE LocalTape() {}

private:
  friend WordTape;
  static constexpr unsigned Capacity = 1024;

  CLAD_HOST_DEVICE void pushWord(unsigned word) {
    if (used == Capacity)
      CLAD_FAIL(ErrorId::OutOfMemory,
                "a gradient called inside a kernel needs more than its 4 KB of "
                "tape: differentiate the whole kernel instead");
    words[used++] = word;
  }

  CLAD_HOST_DEVICE unsigned popWord() { return words[--used]; }

  unsigned used = 0;
  unsigned words[Capacity];
};

} // namespace clad
