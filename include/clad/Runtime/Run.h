// What a host function's gradient calls in its forward sweep, in place of the
// CUDA runtime. Each wrapper does what the user asked for and returns its
// result.
#pragma once

#include "HostHeap.h"
#include "Session.h"
#include "Storage.h"
#include "Textures.h"
#include "Workspaces.h"

namespace clad {

class Pullback;

namespace detail {
class DeviceCall;
} // namespace detail

/// What cudaHostGetDevicePointer returns for \p host.
inline cudaError_t mapping_error(void *host) {
  void *device = nullptr;
  return cudaHostGetDevicePointer(&device, host, 0);
}

inline namespace with_cuda {

class Run : public detail::HostHeap {
  using Allocation = detail::Allocation;
  using Release = detail::Release;
  using Space = detail::Space;
  using Pointers = std::initializer_list<const volatile void *>;

public:
  /// Ends the call. Without it, the destructor assumes an exception.
  void finish() {
    session.finish();
    finishHost();
  }

  /// Gives up what the call holds on devices, as an exception is passing.
  void abandon() noexcept { session.abandon(); }

  /// Names the user's line in the errors of the next operation.
  Run &at(const char *where) {
    detail::Site::current() = where;
    return *this;
  }

  // Allocation.

  template <class T> cudaError_t cudaMalloc(T **p, size_t bytes) {
    return own(::cudaMalloc(slot(p), bytes), p, bytes, Space::Device);
  }

  template <class T>
  cudaError_t cudaMallocManaged(T **p, size_t bytes,
                                unsigned flags = cudaMemAttachGlobal) {
    return own(::cudaMallocManaged(slot(p), bytes, flags), p, bytes,
               Space::Managed);
  }

  template <class T> cudaError_t cudaMallocHost(T **p, size_t bytes) {
    return own(::cudaMallocHost(slot(p), bytes), p, bytes, Space::Pinned);
  }

  template <class T>
  cudaError_t cudaMallocHost(T **p, size_t bytes, unsigned flags) {
    return cudaHostAlloc(p, bytes, flags);
  }

  template <class T>
  cudaError_t cudaHostAlloc(T **p, size_t bytes, unsigned flags) {
    return own(::cudaHostAlloc(slot(p), bytes, flags), p, bytes, Space::Pinned);
  }

  template <class T>
  cudaError_t cudaMallocPitch(T **p, size_t *pitch, size_t width,
                              size_t height) {
    const cudaError_t code = ::cudaMallocPitch(slot(p), pitch, width, height);
    return own(code, p, code ? 0 : *pitch * height, Space::Device);
  }

  template <class T>
  cudaError_t cudaMallocAsync(T **p, size_t bytes, cudaStream_t stream) {
    const cudaError_t code = ::cudaMallocAsync(slot(p), bytes, stream);
    if (code == cudaSuccess && *p)
      ownOnStream(*p, bytes, stream);
    return code;
  }

  /// The zeroed shadow of what has just been allocated at \p p.
  template <class T> T *shadow(T *p) { return static_cast<T *>(shadowOf(p)); }

  /// The device address of a `__device__` or `__constant__` variable.
  template <class T> T *symbol(T &variable) {
    return static_cast<T *>(addressOfSymbol(detail::addressOf(variable)));
  }

  /// Something else owns \p p now, so an exception must not free it.
  void escapes(const volatile void *p) {
    if (Allocation *allocation = session.allocations.known(p))
      allocation->escaped = true;
    else
      hostEscapes(p);
  }

  // Releases, which happen in finish.

  cudaError_t cudaFree(const volatile void *p) {
    Allocation *freed = releasable(p, false);
    if (!freed)
      return ::cudaFree(refused(p));
    defer(*freed, Release::Free, {freed->home.device});
    return session.timeline.waitForDevice(freed->home.device);
  }

  cudaError_t cudaFreeHost(const volatile void *p) {
    Allocation *freed = releasable(p, true);
    if (!freed)
      return ::cudaFreeHost(refused(p));
    const int device = detail::currentDevice();
    defer(*freed, Release::FreeHost, {device});
    return session.timeline.waitForDevice(device);
  }

  cudaError_t cudaFreeAsync(const volatile void *p, cudaStream_t stream) {
    Allocation *freed = releasable(p, false);
    if (!freed)
      return ::cudaFreeAsync(refused(p), stream);
    defer(*freed, Release::FreeAsync, session.timeline.lane(trackOf(stream)));
    return cudaSuccess;
  }

  cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    if (detail::isDefaultStream(stream))
      return ::cudaStreamDestroy(stream);
    session.releases.push(
        {Release::DestroyStream, nullptr, {detail::currentDevice(), stream}});
    return cudaSuccess;
  }

  cudaError_t cudaFreeArray(cudaArray_t array) {
    return deferRelease(Release::FreeArray, array);
  }

  cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t array) {
    return deferRelease(Release::FreeMipmap, array);
  }

  cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture) {
    return deferRelease(Release::DestroyTexture, texture);
  }

  cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface) {
    return deferRelease(Release::DestroySurface, surface);
  }

  // Copies.

  cudaError_t cudaMemcpy(void *dst, const void *src, size_t bytes,
                         cudaMemcpyKind kind) {
    return write({"cudaMemcpy", dst, src, bytes, nullptr},
                 [=] { return ::cudaMemcpy(dst, src, bytes, kind); });
  }

  cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t bytes,
                              cudaMemcpyKind kind,
                              cudaStream_t stream = nullptr) {
    return write({"cudaMemcpyAsync", dst, src, bytes, stream}, [=] {
      return ::cudaMemcpyAsync(dst, src, bytes, kind, stream);
    });
  }

  cudaError_t cudaMemcpyPeer(void *dst, int dstDevice, const void *src,
                             int srcDevice, size_t bytes) {
    return write({"cudaMemcpyPeer", dst, src, bytes, nullptr}, [=] {
      return ::cudaMemcpyPeer(dst, dstDevice, src, srcDevice, bytes);
    });
  }

  cudaError_t cudaMemcpyPeerAsync(void *dst, int dstDevice, const void *src,
                                  int srcDevice, size_t bytes,
                                  cudaStream_t stream = nullptr) {
    return write({"cudaMemcpyPeerAsync", dst, src, bytes, stream}, [=] {
      return ::cudaMemcpyPeerAsync(dst, dstDevice, src, srcDevice, bytes,
                                   stream);
    });
  }

  cudaError_t cudaMemcpy2D(void *dst, size_t dpitch, const void *src,
                           size_t spitch, size_t width, size_t height,
                           cudaMemcpyKind kind) {
    return write({"cudaMemcpy2D", dst, src, Strided, nullptr}, [=] {
      return ::cudaMemcpy2D(dst, dpitch, src, spitch, width, height, kind);
    });
  }

  cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src,
                                size_t spitch, size_t width, size_t height,
                                cudaMemcpyKind kind,
                                cudaStream_t stream = nullptr) {
    return write({"cudaMemcpy2DAsync", dst, src, Strided, stream}, [=] {
      return ::cudaMemcpy2DAsync(dst, dpitch, src, spitch, width, height, kind,
                                 stream);
    });
  }

  /// The pointers are to the box's first byte; the heights are of whole slices.
  cudaError_t cudaMemcpy3D(void *dst, size_t dpitch, size_t dheight,
                           const void *src, size_t spitch, size_t sheight,
                           size_t width, size_t height, size_t depth,
                           cudaMemcpyKind kind) {
    const cudaMemcpy3DParms box =
        boxCopy({dst, dpitch, width, dheight},
                {detail::bytesOf(src), spitch, width, sheight},
                {width, height, depth}, kind);
    return write({"cudaMemcpy3D", dst, src, Strided, nullptr},
                 [=] { return ::cudaMemcpy3D(&box); });
  }

  cudaError_t cudaMemcpy3DAsync(void *dst, size_t dpitch, size_t dheight,
                                const void *src, size_t spitch, size_t sheight,
                                size_t width, size_t height, size_t depth,
                                cudaMemcpyKind kind,
                                cudaStream_t stream = nullptr) {
    const cudaMemcpy3DParms box =
        boxCopy({dst, dpitch, width, dheight},
                {detail::bytesOf(src), spitch, width, sheight},
                {width, height, depth}, kind);
    return write({"cudaMemcpy3DAsync", dst, src, Strided, stream},
                 [=] { return ::cudaMemcpy3DAsync(&box, stream); });
  }

  // Memsets.

  cudaError_t cudaMemset(void *dst, int value, size_t bytes) {
    return write({"cudaMemset", dst, nullptr, bytes, nullptr},
                 [=] { return ::cudaMemset(dst, value, bytes); });
  }

  cudaError_t cudaMemsetAsync(void *dst, int value, size_t bytes,
                              cudaStream_t stream = nullptr) {
    return write({"cudaMemsetAsync", dst, nullptr, bytes, stream},
                 [=] { return ::cudaMemsetAsync(dst, value, bytes, stream); });
  }

  cudaError_t cudaMemset2D(void *dst, size_t pitch, int value, size_t width,
                           size_t height) {
    return write({"cudaMemset2D", dst, nullptr, Strided, nullptr}, [=] {
      return ::cudaMemset2D(dst, pitch, value, width, height);
    });
  }

  cudaError_t cudaMemset2DAsync(void *dst, size_t pitch, int value,
                                size_t width, size_t height,
                                cudaStream_t stream = nullptr) {
    return write({"cudaMemset2DAsync", dst, nullptr, Strided, stream}, [=] {
      return ::cudaMemset2DAsync(dst, pitch, value, width, height, stream);
    });
  }

  cudaError_t cudaMemset3D(void *dst, size_t pitch, size_t dheight, int value,
                           size_t width, size_t height, size_t depth) {
    return write({"cudaMemset3D", dst, nullptr, Strided, nullptr}, [=] {
      return ::cudaMemset3D({dst, pitch, width, dheight}, value,
                            {width, height, depth});
    });
  }

  cudaError_t cudaMemset3DAsync(void *dst, size_t pitch, size_t dheight,
                                int value, size_t width, size_t height,
                                size_t depth, cudaStream_t stream = nullptr) {
    return write({"cudaMemset3DAsync", dst, nullptr, Strided, stream}, [=] {
      return ::cudaMemset3DAsync({dst, pitch, width, dheight}, value,
                                 {width, height, depth}, stream);
    });
  }

  // Launches. \p launcher does the launch, and may be called again to replay
  // it.

  /// A launch that a clad::Pullback will reverse.
  template <class Launcher>
  void launch(KernelPlan &plan, const LaunchConfig &config,
              std::initializer_list<Buffer> buffers, const char *where,
              const Launcher &launcher, Integers integers = {}) {
    const detail::Site site(where);
    detail::Accesses accesses;
    detail::Launched &launched =
        session.addLaunch(plan, config, buffers, integers, accesses);
    session.settleLaunch(
        launched, accesses,
        issue(accesses, launched.track, launched.replayable, launcher));
  }

  /// A launch through which no derivative flows. It is not \p replayable if it
  /// prints, or uses memory that is not listed.
  template <class Launcher>
  void launch(bool replayable, const LaunchConfig &config, Pointers written,
              Pointers read, const char *where, const Launcher &launcher) {
    const detail::Site site(where);
    detail::Accesses accesses;
    replayable &= session.addArguments(accesses, written, true);
    replayable &= session.addArguments(accesses, read, false);
    issue(accesses, trackOf(config.stream), replayable, launcher);
  }

  // Code that is out of our sight.

  /// Host code or an unknown call is about to write the allocation around \p p.
  void willWrite(const volatile void *p) {
    if (!session.quiet.contains(p))
      session.willWrite(p);
  }

  void willWriteAll() { session.willWriteAll(); }

  /// Completes all work on adjoints, for a pullback that issues its own.
  void synchronize() { session.synchronize(); }

  Textures textures;
  Workspaces workspaces;

