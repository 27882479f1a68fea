// What only the driver can say about an address: where its allocation begins
// and ends, and whether that is still the same one.
#pragma once

#include "Cuda.h"

#include "clad/Runtime/Memory.h"

namespace clad::detail {

/// The buffers of a Suballocations.
struct SuballocationList {
  static SuballocationList *&current() {
    static thread_local SuballocationList *innermost = nullptr;
    return innermost;
  }

  SuballocationList *outer = current();
  std::vector<Extent> extents;

  /// The extent that \p p is in, or an empty one.
  static Extent around(const volatile void *p);

  /// For \p p that is in none: the part of the driver's extent \p whole that it
  /// is in.
  static Extent narrow(Extent whole, const volatile void *p);

  /// Whether \p p is just past one of the extents, and in none.
  static bool isEnd(const volatile void *p);
};

/// Asking for an entry point spares users from linking the driver's library.
template <class Function> Function *driverFunction(const char *name) {
  void *entry = nullptr;
#if CUDART_VERSION >= 12050
  check(cudaGetDriverEntryPointByVersion(name, &entry, 12000, cudaEnableDefault,
                                         nullptr),
        "looking up", name);
#else
  check(cudaGetDriverEntryPoint(name, &entry, cudaEnableDefault, nullptr),
        "looking up", name);
#endif
  return reinterpret_cast<Function *>(entry);
}

/// The values of CUpointer_attribute, whose header users need not have.
enum class PointerAttribute : int {
  BufferId = 7,
  RangeStart = 11,
  RangeSize = 12
};

/// Zero if the driver does not know \p p.
inline unsigned long long attributeOf(const volatile void *p,
                                      PointerAttribute which) {
  static auto *const getAttribute =
      driverFunction<int(void *, PointerAttribute, unsigned long long)>(
          "cuPointerGetAttribute");
  unsigned long long value = 0;
  return getAttribute &&
                 getAttribute(&value, which, reinterpret_cast<size_t>(p)) == 0
             ? value
             : 0;
}

/// Addresses recur, but no two allocations of a process have the same number.
inline unsigned long long bufferIdOf(const volatile void *p) {
  return attributeOf(p, PointerAttribute::BufferId);
}

/// The allocation around \p p, or all that cuMemAddressReserve set aside.
Extent reservationOf(const volatile void *p);

/// The allocation around \p p, or what one call of cuMemMap put there.
inline Extent chunkOf(const volatile void *p) {
  static auto *const getRange =
      driverFunction<int(unsigned long long *, size_t *, unsigned long long)>(
          "cuMemGetAddressRange");
  unsigned long long base = 0;
  size_t bytes = 0;
  if (!getRange || getRange(&base, &bytes, reinterpret_cast<size_t>(p)) != 0)
    return {};
  return {reinterpret_cast<char *>(base), bytes};
}

inline bool isFromMemMap(Extent chunk) {
  // This spares most allocations the question: a chunk is whole large pages.
  constexpr size_t page = 64 << 10;
  if (!chunk.base ||
      (reinterpret_cast<size_t>(chunk.base) | chunk.bytes) % page)
    return false;
  static auto *const retain = driverFunction<int(unsigned long long *, void *)>(
      "cuMemRetainAllocationHandle");
  static auto *const release =
      driverFunction<int(unsigned long long)>("cuMemRelease");
  unsigned long long handle = 0;
  return retain && release && retain(&handle, chunk.base) == 0 &&
         release(handle) == 0;
}

/// The allocation around \p p; empty if the driver does not know it. Chunks
/// that are mapped side by side in one reservation count as one.
Extent extentOf(const volatile void *p);

/// Like extentOf, but also for what cuMemGetAddressRange is not documented to
/// know: pinned memory, and that of other devices.
Extent anyExtentOf(const volatile void *p);

} // namespace clad::detail
