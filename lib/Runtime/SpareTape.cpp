#include "SpareTape.h"

#include "Pool.h"

#include <algorithm>
#include <utility>

namespace clad::detail {

/// The first group holds the turn.
CLAD_INLINE Block newSpareTape(int device) {
  constexpr size_t groupBytes = 4 * TapeWorkspace::GroupWords;
  Block spare;
  // Processes that share a card must not oversubscribe it between them.
  spare.bytes =
      std::min(Pool::instance().availableBytes(device) / 2, size_t(4) << 30);
  void *base = nullptr;
  const bool hadError = cudaPeekAtLastError() != cudaSuccess;
  if (spare.bytes < 2 * groupBytes ||
      cudaMallocManaged(&base, spare.bytes) != cudaSuccess) {
    // Few launches need it, so its lack is no error yet.
    if (!hadError)
      cudaGetLastError();
    return {};
  }
  *static_cast<unsigned long long *>(base) = 0;
  spare.base = static_cast<char *>(base);
  spare.id = bufferIdOf(base);
  return spare;
}

CLAD_INLINE void addSpareTape(TapeWorkspace &workspace, Stream stream) {
  // It lasts until the end, as a captured graph may hold its address.
  static struct Spares {
    ~Spares() {
      for (Block &spare : ofDevice)
        if (isAlive(spare))
          cudaFree(std::exchange(spare.base, nullptr));
    }
    /// cudaDeviceReset frees it without telling us.
    static bool isAlive(const Block &spare) {
      return spare.base && bufferIdOf(spare.base) == spare.id;
    }
    std::mutex mutex;
    Block ofDevice[MaxDevices];
  } spares;

  const std::lock_guard lock(spares.mutex);
  Block &spare = spares.ofDevice[stream.device];
  if (!Spares::isAlive(spare)) {
    cudaStreamCaptureStatus capture{};
    check(cudaStreamIsCapturing(stream.handle, &capture),
          "cudaStreamIsCapturing");
    // Without such access, managed memory takes its room at once.
    if (capture != cudaStreamCaptureStatusNone ||
        !deviceAttribute(cudaDevAttrConcurrentManagedAccess, stream.device))
      return;
    spare = newSpareTape(stream.device);
  }
  if (!spare.base)
    return;
  workspace.spareTurn = reinterpret_cast<unsigned long long *>(spare.base);
  workspace.spare =
      reinterpret_cast<unsigned *>(spare.base) + TapeWorkspace::GroupWords;
  workspace.spareGroups =
      unsigned(spare.bytes / (4 * TapeWorkspace::GroupWords) - 1);
}

} // namespace clad::detail
