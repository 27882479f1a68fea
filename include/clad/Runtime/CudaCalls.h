// Checked calls of the CUDA runtime, and what it can say about an address.
#pragma once

#include "Error.h"
#include "List.h"

#include <pthread.h>

namespace clad::detail {

inline constexpr int MaxDevices = 32;

inline bool environmentFlag(const char *name) {
  const char *value = std::getenv(name);
  return value && *value && !(value[0] == '0' && !value[1]);
}

/// A number of bytes, which K, M or G may follow. Zero if it is not set.
inline size_t environmentBytes(const char *name) {
  const char *value = std::getenv(name);
  if (!value || !*value)
    return 0;
  char *end = nullptr;
  const size_t number = std::strtoull(value, &end, 10);
  const int shift = *end == 'K' ? 10 : *end == 'M' ? 20 : *end == 'G' ? 30 : 0;
  if (*value < '0' || *value > '9' || end[shift != 0] || number == 0 ||
      number > ~size_t(0) >> shift)
    fail({}, "%s is '%s', but must be a size such as 65536, 512M or 2G", name,
         value);
  return number << shift;
}

/// Names the user's line in errors, until the operation ends.
struct Site : Immovable {
  static const char *&current() {
    static thread_local const char *where = nullptr;
    return where;
  }
  explicit Site(const char *where = nullptr) {
    if (where)
      current() = where;
  }
  ~Site() { current() = nullptr; }
};

[[noreturn]] inline void failAtSite(cudaError_t code, const char *operation,
                                    const char *subject, const char *reason) {
  const char *where = Site::current();
  fail(code, "%s%s%s%s%s%s: %s", where ? where : "", where ? ": " : "",
       operation, subject ? " '" : "", subject ? subject : "",
       subject ? "'" : "", reason);
}

inline void check(cudaError_t code, const char *operation,
                  const char *subject = nullptr) {
  if (code == cudaSuccess)
    return;
  // The exception reports it; the user's next check should not find it too.
  cudaGetLastError();
  failAtSite(code, operation, subject, cudaGetErrorString(code));
}

class Lock : Immovable {
public:
  explicit Lock(pthread_mutex_t &held) : mutex(held) {
    pthread_mutex_lock(&mutex);
  }
  ~Lock() { pthread_mutex_unlock(&mutex); }

private:
  pthread_mutex_t &mutex;
};

inline int currentDevice() {
  int device = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  if (device >= MaxDevices)
    fail({}, "device %d cannot be used: the limit is %d devices", device,
         MaxDevices);
  return device;
}

/// Makes a device current for a while. A failure shows in the next checked
/// call.
class OnDevice : Immovable {
public:
  OnDevice() = default;
  explicit OnDevice(int device) { enter(device); }
  ~OnDevice() { leave(); }

  void enter(int device) {
    int now = device;
    if (cudaGetDevice(&now) == cudaSuccess && now != device &&
        cudaSetDevice(device) == cudaSuccess)
      previous = now;
  }

  void leave() {
    if (previous >= 0)
      cudaSetDevice(previous);
    previous = -1;
  }

private:
  int previous = -1;
};

/// A stream with its device, which the handle of a default stream does not
/// give.
struct Lane {
  int device = 0;
  cudaStream_t stream = nullptr;
};

inline bool isDefaultStream(cudaStream_t stream) {
  return !stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

inline int deviceAttribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device),
        "cudaDeviceGetAttribute");
  return value;
}

/// A program that has no device may still take a path that needs none.
inline bool hasDevice() {
  static const bool answer = [] {
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
  }();
  return answer;
}

/// Whether the host faults on all managed memory while any kernel runs on
/// \p device, as it does on Windows and on many Tegra boards.
inline bool locksManagedMemory(int device) {
  enum : char { Unknown, No, Yes };
  static char answers[MaxDevices];
  char answer = __atomic_load_n(&answers[device], __ATOMIC_RELAXED);
  if (answer == Unknown) {
    answer =
        deviceAttribute(cudaDevAttrManagedMemory, device) &&
                !deviceAttribute(cudaDevAttrConcurrentManagedAccess, device)
            ? Yes
            : No;
    __atomic_store_n(&answers[device], answer, __ATOMIC_RELAXED);
  }
  return answer == Yes;
}

/// Under CUCLAD_SYNC_DEBUG, waits for what was just issued and blames it.
inline void debugWait(Lane lane, const char *operation,
                      const char *subject = nullptr) {
  static const bool enabled = environmentFlag("CUCLAD_SYNC_DEBUG");
  if (enabled) {
    const OnDevice on(lane.device);
    check(cudaStreamSynchronize(lane.stream), operation, subject);
  }
}

enum class Space : unsigned char { Pageable, Pinned, Managed, Device };

struct Extent {
  char *base = nullptr;
  size_t bytes = 0;

  bool contains(const volatile void *p) const {
    return reinterpret_cast<size_t>(p) - reinterpret_cast<size_t>(base) < bytes;
  }
  bool overlaps(Extent other) const {
    return bytes && other.bytes &&
           (contains(other.base) || other.contains(base));
  }
  bool isSameAs(Extent other) const {
    return base == other.base && bytes == other.bytes;
  }
};

struct Home {
  Space space = Space::Pageable;
  int device = 0;
};

inline Home homeOf(const volatile void *p) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, bytesOf(p)),
        "cudaPointerGetAttributes");
  if (attributes.type == cudaMemoryTypeDevice)
    return {Space::Device, attributes.device};
  if (attributes.type == cudaMemoryTypeManaged)
    return {Space::Managed, attributes.device};
  // With two addresses, the host could change it behind a kernel's back.
  if (attributes.type == cudaMemoryTypeHost && attributes.devicePointer == p &&
      attributes.hostPointer == p)
    return {Space::Pinned, attributes.device};
  return {};
}

/// Copies on \p lane. Between devices only a peer copy can reach pool memory.
inline void copyBytes(void *to, Home toHome, const void *from, Home fromHome,
                      size_t bytes, Lane lane, const char *operation) {
  const OnDevice on(lane.device);
  const bool peer =
      toHome.space == Space::Device && fromHome.space == Space::Device &&
      (toHome.device != lane.device || fromHome.device != lane.device);
  check(peer ? cudaMemcpyPeerAsync(to, toHome.device, from, fromHome.device,
                                   bytes, lane.stream)
             : cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, lane.stream),
        operation);
  debugWait(lane, operation);
}

} // namespace clad::detail

namespace clad {

/// Reads one value from device memory, after the work on \p stream.
template <class T> T fetch(const T *devicePtr, cudaStream_t stream = nullptr) {
  T value;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
  const size_t bytes = sizeof(T);
  detail::check(
      cudaMemcpyAsync(&value, devicePtr, bytes, cudaMemcpyDefault, stream),
      "reading a value from the device");
  detail::check(cudaStreamSynchronize(stream),
                "reading a value from the device");
  return value;
}

} // namespace clad
