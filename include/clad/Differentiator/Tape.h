// clad::tape, a stack for users' own rules. Generated code has other tapes.
#pragma once

#include "../Runtime/Storage.h"

namespace clad {

/// An element stays where it is until it is popped.
template <class T> class tape {
public:
  tape() = default;
  tape(const tape &) = delete;
  tape &operator=(const tape &) = delete;
  CLAD_HOST_DEVICE ~tape() {
    while (count)
      pop_back();
    delete spare;
  }

  CLAD_HOST_DEVICE size_t size() const { return count; }
  CLAD_HOST_DEVICE bool empty() const { return !count; }
  CLAD_HOST_DEVICE T &back() const {
    return *top->slots[(count - 1) % ChunkLength].get();
  }

  template <class... A> CLAD_HOST_DEVICE T &emplace_back(A &&...arguments) {
    const size_t at = count % ChunkLength;
    if (!at && !spare)
      spare = new Chunk;
    T *made = ::new (static_cast<void *>((at ? top : spare)->slots + at))
        T(static_cast<A &&>(arguments)...);
    if (!at) {
      spare->below = top;
      top = spare;
      spare = nullptr;
    }
    ++count;
    return *made;
  }

  CLAD_HOST_DEVICE void pop_back() {
    clad::destroy(clad::address(back()));
    if (--count % ChunkLength)
      return;
    delete spare;
    spare = top;
    top = top->below;
  }

private:
  static constexpr size_t ChunkLength = 64;
  struct Chunk {
    Chunk *below;
    Storage<T> slots[ChunkLength];
  };

  /// With a spare, a stack that hovers at a chunk's edge allocates nothing.
  Chunk *top = nullptr, *spare = nullptr;
  size_t count = 0;
};

template <class T, class... A>
CLAD_HOST_DEVICE T &push(tape<T> &stack, A &&...arguments) {
  return stack.emplace_back(static_cast<A &&>(arguments)...);
}

template <class T> CLAD_HOST_DEVICE T &back(tape<T> &stack) {
  return stack.back();
}

template <class T> CLAD_HOST_DEVICE T pop(tape<T> &stack) {
  T value = clad::moved(stack.back());
  stack.pop_back();
  return value;
}

} // namespace clad