private:
  friend class clad::Pullback;
  friend class detail::DeviceCall;
  static constexpr size_t Strided = detail::Write::Strided;

  /// Frees a new allocation, if there turns out to be no room to remember it.
  struct Untracked {
    char *memory;
    Space space;
    ~Untracked() {
      if (memory)
        space == Space::Pinned ? ::cudaFreeHost(memory) : ::cudaFree(memory);
    }
  };

  template <class T> static void **slot(T **p) {
    return reinterpret_cast<void **>(detail::bytesOf(p));
  }

  detail::Track trackOf(cudaStream_t stream) {
    return session.timeline.trackOf(stream, detail::currentDevice());
  }

  template <class T>
  cudaError_t own(cudaError_t code, T **p, size_t bytes, Space space) {
    if (code != cudaSuccess || !*p)
      return code;
    Untracked fresh{detail::bytesOf(*p), space};
    session.allocations.add({fresh.memory, bytes},
                            {space, detail::currentDevice()},
                            Allocation::Origin::Run);
    fresh.memory = nullptr;
    return code;
  }

  void ownOnStream(const volatile void *p, size_t bytes, cudaStream_t stream) {
    Untracked fresh{detail::bytesOf(p), Space::Device};
    const detail::Track track = trackOf(stream);
    Allocation &added = session.allocations.add(
        {detail::bytesOf(p), bytes},
        {Space::Device, session.timeline.lane(track).device},
        Allocation::Origin::Run);
    fresh.memory = nullptr;
    added.bornOn = track;
    added.byUser.note(session.timeline.stamp(track));
  }

  void *shadowOf(const volatile void *p) {
    const detail::Site site;
    if (!p)
      return nullptr;
    Allocation *primal = session.allocations.known(p);
    if (primal && !primal->suspect)
      return session.allocations.shadowAt(*primal, p);
    if (void *mirror = hostShadow(p))
      return mirror;
    primal = session.allocations.find(p);
    if (!primal)
      failOnShadow();
    return session.allocations.shadowAt(*primal, p);
  }

  void *addressOfSymbol(const void *variable) {
    const detail::Site site;
    void *address = nullptr;
    detail::check(cudaGetSymbolAddress(&address, variable),
                  "cudaGetSymbolAddress");
    size_t bytes = 0;
    detail::check(cudaGetSymbolSize(&bytes, variable), "cudaGetSymbolSize");
    const Allocation *known = session.allocations.known(address);
    if (!known || known->base != address || known->bytes != bytes)
      session.allocations.add({detail::bytesOf(address), bytes},
                              detail::homeOf(address),
                              Allocation::Origin::Symbol);
    return address;
  }

  /// Null if the runtime would ignore or refuse the release.
  Allocation *releasable(const volatile void *p, bool pinned) {
    Allocation *found = session.allocations.find(p);
    return found && found->base == p && !found->released &&
                   found->origin != Allocation::Origin::Symbol &&
                   (found->home.space == Space::Pinned) == pinned
               ? found
               : nullptr;
  }

  /// What to give the runtime so that it does. A second release would succeed,
  /// since the first is still to come.
  void *refused(const volatile void *p) {
    const Allocation *found = session.allocations.known(p);
    return detail::bytesOf(p) + (found && found->released);
  }

  void defer(Allocation &freed, Release::Kind kind, detail::Lane lane) {
    session.releases.push({kind, freed.base, lane});
    freed.released = true;
  }

  template <class Handle>
  cudaError_t deferRelease(Release::Kind kind, Handle handle) {
    if (handle)
      session.releases.push(
          {kind, reinterpret_cast<void *>(handle), {detail::currentDevice()}});
    return cudaSuccess;
  }

  static cudaMemcpy3DParms boxCopy(cudaPitchedPtr dst, cudaPitchedPtr src,
                                   cudaExtent extent, cudaMemcpyKind kind) {
    cudaMemcpy3DParms box{};
    box.dstPtr = dst;
    box.srcPtr = src;
    box.extent = extent;
    box.kind = kind;
    return box;
  }

  template <class Call>
  cudaError_t write(detail::Write what, const Call &call) {
    return session.write(what, detail::Closure(call));
  }

  /// Leaves the launch's error for the user, and returns whether it had none.
  template <class Launcher>
  bool issue(detail::Accesses &accesses, detail::Track track, bool replayable,
             const Launcher &launcher) {
    auto call = [launcher] {
      const cudaError_t before = cudaPeekAtLastError();
      launcher();
      const cudaError_t after = cudaPeekAtLastError();
      return after == before ? cudaSuccess : after;
    };
    return session.perform("running a kernel", accesses, track, replayable,
                           detail::Closure(call)) == cudaSuccess;
  }

  detail::Session session;
};

} // namespace with_cuda
} // namespace clad
