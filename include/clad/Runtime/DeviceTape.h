// A thread's stack of saved values in a generated kernel.
#pragma once

#include "KernelContext.h"
#include "LocalTape.h"
#include "Warp.h"

namespace clad {

/// Starts in local memory, and continues in a list of chunks borrowed from the
/// launch's workspace. A part of that is a reserve for one block at a time.
/// When the rest runs out, blocks wait their turn for it. The block that has it
/// waits for no other, so it ends, and gives back all that it holds.
class DeviceTape : public detail::WordTape<DeviceTape> {
public:
  __device__ explicit DeviceTape(const KernelContext &context)
      : workspace(context.tape) {}

  __device__ ~DeviceTape() {
    while (chunk != Local)
      shrink();
    if (hasReserve) {
      __threadfence();
      atomicSub(turnOf(workspace), 1);
    }
  }

private:
  friend WordTape;
  using Workspace = detail::TapeWorkspace;
  static constexpr unsigned LocalWords = 64, Local = ~0U;
  /// The word of a chunk that names the chunk before it. Values fill the rest.
  static constexpr unsigned Link = Workspace::ChunkWords - 1;

  __device__ unsigned capacity() const {
    return chunk == Local ? LocalWords : Link;
  }

  __device__ unsigned &wordOfChunk(unsigned i) const {
    return workspace.words[size_t(chunk / 32) * Workspace::GroupWords + i * 32 +
                           chunk % 32];
  }

  __device__ void pushWord(unsigned word) {
    if (used == capacity())
      grow();
    if (chunk == Local)
      local[used++] = word;
    else
      wordOfChunk(used++) = word;
  }

  __device__ unsigned popWord() {
    if (used == 0)
      shrink();
    --used;
    return chunk == Local ? local[used] : wordOfChunk(used);
  }

  __device__ void grow() {
    const unsigned previous = chunk;
    const Claim claimed = claim(workspace, previous, hasReserve);
    chunk = claimed.chunk;
    hasReserve = claimed.hasReserve;
    wordOfChunk(Link) = previous;
    used = 0;
  }

  __device__ void shrink() {
    const unsigned previous = wordOfChunk(Link);
    __threadfence();
    atomicAnd(&workspace.taken[chunk / 32], ~(1U << chunk % 32));
    chunk = previous;
    used = capacity();
  }

  __device__ static unsigned blockNumber() {
    return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  }

  /// Takes a chunk from the \p count groups from \p first on, trying at most
  /// \p tries of them. The lanes of a warp search from the same group, each for
  /// its own column at first, and so tend to end up side by side.
  __device__ static unsigned search(Workspace workspace, unsigned previous,
                                    unsigned first, unsigned count,
                                    unsigned tries) {
    constexpr unsigned ownColumnTries = 8, goldenRatio = 0x9E3779B1;
    const unsigned warp = blockNumber() * 32 + detail::threadInBlock() / 32;
    const unsigned hash = (warp * goldenRatio + previous / 32) * goldenRatio;
    const auto start = unsigned(1ULL * hash * count >> 32);
    for (unsigned i = 0; count && i < ownColumnTries + tries; ++i) {
      const unsigned group = first + (start + i) % count;
      for (unsigned column = detail::laneInWarp();;) {
        const unsigned seen = atomicOr(&workspace.taken[group], 1U << column);
        if (!(seen >> column & 1)) {
          __threadfence();
          return group * 32 + column;
        }
        if (i < ownColumnTries || seen == ~0U)
          break;
        column = __ffs(int(~seen)) - 1;
      }
    }
    return Local;
  }

  /// Its low bits count the threads that use the reserve. The others name their
  /// block.
  __device__ static unsigned *turnOf(Workspace workspace) {
    return workspace.taken + workspace.groups + 1;
  }

  __device__ static void awaitReserve(Workspace workspace) {
    constexpr unsigned userBits = 11, users = (1U << userBits) - 1;
    const unsigned own = blockNumber() << userBits;
    for (unsigned seen = 0;;) {
      const bool isOpen = !(seen & users) || (seen & ~users) == own;
      const unsigned expected = isOpen ? seen : seen & ~users;
      if (!isOpen)
        detail::pause();
      seen =
          atomicCAS(turnOf(workspace), expected, own + (expected & users) + 1);
      if (seen == expected)
        return;
    }
  }

  struct Claim {
    unsigned chunk;
    bool hasReserve;
  };

  __device__ __attribute__((noinline)) static Claim
  claim(Workspace workspace, unsigned previous, bool hasReserve) {
    constexpr unsigned commonTries = 64;
    const unsigned reserve = (workspace.groups + 3) / 4;
    const unsigned common = workspace.groups - reserve;
    unsigned found = Local;
    if (!hasReserve)
      found = search(workspace, previous, 0, common,
                     detail::lesser(common, commonTries));
    if (found != Local)
      return {found, false};
    if (!hasReserve && reserve)
      awaitReserve(workspace);
    found = search(workspace, previous, common, reserve, reserve);
    if (found == Local)
      found = search(workspace, previous, 0, common, common);
    if (found == Local)
      reportExhaustion(workspace);
    return {found, true};
  }

  /// One thread prints. The others give it a while before they end the kernel.
  __device__ static void reportExhaustion(Workspace workspace) {
    enum : unsigned { Silent, Printing, Printed };
    unsigned *state =
        workspace.taken ? workspace.taken + workspace.groups : nullptr;
    if (!state || atomicCAS(state, Silent, Printing) == Silent) {
      printf("cuclad: a kernel's gradient has filled its tape workspace of "
             "%llu bytes: set CUCLAD_TAPE_BYTES to a larger size "
             "[cuclad-out-of-memory]\n",
             4ULL * Workspace::GroupWords * workspace.groups);
      if (state)
        atomicExch(state, Printed);
    }
    for (int i = 0; state && i < 10000; ++i)
      if (atomicOr(state, 0) == Printed)
        break;
    __trap();
  }

  Workspace workspace;
  unsigned chunk = Local, used = 0;
  bool hasReserve = false;
  unsigned local[LocalWords];
};

} // namespace clad
