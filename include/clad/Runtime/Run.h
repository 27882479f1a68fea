// What a host function's gradient calls in its forward sweep, in place of the
// CUDA runtime. Each wrapper does what the user asked for and returns its
// result.
#pragma once

#include "Callback.h"
#include "HostHeap.h"
#include "KernelPlan.h"
#include "Outside.h"
#include "Storage.h"
#include "Textures.h"

namespace clad {

namespace detail {

/// A copy, or with no source a memset.
struct Write {
  enum class Gaps : bool { No, Yes };

  const char *name;
  void *dst;
  const void *src;
  size_t bytes;
  cudaStream_t stream;
  /// If there are gaps between rows, each size is only a bound.
  Gaps gaps = Gaps::No;
  size_t sourceBytes = bytes;
};

} // namespace detail

/// What cudaHostGetDevicePointer returns for \p host, which generated code
/// takes for the device's address too.
cudaError_t mapping_error(void *host);

inline namespace with_cuda {

/// With per-thread default streams, CUDA's macros rename many of its calls. So
/// the wrappers of those are defined here, and not in the library.
class Run : public detail::HostHeap {
  using Pointers = std::initializer_list<const volatile void *>;

public:
  explicit Run(cudaStream_t defaultStream = CLAD_DEFAULT_STREAM);
  ~Run();

  /// What \p sum holds once each Pullback::addLater is done.
  double total(const double *sum);

  /// Ends the call. Without it, the destructor assumes an exception.
  void finish();

  /// Gives up what the call holds on devices, as an exception is passing.
  void abandon() noexcept;

  /// Names the user's line in the errors of the next operation.
  Run &at(const char *where);

  // Allocation.

  /// The next allocation is in a loop, and may be given a buffer that has been
  /// freed. The reverse sweep then calls clearShadow in its place.
  Run &again() {
    mayReuse = true;
    return *this;
  }

  /// What is left in a shadow belongs to no earlier user of the buffer.
  void clearShadow(const volatile void *p);

  template <class T> cudaError_t cudaMalloc(T **p, size_t bytes) {
    return allocate(slot(p), bytes);
  }

  template <class T>
  cudaError_t cudaMallocManaged(T **p, size_t bytes,
                                unsigned flags = cudaMemAttachGlobal) {
    return allocateManaged(slot(p), bytes, flags);
  }

  template <class T>
  cudaError_t cudaMallocHost(T **p, size_t bytes,
                             unsigned flags = cudaHostAllocDefault) {
    return allocatePinned(slot(p), bytes, flags);
  }

  template <class T>
  cudaError_t cudaHostAlloc(T **p, size_t bytes, unsigned flags) {
    return allocatePinned(slot(p), bytes, flags);
  }

  template <class T>
  cudaError_t cudaMallocPitch(T **p, size_t *pitch, size_t width,
                              size_t height) {
    return allocatePitched(slot(p), pitch, width, height);
  }

  template <class T>
  cudaError_t cudaMallocAsync(T **p, size_t bytes, cudaStream_t stream) {
    return allocateOnStream(slot(p), bytes, nullptr, stream);
  }

  template <class T>
  cudaError_t cudaMallocAsync(T **p, size_t bytes, cudaMemPool_t pool,
                              cudaStream_t stream) {
    return allocateOnStream(slot(p), bytes, &pool, stream);
  }

  template <class T>
  cudaError_t cudaMallocFromPoolAsync(T **p, size_t bytes, cudaMemPool_t pool,
                                      cudaStream_t stream) {
    return allocateOnStream(slot(p), bytes, &pool, stream);
  }

  /// The zeroed shadow of what has just been allocated at \p p.
  template <class T> T *shadow(T *p) { return static_cast<T *>(shadowOf(p)); }

  /// In the reverse sweep, the shadow of `*p`, whichever pointers lead there.
  /// Device memory stands for its own, which the adjoint of a copy looks up.
  template <class T> T *shadowAt(T *p) {
    return static_cast<T *>(shadowByAddress(p, sizeof(T)));
  }

  /// The place for \p p in the tangent of its allocation, which starts as zeros
  /// and lasts for the call. For ordinary host memory this throws if \p
  /// isNeeded, and otherwise is null.
  template <class T> T *tangent(T *p, int order, bool isNeeded) {
    return static_cast<T *>(tangentAt(p, order, isNeeded));
  }

  /// The device address of a `__device__` or `__constant__` variable.
  template <class T> T *symbol(T &variable) {
    return static_cast<T *>(addressOfSymbol(detail::addressOf(variable)));
  }

  /// The pointers in \p source are about to be copied to a device, and \p
  /// shadow holds their adjoints.
  void pairPointers(const void *source, const void *shadow, size_t bytes,
                    const PointerLayout &layout);

  /// Something else owns \p p now, so an exception must not free it.
  void escapes(const volatile void *p);

  // Releases, which happen in finish.

  cudaError_t cudaFree(const volatile void *p);
  cudaError_t cudaFreeHost(const volatile void *p);
  cudaError_t cudaFreeAsync(const volatile void *p, cudaStream_t stream) {
    return freeOnStream(p, stream);
  }
  cudaError_t cudaStreamDestroy(cudaStream_t stream);
  cudaError_t cudaEventDestroy(cudaEvent_t event);
  cudaError_t cudaFreeArray(cudaArray_t array);
  cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t array);
  cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture);
  cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface);

  /// Any other release of the runtime's or the driver's. Some of them wait for
  /// the device, which the program may count on.
  template <class Status, class... P>
  Status cudaRelease(Status (*release)(P...),
                     detail::NonDeduced<P>... arguments) {
    // So a pool is not destroyed while the deferred frees are under way.
    auto wait = [](cudaStream_t) { return ::cudaDeviceSynchronize(); };
    deferRelease(detail::Callback(wait), {});
    const Status status = deferCall({}, release, arguments...);
    return status ? status : Status(waitForDevice());
  }

  // Releases that the program may undo, and the calls that undo them.

  cudaError_t cudaDeviceDisablePeerAccess(int peer);
  cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags);
  cudaError_t cudaHostRegister(void *p, size_t bytes, unsigned flags);
  cudaError_t cudaHostUnregister(void *p);

  /// For cuMemUnmap and cuMemMap.
  template <class Status, class Address>
  Status cudaUnmap(Status (*unmap)(Address, size_t),
                   detail::NonDeduced<Address> start, size_t bytes) {
    return deferCall({reinterpret_cast<char *>(start), bytes}, unmap, start,
                     bytes);
  }

  template <class Status, class Address, class... P>
  Status cudaMap(Status (*map)(Address, size_t, P...),
                 detail::NonDeduced<Address> start, size_t bytes,
                 detail::NonDeduced<P>... rest) {
    willMap({reinterpret_cast<char *>(start), bytes});
    return map(start, bytes, rest...);
  }

  // Copies. They and the memsets are templates, so that a file compiles only
  // those that it calls.

  template <class = void>
  CLAD_OUT_OF_LINE cudaError_t cudaMemcpy(void *dst, const void *src,
                                          size_t bytes, cudaMemcpyKind kind) {
    return write({"cudaMemcpy", dst, src, bytes, nullptr}, [=](cudaStream_t) {
      return ::cudaMemcpy(dst, src, bytes, kind);
    });
  }

  template <class = void>
  CLAD_OUT_OF_LINE cudaError_t cudaMemcpyAsync(void *dst, const void *src,
                                               size_t bytes,
                                               cudaMemcpyKind kind,
                                               cudaStream_t stream = nullptr) {
    return write({"cudaMemcpyAsync", dst, src, bytes, stream},
                 [=](cudaStream_t on) {
                   return ::cudaMemcpyAsync(dst, src, bytes, kind, on);
                 });
  }

  template <class = void>
  CLAD_OUT_OF_LINE cudaError_t cudaMemcpyPeer(void *dst, int dstDevice,
                                              const void *src, int srcDevice,
                                              size_t bytes) {
    return write(
        {"cudaMemcpyPeer", dst, src, bytes, nullptr}, [=](cudaStream_t) {
          return ::cudaMemcpyPeer(dst, dstDevice, src, srcDevice, bytes);
        });
  }

  template <class = void>
  CLAD_OUT_OF_LINE cudaError_t
  cudaMemcpyPeerAsync(void *dst, int dstDevice, const void *src, int srcDevice,
                      size_t bytes, cudaStream_t stream = nullptr) {
    return write({"cudaMemcpyPeerAsync", dst, src, bytes, stream},
                 [=](cudaStream_t on) {
                   return ::cudaMemcpyPeerAsync(dst, dstDevice, src, srcDevice,
                                                bytes, on);
                 });
  }

  template <class = void>
  CLAD_OUT_OF_LINE cudaError_t cudaMemcpy2D(void *dst, size_t dpitch,
                                            const void *src, size_t spitch,
                                            size_t width, size_t height,
                                            cudaMemcpyKind kind) {
    return write({"cudaMemcpy2D", dst, src, dpitch * height, nullptr, Gaps::Yes,
                  spitch * height},
                 [=](cudaStream_t) {
                   return ::cudaMemcpy2D(dst, dpitch, src, spitch, width,
                                         height, kind);
                 });
  }

  template <class = void>
  CLAD_OUT_OF_LINE cudaError_t cudaMemcpy2DAsync(
      void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
      size_t height, cudaMemcpyKind kind, cudaStream_t stream = nullptr) {
    return write({"cudaMemcpy2DAsync", dst, src, dpitch * height, stream,
                  Gaps::Yes, spitch * height},
                 [=](cudaStream_t on) {
                   return ::cudaMemcpy2DAsync(dst, dpitch, src, spitch, width,
                                              height, kind, on);
                 });
  }

  /// The pointers are to the box's first byte; the heights are of whole slices.
  template <class = void>
  CLAD_OUT_OF_LINE cudaError_t cudaMemcpy3D(void *dst, size_t dpitch,
                                            size_t dheight, const void *src,
                                            size_t spitch, size_t sheight,
                                            size_t width, size_t height,
                                            size_t depth, cudaMemcpyKind kind) {
    const cudaMemcpy3DParms box =
        boxCopy({dst, dpitch, width, dheight},
                {detail::bytesOf(src), spitch, width, sheight},
                {width, height, depth}, kind);
    return write({"cudaMemcpy3D", dst, src, dpitch * dheight * depth, nullptr,
                  Gaps::Yes, spitch * sheight * depth},
                 [=](cudaStream_t) { return ::cudaMemcpy3D(&box); });
  }

  template <class = void>
  CLAD_OUT_OF_LINE cudaError_t cudaMemcpy3DAsync(
      void *dst, size_t dpitch, size_t dheight, const void *src, size_t spitch,
      size_t sheight, size_t width, size_t height, size_t depth,
      cudaMemcpyKind kind, cudaStream_t stream = nullptr) {
    const cudaMemcpy3DParms box =
        boxCopy({dst, dpitch, width, dheight},
                {detail::bytesOf(src), spitch, width, sheight},
                {width, height, depth}, kind);
    return write(
        {"cudaMemcpy3DAsync", dst, src, dpitch * dheight * depth, stream,
         Gaps::Yes, spitch * sheight * depth},
        [=](cudaStream_t on) { return ::cudaMemcpy3DAsync(&box, on); });
  }

  // Memsets.

  template <class = void>
  CLAD_OUT_OF_LINE cudaError_t cudaMemset(void *dst, int value, size_t bytes) {
    return write({"cudaMemset", dst, nullptr, bytes, nullptr},
                 [=](cudaStream_t) { return ::cudaMemset(dst, value, bytes); });
  }

  template <class = void>
  CLAD_OUT_OF_LINE cudaError_t cudaMemsetAsync(void *dst, int value,
                                               size_t bytes,
                                               cudaStream_t stream = nullptr) {
    return write({"cudaMemsetAsync", dst, nullptr, bytes, stream},
                 [=](cudaStream_t on) {
                   return ::cudaMemsetAsync(dst, value, bytes, on);
                 });
  }

  template <class = void>
  CLAD_OUT_OF_LINE cudaError_t cudaMemset2D(void *dst, size_t pitch, int value,
                                            size_t width, size_t height) {
    return write(
        {"cudaMemset2D", dst, nullptr, pitch * height, nullptr, Gaps::Yes},
        [=](cudaStream_t) {
          return ::cudaMemset2D(dst, pitch, value, width, height);
        });
  }

  template <class = void>
  CLAD_OUT_OF_LINE cudaError_t
  cudaMemset2DAsync(void *dst, size_t pitch, int value, size_t width,
                    size_t height, cudaStream_t stream = nullptr) {
    return write(
        {"cudaMemset2DAsync", dst, nullptr, pitch * height, stream, Gaps::Yes},
        [=](cudaStream_t on) {
          return ::cudaMemset2DAsync(dst, pitch, value, width, height, on);
        });
  }

  template <class = void>
  CLAD_OUT_OF_LINE cudaError_t cudaMemset3D(void *dst, size_t pitch,
                                            size_t dheight, int value,
                                            size_t width, size_t height,
                                            size_t depth) {
    return write({"cudaMemset3D", dst, nullptr, pitch * dheight * depth,
                  nullptr, Gaps::Yes},
                 [=](cudaStream_t) {
                   return ::cudaMemset3D({dst, pitch, width, dheight}, value,
                                         {width, height, depth});
                 });
  }

  template <class = void>
  CLAD_OUT_OF_LINE cudaError_t cudaMemset3DAsync(
      void *dst, size_t pitch, size_t dheight, int value, size_t width,
      size_t height, size_t depth, cudaStream_t stream = nullptr) {
    return write({"cudaMemset3DAsync", dst, nullptr, pitch * dheight * depth,
                  stream, Gaps::Yes},
                 [=](cudaStream_t on) {
                   return ::cudaMemset3DAsync({dst, pitch, width, dheight},
                                              value, {width, height, depth},
                                              on);
                 });
  }

  // Launches. \p launcher is given \p config and does the launch. It may be
  // called again to replay it.

  /// A launch that a clad::Pullback will reverse, unless it fails.
  template <class Launcher>
  cudaError_t launch(KernelPlan &plan, const LaunchConfig &config,
                     std::initializer_list<Buffer> buffers, const char *where,
                     const Launcher &launcher, Integers integers = {}) {
    auto call = [launcher, config](cudaStream_t on) {
      return launcher({config.grid, config.block, config.sharedBytes, on});
    };
    return launchActive(plan, config, buffers, where, detail::Callback(call),
                        integers);
  }

  /// A launch through which no derivative flows. It is not \p replayable if it
  /// reads a texture.
  template <class Launcher>
  cudaError_t launch(const KernelNeeds &needs, bool replayable,
                     const LaunchConfig &config, Pointers buffers,
                     const char *where, const Launcher &launcher,
                     Integers integers = {}) {
    auto call = [launcher, config](cudaStream_t on) {
      return launcher({config.grid, config.block, config.sharedBytes, on});
    };
    return launchInactive(needs, replayable, config, buffers, where,
                          detail::Callback(call), integers);
  }

  /// For a requested buffer that \p kernel is given, before anything has run.
  /// Unless that is \p certain, the host may be the one to use it.
  static void checkAdjoint(const volatile void *primal,
                           const volatile void *adjoint, bool certain,
                           const char *name, const char *kernel,
                           const char *where);

  /// The same for one that host code reads or writes.
  static void checkHostAdjoint(const volatile void *primal,
                               const volatile void *adjoint, const char *name);

  // Code that is out of our sight.

  /// Host code or an unknown call is about to write the allocation around \p p.
  void willWrite(const volatile void *p);

  /// The same for a store to `*p` alone.
  template <class T> void willStore(T *p) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
    constexpr size_t bytes = sizeof(T);
    if (!unwatched.contains(p) ||
        !unwatched.contains(detail::bytesOf(p) + bytes - 1))
      willStoreBytes(p, bytes);
  }

  void willWriteAll();

  /// The same for a call that cannot reach device memory.
  void willWriteOnHost();

  /// Completes all work on adjoints, for a pullback that issues its own.
  void synchronize();

  Textures textures;
  /// The state behind this interface, which it owns.
  detail::Session &session;
  Outside outside{session};

