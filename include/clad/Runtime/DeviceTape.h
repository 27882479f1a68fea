// A thread's stack of saved values in device code.
#pragma once

#include "KernelContext.h"
#include "Storage.h"
#include "Warp.h"

/// What the gradients that a file requests inside kernels have for their tapes.
#ifndef CLAD_TAPE_POOL_BYTES
#define CLAD_TAPE_POOL_BYTES (64 << 20)
#endif

namespace clad {
namespace detail {

__device__ inline unsigned long long blockInGrid() {
  return blockIdx.x + 1ULL * gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
}

/// Waits until \p turn is free or belongs to \p party. Its low bits count the
/// threads that have it, and the others name their party.
__device__ inline void awaitTurn(unsigned long long *turn,
                                 unsigned long long party) {
  constexpr unsigned long long userBits = 11, users = (1 << userBits) - 1;
  const unsigned long long own = party << userBits;
  for (unsigned long long seen = 0;;) {
    const bool isOpen = !(seen & users) || (seen & ~users) == own;
    const unsigned long long expected = isOpen ? seen : seen & ~users;
    if (!isOpen)
      pause();
    seen = atomicCAS(turn, expected, own + (expected & users) + 1);
    if (seen == expected)
      return __threadfence();
  }
}

__device__ inline void leaveTurn(unsigned long long *turn) {
  __threadfence();
  atomicAdd(turn, ~0ULL);
}

/// Where a thread's chunks come from. All threads share most of the workspace.
/// When that runs out, parties of threads that may wait for each other take
/// turns in the reserved rest, and beyond that in the spare memory. The party
/// whose turn it is waits for no other, so it ends, and gives back all it
/// holds.
struct TapeChunks {
  static constexpr unsigned None = ~0U, InSpare = 1U << 31;
  enum Turns : unsigned char { NoTurn, ForReserve, ForSpare };

  struct Claim {
    unsigned chunk;
    Turns turns;
  };

  /// Takes a chunk from the \p count groups from \p first on, trying at most
  /// \p tries of them. The lanes of a warp search from the same group, each for
  /// its own column at first, and so tend to end up side by side.
  __device__ static unsigned search(unsigned *taken, unsigned previous,
                                    unsigned first, unsigned count,
                                    unsigned tries) {
    constexpr unsigned ownColumnTries = 8, goldenRatio = 0x9E3779B1;
    const unsigned warp = unsigned(blockInGrid()) * 32 + threadInBlock() / 32;
    const unsigned hash = (warp * goldenRatio + previous / 32) * goldenRatio;
    const auto start = unsigned(1ULL * hash * count >> 32);
    for (unsigned i = 0; count && i < ownColumnTries + tries; ++i) {
      const unsigned group = first + (start + i) % count;
      for (unsigned column = laneInWarp();;) {
        const unsigned seen = atomicOr(&taken[group], 1U << column);
        if (!(seen >> column & 1)) {
          __threadfence();
          return group * 32 + column;
        }
        if (i < ownColumnTries || seen == ~0U)
          break;
        column = __ffs(int(~seen)) - 1;
      }
    }
    return None;
  }

  /// One block has all of the spare memory, so each thread's place is fixed.
  __device__ static unsigned spareAfter(const TapeWorkspace &workspace,
                                        unsigned previous) {
    const unsigned row =
        (threadsPerBlock() + WarpSize - 1) / WarpSize * WarpSize;
    const unsigned chunk = previous != None && previous & InSpare
                               ? previous - InSpare + row
                               : threadInBlock();
    if (chunk / 32 >= workspace.spareGroups)
      reportExhaustion(workspace);
    return InSpare + chunk;
  }

  __device__ __attribute__((noinline)) static Claim
  claim(TapeWorkspace workspace, bool byWarps, Claim last) {
    constexpr unsigned commonTries = 64;
    if (last.turns == ForSpare && last.chunk != None && last.chunk & InSpare)
      return {spareAfter(workspace, last.chunk), ForSpare};
    const unsigned reserve = (workspace.groups + 3) / 4;
    const unsigned common = workspace.groups - reserve;
    unsigned *const taken = workspace.taken;
    if (last.turns == NoTurn) {
      const unsigned found =
          search(taken, last.chunk, 0, common, lesser(common, commonTries));
      if (found != None)
        return {found, NoTurn};
      awaitTurn(&workspace.control->turn,
                blockInGrid() * 32 + (byWarps ? threadInBlock() / 32 : 0));
      last.turns = ForReserve;
    }
    unsigned found = search(taken, last.chunk, common, reserve, reserve);
    if (found == None)
      found = search(taken, last.chunk, 0, common, common);
    if (found != None)
      return {found, last.turns};
    found = spareAfter(workspace, None);
    // Other launches have the same spare memory, and other workspaces.
    if (last.turns != ForSpare)
      awaitTurn(workspace.spareTurn, reinterpret_cast<size_t>(taken) / 4);
    return {found, ForSpare};
  }

