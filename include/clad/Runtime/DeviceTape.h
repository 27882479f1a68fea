// A thread's stack of saved values in a generated kernel.
#pragma once

#include "KernelContext.h"
#include "LocalTape.h"
#include "Warp.h"

namespace clad {

/// Starts in local memory, and continues in a list of chunks borrowed from the
/// launch's workspace. No thread ever waits for a chunk, so none can deadlock.
class DeviceTape : public detail::WordTape<DeviceTape> {
public:
  __device__ explicit DeviceTape(const KernelContext &context)
      : workspace(context.tape) {}

  __device__ ~DeviceTape() {
    while (chunk != Local)
      shrink();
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
    chunk = claim(workspace, previous);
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

  /// The lanes of a warp search from the same group, each for its own column at
  /// first, and so tend to end up side by side.
  __device__ __attribute__((noinline)) static unsigned
  claim(Workspace workspace, unsigned previous) {
    constexpr unsigned ownColumnTries = 8, goldenRatio = 0x9E3779B1;
    const unsigned block =
        blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    const unsigned warp = block * 32 + detail::threadInBlock() / 32;
    const unsigned hash = (warp * goldenRatio + previous / 32) * goldenRatio;
    const unsigned groups = workspace.groups;
    const auto start = unsigned(1ULL * hash * groups >> 32);
    for (unsigned i = 0; groups && i < ownColumnTries + groups; ++i) {
      const unsigned group = (start + i) % groups;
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
    reportExhaustion(workspace);
    return Local;
  }

  /// One thread prints. The others give it a while before they end the kernel.
  __device__ static void reportExhaustion(Workspace workspace) {
    enum : unsigned { Silent, Printing, Printed };
    unsigned *state =
        workspace.taken ? workspace.taken + workspace.groups : nullptr;
    if (!state || atomicCAS(state, Silent, Printing) == Silent) {
      printf("cuclad: a kernel's gradient has filled its tape workspace of "
             "%llu bytes: set CUCLAD_TAPE_BYTES to a larger size\n",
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
  unsigned local[LocalWords];
};

} // namespace clad