private:
  using Gaps = detail::Write::Gaps;

  template <class T> static void **slot(T **p) {
    return reinterpret_cast<void **>(detail::bytesOf(p));
  }

  // Each stores a null pointer if it fails, as generated code reads it anyway.
  cudaError_t allocate(void **p, size_t bytes);
  cudaError_t allocateManaged(void **p, size_t bytes, unsigned flags);
  cudaError_t allocatePinned(void **p, size_t bytes, unsigned flags);
  cudaError_t allocatePitched(void **p, size_t *pitch, size_t width,
                              size_t height);
  cudaError_t allocateOnStream(void **p, size_t bytes,
                               const cudaMemPool_t *pool, cudaStream_t stream);
  cudaError_t freeOnStream(const volatile void *p, cudaStream_t stream);
  bool takeMayReuse();

  void *tangentAt(const volatile void *p, int order, bool isNeeded);
  void *shadowOf(const volatile void *p);
  void *shadowByAddress(const volatile void *p, size_t bytes);
  void *addressOfSymbol(const void *variable);

  /// A null handle has nothing to keep, and CUDA knows what its status is.
  template <class Status, class Handle, class... P>
  Status deferCall(detail::Extent unmapped, Status (*release)(Handle, P...),
                   detail::NonDeduced<Handle> handle,
                   detail::NonDeduced<P>... rest) {
    if (!handle)
      return release(handle, rest...);
    auto call = [=](cudaStream_t) {
      return cudaError_t(release(handle, rest...));
    };
    deferRelease(detail::Callback(call), unmapped);
    return Status();
  }
  void deferRelease(detail::Callback release, detail::Extent unmapped);
  cudaError_t waitForDevice();
  void willMap(detail::Extent range);
  void willStoreBytes(const volatile void *p, size_t bytes);

  static cudaMemcpy3DParms boxCopy(cudaPitchedPtr dst, cudaPitchedPtr src,
                                   cudaExtent extent, cudaMemcpyKind kind);

  template <class Call>
  cudaError_t write(detail::Write what, const Call &call) {
    return issueWrite(what, detail::Callback(call));
  }
  cudaError_t issueWrite(const detail::Write &what, detail::Callback call);

  cudaError_t launchActive(KernelPlan &plan, const LaunchConfig &config,
                           std::initializer_list<Buffer> buffers,
                           const char *where, detail::Callback call,
                           Integers integers);
  cudaError_t launchInactive(const KernelNeeds &needs, bool replayable,
                             const LaunchConfig &config, Pointers buffers,
                             const char *where, detail::Callback call,
                             Integers integers);

  /// Host code may write these addresses without further notice.
  const detail::Extent &unwatched;
  bool mayReuse = false;
};

} // namespace with_cuda
} // namespace clad