  /// One thread prints. The others give it a while before they end the kernel.
  __device__ static void reportExhaustion(const TapeWorkspace &workspace) {
    enum : unsigned { Silent, Printing, Printed };
    unsigned *state = &workspace.control->report;
    if (atomicCAS(state, Silent, Printing) == Silent) {
      printf("cuclad: a gradient in device code has filled its tape of %llu "
             "bytes: %s to a larger size [cuclad-out-of-memory]\n",
             4ULL * TapeWorkspace::GroupWords *
                 (workspace.groups + workspace.spareGroups),
             workspace.isStatic ? "define CLAD_TAPE_POOL_BYTES"
                                : "set CUCLAD_TAPE_BYTES");
      atomicExch(state, Printed);
    }
    for (int i = 0; i < 10000; ++i)
      if (atomicOr(state, 0) == Printed)
        break;
    __trap();
  }
};

/// Starts in local memory, and continues in a list of borrowed chunks. It keeps
/// 32-bit words, the unit in which a device interleaves memory between threads.
template <unsigned LocalWords> class ChunkTape : TapeChunks {
public:
  __device__ ChunkTape(const TapeWorkspace &room, bool partiesAreWarps)
      : workspace(room), byWarps(partiesAreWarps) {}
  ChunkTape(const ChunkTape &) = delete;
  ChunkTape &operator=(const ChunkTape &) = delete;

  __device__ ~ChunkTape() {
    while (top.chunk != None)
      shrink();
    if (top.turns == ForSpare)
      leaveTurn(workspace.spareTurn);
    if (top.turns != NoTurn)
      leaveTurn(&workspace.control->turn);
  }

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  template <class T> __device__ void push(T value) {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, addressOf(value), sizeof(T));
    for (unsigned word : words)
      pushWord(word);
  }

  template <class T> __device__ T pop() {
    constexpr int count = (sizeof(T) + 3) / 4;
    unsigned words[count];
    for (int i = count - 1; i >= 0; --i)
      words[i] = popWord();
    Storage<T> value;
    memcpy(value.bytes, words, sizeof(T));
    return *value.get();
  }
  // NOLINTEND(bugprone-sizeof-expression)

private:
  /// The word of a chunk that names the chunk before it. Values fill the rest.
  static constexpr unsigned Link = TapeWorkspace::ChunkWords - 1;

  __device__ unsigned capacity() const {
    return top.chunk == None ? LocalWords : Link;
  }

  __device__ unsigned &wordOfChunk(unsigned i) const {
    const unsigned chunk = top.chunk & ~InSpare;
    unsigned *words = top.chunk & InSpare ? workspace.spare : workspace.words;
    return words[size_t(chunk / 32) * TapeWorkspace::GroupWords + i * 32 +
                 chunk % 32];
  }

  __device__ void pushWord(unsigned word) {
    if (used == capacity())
      grow();
    if (top.chunk == None)
      local[used++] = word;
    else
      wordOfChunk(used++) = word;
  }

  __device__ unsigned popWord() {
    if (used == 0)
      shrink();
    --used;
    return top.chunk == None ? local[used] : wordOfChunk(used);
  }

  __device__ void grow() {
    const unsigned previous = top.chunk;
    top = claim(workspace, byWarps, top);
    wordOfChunk(Link) = previous;
    used = 0;
  }

  __device__ void shrink() {
    const unsigned previous = wordOfChunk(Link);
    if (!(top.chunk & InSpare)) {
      __threadfence();
      atomicAnd(&workspace.taken[top.chunk / 32], ~(1U << top.chunk % 32));
    }
    top.chunk = previous;
    used = capacity();
  }

  TapeWorkspace workspace;
  bool byWarps;
  Claim top = {None, NoTurn};
  unsigned used = 0;
  unsigned local[LocalWords];
};

/// Only a file that uses it has it. Tapes leave it as clear as they found it.
template <size_t Bytes> __device__ TapeWorkspace staticWorkspace() {
  constexpr unsigned groups = Bytes / (4 * TapeWorkspace::GroupWords);
  static_assert(groups > 0, "CLAD_TAPE_POOL_BYTES is too small");
  static TapeControl control;
  static unsigned taken[groups],
      words[size_t(groups) * TapeWorkspace::GroupWords];
  TapeWorkspace workspace;
  workspace.control = &control;
  workspace.taken = taken;
  workspace.words = words;
  workspace.groups = groups;
  workspace.isStatic = true;
  return workspace;
}

} // namespace detail

/// The tape of a generated kernel, whose launcher gives it a workspace.
class DeviceTape : public detail::ChunkTape<64> {
public:
  __device__ explicit DeviceTape(const KernelContext &context)
      : ChunkTape(context.tape, false) {}
};

/// The tape of a gradient that is requested inside a kernel.
class LocalTape : public detail::ChunkTape<1024> {
public:
  template <size_t Bytes = CLAD_TAPE_POOL_BYTES>
  __device__ explicit LocalTape(bool hasBarriers)
      : ChunkTape(detail::staticWorkspace<Bytes>(), !hasBarriers) {}
};

} // namespace clad
