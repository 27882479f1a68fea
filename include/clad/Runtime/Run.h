// What a host function's gradient calls in its forward sweep, in place of the
// CUDA runtime. Each wrapper does what the user asked for and returns its
// result.
#pragma once

#include "HostHeap.h"
#include "Outside.h"
#include "Session.h"
#include "Storage.h"
#include "Textures.h"

namespace clad {

class Pullback;

namespace detail {
class DeviceCall;
} // namespace detail

/// What cudaHostGetDevicePointer returns for \p host, which generated code
/// takes for the device's address too.
inline cudaError_t mapping_error(void *host) {
  void *device = nullptr;
  const cudaError_t code = cudaHostGetDevicePointer(&device, host, 0);
  if (code == cudaSuccess && device != host)
    detail::fail({}, "mapped memory has another address on the device, so it "
                     "cannot be followed; "
                     "allocate it with cudaHostAlloc, and not write-combined");
  return code;
}

inline namespace with_cuda {

class Run : public detail::HostHeap {
  using Allocation = detail::Allocation;
  using Extent = detail::Extent;
  using Waits = detail::Releases::Waits;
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

  /// The next allocation is in a loop, and may be given a buffer that has been
  /// freed. The reverse sweep then calls clearShadow in its place.
  Run &again() {
    mayReuse = true;
    return *this;
  }

  /// What is left in a shadow belongs to no earlier user of the buffer.
  void clearShadow(const volatile void *p) {
    if (Allocation *shadow = session.allocations.known(p);
        shadow && shadow->isReused)
      shadow->needsZero = true;
  }

  template <class T> cudaError_t cudaMalloc(T **p, size_t bytes) {
    if (reuse(p, bytes, -1, nullptr))
      return cudaSuccess;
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
    return own(code, p, (code ? width : *pitch) * height, Space::Device);
  }

  template <class T>
  cudaError_t cudaMallocAsync(T **p, size_t bytes, cudaStream_t stream) {
    if (reuse(p, bytes, trackOf(stream), nullptr))
      return cudaSuccess;
    return ownOnStream(::cudaMallocAsync(slot(p), bytes, stream), p, bytes,
                       stream, nullptr);
  }

  template <class T>
  cudaError_t cudaMallocAsync(T **p, size_t bytes, cudaMemPool_t pool,
                              cudaStream_t stream) {
    return cudaMallocFromPoolAsync(p, bytes, pool, stream);
  }

  template <class T>
  cudaError_t cudaMallocFromPoolAsync(T **p, size_t bytes, cudaMemPool_t pool,
                                      cudaStream_t stream) {
    if (reuse(p, bytes, trackOf(stream), pool))
      return cudaSuccess;
    return ownOnStream(::cudaMallocFromPoolAsync(slot(p), bytes, pool, stream),
                       p, bytes, stream, pool);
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
    defer(
        *freed, [](void *base) { return ::cudaFree(base); }, freed->home.device,
        -1);
    return session.timeline.waitForDevice(freed->home.device);
  }

  cudaError_t cudaFreeHost(const volatile void *p) {
    Allocation *freed = releasable(p, true);
    if (!freed)
      return ::cudaFreeHost(refused(p));
    const int device = detail::currentDevice();
    defer(*freed, [](void *base) { return ::cudaFreeHost(base); }, device, -1);
    return session.timeline.waitForDevice(device);
  }

  cudaError_t cudaFreeAsync(const volatile void *p, cudaStream_t stream) {
    Allocation *freed = releasable(p, false);
    if (!freed)
      return ::cudaFreeAsync(refused(p), stream);
    const detail::Track track = trackOf(stream);
    defer(
        *freed, [stream](void *base) { return ::cudaFreeAsync(base, stream); },
        session.timeline.lane(track).device, track);
    return cudaSuccess;
  }

  cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return detail::isDefaultStream(stream)
               ? ::cudaStreamDestroy(stream)
               : deferCall<cudaError_t, cudaStream_t>(
                     Waits::Yes, {}, ::cudaStreamDestroy, stream);
  }

  cudaError_t cudaEventDestroy(cudaEvent_t event) {
    // CUDA 12 overloads this and cudaStreamDestroy for the device.
    return deferCall<cudaError_t, cudaEvent_t>(Waits::No, {},
                                               ::cudaEventDestroy, event);
  }

  cudaError_t cudaFreeArray(cudaArray_t array) {
    return deferCall(Waits::Yes, {}, ::cudaFreeArray, array);
  }

  cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t array) {
    return deferCall(Waits::Yes, {}, ::cudaFreeMipmappedArray, array);
  }

  cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture) {
    return deferCall(Waits::Yes, {}, ::cudaDestroyTextureObject, texture);
  }

  cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface) {
    return deferCall(Waits::Yes, {}, ::cudaDestroySurfaceObject, surface);
  }

  /// Any other release of the runtime's or the driver's. Some of them wait for
  /// the device, which the program may count on.
  template <class Status, class... P>
  Status cudaRelease(Status (*release)(P...),
                     detail::NonDeduced<P>... arguments) {
    const Status status = deferCall(Waits::Yes, {}, release, arguments...);
    return status ? status
                  : Status(session.timeline.waitForDevice(
                        detail::currentDevice()));
  }

  // Releases that the program may undo, and the calls that undo them.

  cudaError_t cudaDeviceDisablePeerAccess(int peer) {
    return session.releases.disablePeer(peer);
  }

  cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
    return session.releases.enablePeer(peer, flags);
  }

  cudaError_t cudaHostRegister(void *p, size_t bytes, unsigned flags) {
    const detail::Site site;
    session.reclaim({detail::bytesOf(p), bytes});
    const cudaError_t code = ::cudaHostRegister(p, bytes, flags);
    if (Allocation *registered = code ? nullptr : session.allocations.find(p))
      registered->isRegistered = true;
    return code;
  }

  /// The program may free the memory next, out of our sight, and its addresses
  /// must not stay registered then. So if snapshots serve, this does not wait.
  cudaError_t cudaHostUnregister(void *p) {
    const detail::Site site;
    session.reclaim({detail::bytesOf(p), 1});
    Allocation *found = session.allocations.find(p);
    if (!found || found->base != p || found->home.space != Space::Pinned ||
        found->origin != Allocation::Origin::Caller)
      return ::cudaHostUnregister(p);
    const bool mayBeReplayed =
        session.history.isRecording() && !found->isRegistered;
    if (!found->shadow && !session.followsPointers && !mayBeReplayed) {
      session.expose(*found);
      return ::cudaHostUnregister(p);
    }
    deferCall(Waits::Yes, *found, ::cudaHostUnregister, p);
    return session.timeline.waitForDevice(detail::currentDevice());
  }

  /// For cuMemUnmap and cuMemMap.
  template <class Status, class Address>
  Status cudaUnmap(Status (*unmap)(Address, size_t),
                   detail::NonDeduced<Address> start, size_t bytes) {
    return deferCall(Waits::Yes, {reinterpret_cast<char *>(start), bytes},
                     unmap, start, bytes);
  }

  template <class Status, class Address, class... P>
  Status cudaMap(Status (*map)(Address, size_t, P...),
                 detail::NonDeduced<Address> start, size_t bytes,
                 detail::NonDeduced<P>... rest) {
    const detail::Site site;
    session.reclaim({reinterpret_cast<char *>(start), bytes});
    return map(start, bytes, rest...);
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

  // Launches. \p launcher is given \p config and does the launch. It may be
  // called again to replay it.

  /// A launch that a clad::Pullback will reverse, unless it fails.
  template <class Launcher>
  cudaError_t launch(KernelPlan &plan, const LaunchConfig &config,
                     std::initializer_list<Buffer> buffers, const char *where,
                     const Launcher &launcher, Integers integers = {}) {
    const detail::Site site(where);
    detail::Accesses accesses;
    detail::Launched &launched =
        session.addLaunch(plan, config, buffers, integers, accesses);
    const cudaError_t code =
        issue(accesses, config, launched.replayable, launcher);
    session.settleLaunch(launched, accesses, code == cudaSuccess);
    return code;
  }

  /// A launch through which no derivative flows. It is not \p replayable if it
  /// reads a texture.
  template <class Launcher>
  cudaError_t launch(const KernelNeeds &needs, bool replayable,
                     const LaunchConfig &config, Pointers buffers,
                     const char *where, const Launcher &launcher) {
    const detail::Site site(where);
    detail::Accesses accesses;
    size_t i = 0;
    for (const volatile void *p : buffers) {
      // Masks have no room for more, so they must not be trusted.
      const bool fits = buffers.size() <= detail::MaxBuffers;
      if (!fits || !(needs.unused >> i & 1))
        replayable &=
            session.addArguments(accesses, {p}, !fits || needs.writes >> i & 1);
      ++i;
    }
    if (needs.writesElsewhere)
      session.addAllAsWritten(accesses);
    return issue(accesses, config, replayable && !needs.hasSideEffects,
                 launcher);
  }

  /// For a requested buffer that \p kernel is given, before anything has run.
  /// Unless that is \p certain, the host may be the one to use it.
  static void checkAdjoint(const volatile void *primal,
                           const volatile void *adjoint, bool certain,
                           const char *name, const char *kernel,
                           const char *where) {
    if (!primal || !adjoint || !detail::hasDevice())
      return;
    const detail::Site site(where);
    const Space space = detail::homeOf(primal).space;
    if (space == Space::Pageable || (space != Space::Device && !certain) ||
        detail::homeOf(adjoint).space != Space::Pageable ||
        detail::homeOf(detail::bytesOf(adjoint) - 1).space != Space::Pageable)
      return;
    char reason[256];
    std::snprintf(reason, sizeof(reason),
                  "the adjoint of '%s' is in ordinary host memory, but must be "
                  "in device, managed or pinned memory",
                  name);
    detail::failAtSite(cudaErrorInvalidDevicePointer,
                       "launching the gradient of kernel", kernel, reason);
  }

  /// The same for one that host code reads or writes.
  static void checkHostAdjoint(const volatile void *primal,
                               const volatile void *adjoint, const char *name) {
    if (primal && adjoint && detail::hasDevice() &&
        detail::homeOf(adjoint).space == Space::Device &&
        detail::homeOf(primal).space != Space::Device)
      detail::fail(
          cudaErrorInvalidValue,
          "the adjoint of '%s' is in device memory, but host code adds to it; "
          "pass one in host or managed memory",
          name);
  }

  // Code that is out of our sight.

  /// Host code or an unknown call is about to write the allocation around \p p.
  void willWrite(const volatile void *p) {
    if (!session.quiet.contains(p) || session.logs.isOpen())
      session.willWrite(p, 0);
  }

  /// The same for a store to `*p` alone.
  template <class T> void willStore(T *p) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
    constexpr size_t bytes = sizeof(T);
    if (!session.quiet.contains(p) ||
        !session.quiet.contains(detail::bytesOf(p) + bytes - 1))
      session.willWrite(p, bytes);
  }

  void willWriteAll() { session.willWriteAll(); }

  /// The same for a call that cannot reach device memory.
  void willWriteOnHost() { session.willWriteOnHost(); }

  /// Completes all work on adjoints, for a pullback that issues its own.
  void synchronize() { session.synchronize(); }

  Textures textures;
  Outside outside{session.allocations};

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

  /// \p track is that of a stream-ordered allocation, and otherwise negative.
  template <class T>
  bool reuse(T **p, size_t bytes, detail::Track track, cudaMemPool_t pool) {
    const bool allowed = mayReuse && !textures.areSampled();
    mayReuse = false;
    const Allocation *spare =
        allowed ? session.reuse(bytes, track, pool) : nullptr;
    if (spare)
      *slot(p) = spare->base;
    return spare;
  }

  /// Generated code stores the pointer whatever the status.
  template <class T> static bool succeeded(cudaError_t code, T **p) {
    if (code != cudaSuccess)
      *p = nullptr;
    return *p;
  }

  template <class T>
  cudaError_t own(cudaError_t code, T **p, size_t bytes, Space space) {
    if (space == Space::Device)
      session.blameShortage(code, bytes);
    if (!succeeded(code, p))
      return code;
    Untracked fresh{detail::bytesOf(*p), space};
    session.allocations.add({fresh.memory, bytes},
                            {space, detail::currentDevice()},
                            Allocation::Origin::Run);
    fresh.memory = nullptr;
    return code;
  }

  template <class T>
  cudaError_t ownOnStream(cudaError_t code, T **p, size_t bytes,
                          cudaStream_t stream, cudaMemPool_t pool) {
    session.blameShortage(code, bytes);
    if (!succeeded(code, p))
      return code;
    Untracked fresh{detail::bytesOf(*p), Space::Device};
    const detail::Track track = trackOf(stream);
    // A pool that is named need not be on the stream's device.
    const detail::Home home =
        pool ? detail::homeOf(*p)
             : detail::Home{Space::Device, session.timeline.lane(track).device};
    Allocation &added = session.allocations.add({fresh.memory, bytes}, home,
                                                Allocation::Origin::Run);
    fresh.memory = nullptr;
    added.bornOn = track;
    added.pool = pool;
    added.byUser.note(session.timeline.stamp(track));
    return code;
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
                   !found->isRegistered && found->needsFreeHost() == pinned
               ? found
               : nullptr;
  }

  /// What to give the runtime so that it does. A second release would succeed,
  /// since the first is still to come.
  void *refused(const volatile void *p) {
    const Allocation *found = session.allocations.known(p);
    return detail::bytesOf(p) + (found && found->released);
  }

  /// \p track is that of a stream-ordered free, and otherwise negative.
  template <class Call>
  void defer(Allocation &freed, const Call &call, int device,
             detail::Track track) {
    // A buffer that is reused may be freed many times, or be in use at the end.
    auto once = [call, &freed] {
      const bool isDue = freed.released;
      freed.released = false;
      return isDue ? call(freed.base) : cudaSuccess;
    };
    session.releases.add(once, device, track < 0 ? Waits::Yes : Waits::No);
    session.release(freed, track);
  }

  /// A null handle has nothing to keep, and CUDA knows what its status is.
  template <class Status, class Handle, class... P>
  Status
  deferCall(Waits waits, Extent unmapped, Status (*release)(Handle, P...),
            detail::NonDeduced<Handle> handle, detail::NonDeduced<P>... rest) {
    if (!handle)
      return release(handle, rest...);
    session.releases.add([=] { return cudaError_t(release(handle, rest...)); },
                         detail::currentDevice(), waits, unmapped);
    return Status();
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

  template <class Launcher>
  cudaError_t issue(detail::Accesses &accesses, const LaunchConfig &config,
                    bool replayable, const Launcher &launcher) {
    auto call = [launcher, config] { return launcher(config); };
    return session.perform("running a kernel", accesses, trackOf(config.stream),
                           replayable, detail::Closure(call));
  }

  detail::Session session;
  bool mayReuse = false;
};

} // namespace with_cuda
} // namespace clad
