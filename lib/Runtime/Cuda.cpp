#include "Cuda.h"

namespace clad::detail {

CLAD_INLINE size_t environmentBytes(const char *name) {
  const char *value = std::getenv(name);
  if (!value || !*value)
    return 0;
  char *end = nullptr;
  const size_t number = std::strtoull(value, &end, 10);
  const int shift = *end == 'K' ? 10 : *end == 'M' ? 20 : *end == 'G' ? 30 : 0;
  if (*value < '0' || *value > '9' || end[shift != 0] || number == 0 ||
      number > ~size_t(0) >> shift)
    fail(ErrorId::Setting, {},
         "%s is '%s', but must be a size such as 65536, 512M or 2G", name,
         value);
  return number << shift;
}

CLAD_INLINE void failAtSite(ErrorId id, cudaError_t code, const char *operation,
                            const char *subject, const char *reason) {
  const char *where = Site::current();
  fail(id, code, "%s%s%s%s%s%s: %s", where ? where : "", where ? ": " : "",
       operation, subject ? " '" : "", subject ? subject : "",
       subject ? "'" : "", reason);
}

CLAD_INLINE void check(cudaError_t code, const char *operation,
                       const char *subject) {
  if (code == cudaSuccess)
    return;
  // The exception reports it; the user's next check should not find it too.
  cudaGetLastError();
  failAtSite(code == cudaErrorMemoryAllocation ? ErrorId::OutOfMemory
                                               : ErrorId::CudaFailure,
             code, operation, subject, cudaGetErrorString(code));
}

CLAD_INLINE int currentDevice() {
  int device = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  if (device >= MaxDevices)
    fail(ErrorId::CudaFailure, {},
         "device %d cannot be used: the limit is %d devices", device,
         MaxDevices);
  return device;
}

CLAD_INLINE int deviceAttribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device),
        "cudaDeviceGetAttribute");
  return value;
}

CLAD_INLINE bool hasDevice() {
  static const bool answer = [] {
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
  }();
  return answer;
}

CLAD_INLINE bool locksManagedMemory(int device) {
  enum : char { Unknown, No, Yes };
  static std::atomic<char> answers[MaxDevices];
  char answer = answers[device];
  if (answer == Unknown) {
    answer =
        deviceAttribute(cudaDevAttrManagedMemory, device) &&
                !deviceAttribute(cudaDevAttrConcurrentManagedAccess, device)
            ? Yes
            : No;
    answers[device] = answer;
  }
  return answer == Yes;
}

CLAD_INLINE void debugWait(Stream stream, const char *operation,
                           const char *subject) {
  static const bool enabled = environmentFlag("CUCLAD_SYNC_DEBUG");
  if (enabled) {
    const OnDevice on(stream.device);
    check(cudaStreamSynchronize(stream.handle), operation, subject);
  }
}

CLAD_INLINE Location locationOf(const volatile void *p) {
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

CLAD_INLINE void copyBytes(void *to, Location toLocation, const void *from,
                           Location fromLocation, size_t bytes, Stream stream,
                           const char *operation) {
  const OnDevice on(stream.device);
  const bool peer = toLocation.space == Space::Device &&
                    fromLocation.space == Space::Device &&
                    (toLocation.device != stream.device ||
                     fromLocation.device != stream.device);
  check(
      peer ? cudaMemcpyPeerAsync(to, toLocation.device, from,
                                 fromLocation.device, bytes, stream.handle)
           : cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream.handle),
      operation);
  debugWait(stream, operation);
}

CLAD_INLINE Operation copyOf(Callback callback) {
  const std::shared_ptr<const void> lambda(callback.copy(callback.object),
                                           callback.destroy);
  return [lambda, call = callback.call](cudaStream_t stream) {
    return call(lambda.get(), stream);
  };
}

} // namespace clad::detail
