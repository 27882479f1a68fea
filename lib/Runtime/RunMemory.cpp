// clad::Run's wrappers of allocations and releases.

#include "Session.h"

#include <utility>

namespace clad {
namespace detail {

/// Frees a new allocation, if there turns out to be no room to remember it.
struct Untracked {
  void *memory;
  Space space;
  ~Untracked() {
    if (memory)
      space == Space::Pinned ? cudaFreeHost(memory) : cudaFree(memory);
  }
};

/// Calls `allocate(size)`, making room if the snapshots have taken it. If the
/// buffer \p mayBeReused and seems to be growing, \p bytes is raised so that
/// later ones fit it too.
template <class Allocate>
cudaError_t allocateWithRoom(Session &session, size_t &bytes, bool mayBeReused,
                             Allocate allocate) {
  if (const size_t roomy = mayBeReused ? session.spares.roomFor(bytes) : bytes;
      roomy > bytes) {
    if (allocate(roomy) == cudaSuccess) {
      bytes = roomy;
      return cudaSuccess;
    }
    cudaGetLastError();
  }
  cudaError_t code;
  do
    code = allocate(bytes);
  while (code == cudaErrorMemoryAllocation &&
         Pool::instance().hasMadeRoom(code, bytes, currentDevice()));
  return code;
}

/// Takes in the result of an allocation that is not ordered by a stream.
CLAD_INLINE cudaError_t own(Session &session, cudaError_t code, void **p,
                            size_t bytes, Space space) {
  if (code != cudaSuccess)
    *p = nullptr;
  if (space == Space::Device)
    session.blameShortage(code, bytes);
  if (!*p)
    return code;
  Untracked fresh{*p, space};
  session.adopt({bytesOf(*p), bytes}, {space, currentDevice()});
  fresh.memory = nullptr;
  return code;
}

/// Null if the runtime would ignore or refuse the release.
CLAD_INLINE Allocation *releasable(Session &session, const volatile void *p,
                                   bool pinned) {
  Allocation *found = session.allocations.find(p);
  return found && found->base == p && !found->released &&
                 found->origin != Allocation::Origin::Symbol &&
                 !found->isRegistered && found->needsFreeHost() == pinned
             ? found
             : nullptr;
}

/// What to give the runtime so that it does. A second release would succeed,
/// since the first is still to come.
CLAD_INLINE void *refused(Session &session, const volatile void *p) {
  const Allocation *found = session.allocations.known(p);
  return bytesOf(p) + (found && found->released);
}

/// \p streamId is that of a stream-ordered free, and otherwise negative.
template <class Free>
void deferFree(Session &session, Allocation &freed, Free call, int device,
               StreamId streamId) {
  // A buffer that is reused may be freed many times, or be in use at the end.
  auto once = [call, &freed] {
    const bool isDue = freed.released;
    freed.released = false;
    return isDue ? call(freed.base) : cudaSuccess;
  };
  session.releases.add(
      once, device, streamId < 0 ? Releases::Waits::Yes : Releases::Waits::No);
  session.release(freed, streamId);
}

/// A function that makes a stream or an event at each step must not collect
/// them. But it is quicker to keep a few than to stand in for them.
CLAD_INLINE bool defersHandle(Session &session) {
  constexpr size_t few = 32;
  return session.hasRules || session.deferredHandles++ < few;
}

} // namespace detail

CLAD_INLINE cudaError_t mapping_error(void *host) {
  void *device = nullptr;
  const cudaError_t code = cudaHostGetDevicePointer(&device, host, 0);
  if (code == cudaSuccess && device != host)
    detail::fail(ErrorId::MappedMemory, {},
                 "mapped memory has another address on the device, so it "
                 "cannot be followed; "
                 "allocate it with cudaHostAlloc, and not write-combined");
  return code;
}

CLAD_INLINE bool Run::takeMayReuse() {
  return std::exchange(mayReuse, false) && !textures.areSampled();
}

CLAD_INLINE cudaError_t Run::allocate(void **p, size_t bytes) {
  using namespace detail;
  const bool reuses = takeMayReuse();
  if (const Allocation *spare =
          reuses ? session.reuse(bytes, -1, nullptr) : nullptr) {
    *p = spare->base;
    return cudaSuccess;
  }
  const cudaError_t code =
      allocateWithRoom(session, bytes, reuses,
                       [&](size_t size) { return ::cudaMalloc(p, size); });
  return own(session, code, p, bytes, Space::Device);
}

CLAD_INLINE cudaError_t Run::allocateManaged(void **p, size_t bytes,
                                             unsigned flags) {
  return own(session, ::cudaMallocManaged(p, bytes, flags), p, bytes,
             detail::Space::Managed);
}

CLAD_INLINE cudaError_t Run::allocatePinned(void **p, size_t bytes,
                                            unsigned flags) {
  return own(session, ::cudaHostAlloc(p, bytes, flags), p, bytes,
             detail::Space::Pinned);
}

CLAD_INLINE cudaError_t Run::allocatePitched(void **p, size_t *pitch,
                                             size_t width, size_t height) {
  const cudaError_t code = ::cudaMallocPitch(p, pitch, width, height);
  return own(session, code, p, (code ? width : *pitch) * height,
             detail::Space::Device);
}

CLAD_INLINE cudaError_t Run::allocateOnStream(void **p, size_t bytes,
                                              const cudaMemPool_t *named,
                                              cudaStream_t handle) {
  using namespace detail;
  const StreamId streamId = session.timeline.idOf(handle, currentDevice());
  const Stream stream = session.timeline.stream(streamId);
  cudaMemPool_t pool = named ? *named : nullptr;
  const bool reuses = takeMayReuse();
  if (const Allocation *spare =
          reuses ? session.reuse(bytes, streamId, pool) : nullptr) {
    *p = spare->base;
    return cudaSuccess;
  }
  const cudaError_t code =
      allocateWithRoom(session, bytes, reuses, [&](size_t size) {
        return named ? ::cudaMallocFromPoolAsync(p, size, pool, stream.handle)
                     : ::cudaMallocAsync(p, size, stream.handle);
      });
  if (code != cudaSuccess)
    *p = nullptr;
  session.blameShortage(code, bytes);
  if (!*p)
    return code;
  Untracked fresh{*p, Space::Device};
  // A pool that is named need not be on the stream's device.
  const Location location =
      pool ? locationOf(*p) : Location{Space::Device, stream.device};
  Allocation &added = session.adopt({bytesOf(*p), bytes}, location);
  fresh.memory = nullptr;
  added.bornOn = streamId;
  added.pool = pool;
  added.byUser.note(session.timeline.stamp(streamId));
  return code;
}

CLAD_INLINE void Run::clearShadow(const volatile void *p) {
  using namespace detail;
  if (Allocation *shadow = session.allocations.known(p);
      shadow && shadow->isReused)
    shadow->needsZero = true;
}

/// The forward sweep has met all the memory that a device has used.
CLAD_INLINE void *Run::shadowByAddress(const volatile void *p, size_t bytes) {
  detail::Allocation *in = session.allocations.known(p);
  if (!in || !detail::Allocations::isStillThere(*in))
    return shadowOfPage(p, bytes);
  return in->hostCanSee() ? session.allocations.shadowAt(*in, p)
                          : detail::bytesOf(p);
}

CLAD_INLINE void *Run::shadowOf(const volatile void *p) {
  using namespace detail;
  const Site site;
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

CLAD_INLINE void *Run::addressOfSymbol(const void *variable) {
  using namespace detail;
  const Site site;
  void *address = nullptr;
  check(cudaGetSymbolAddress(&address, variable), "cudaGetSymbolAddress");
  size_t bytes = 0;
  check(cudaGetSymbolSize(&bytes, variable), "cudaGetSymbolSize");
  const Allocation *known = session.allocations.known(address);
  if (!known || known->base != address || known->bytes != bytes)
    session.allocations.add({bytesOf(address), bytes}, locationOf(address),
                            Allocation::Origin::Symbol);
  return address;
}

CLAD_INLINE void Run::escapes(const volatile void *p) {
  using namespace detail;
  if (Allocation *allocation = session.allocations.known(p))
    allocation->escaped = true;
  else
    hostEscapes(p);
}

CLAD_INLINE cudaError_t Run::cudaFree(const volatile void *p) {
  using namespace detail;
  Allocation *freed = releasable(session, p, false);
  if (!freed)
    return ::cudaFree(refused(session, p));
  if (!defersReleases)
    return ::cudaFree(session.allocations.forget(*freed));
  deferFree(
      session, *freed, [](void *base) { return ::cudaFree(base); },
      freed->location.device, -1);
  return session.timeline.waitForDevice(freed->location.device);
}

CLAD_INLINE cudaError_t Run::cudaFreeHost(const volatile void *p) {
  using namespace detail;
  Allocation *freed = releasable(session, p, true);
  if (!freed)
    return ::cudaFreeHost(refused(session, p));
  if (!defersReleases)
    return ::cudaFreeHost(session.allocations.forget(*freed));
  const int device = currentDevice();
  deferFree(
      session, *freed, [](void *base) { return ::cudaFreeHost(base); }, device,
      -1);
  return session.timeline.waitForDevice(device);
}

CLAD_INLINE cudaError_t Run::freeOnStream(const volatile void *p,
                                          cudaStream_t handle) {
  using namespace detail;
  Allocation *freed = releasable(session, p, false);
  if (!freed || !defersReleases)
    return ::cudaFreeAsync(freed ? session.allocations.forget(*freed)
                                 : refused(session, p),
                           handle ? handle : session.timeline.defaultStream);
  const StreamId streamId = session.timeline.idOf(handle, currentDevice());
  deferFree(
      session, *freed,
      [&timeline = session.timeline, streamId](void *base) {
        return ::cudaFreeAsync(base, timeline.stream(streamId).handle);
      },
      session.timeline.stream(streamId).device, streamId);
  return cudaSuccess;
}

CLAD_INLINE cudaError_t Run::cudaHostRegister(void *p, size_t bytes,
                                              unsigned flags) {
  using namespace detail;
  const Site site;
  session.reclaim({bytesOf(p), bytes});
  const cudaError_t code = ::cudaHostRegister(p, bytes, flags);
  if (Allocation *registered = code ? nullptr : session.allocations.find(p))
    registered->isRegistered = true;
  return code;
}

/// The program may free the memory next, out of our sight, and its addresses
/// must not stay registered then. So if snapshots serve, this does not wait.
CLAD_INLINE cudaError_t Run::cudaHostUnregister(void *p) {
  using namespace detail;
  const Site site;
  session.reclaim({bytesOf(p), 1});
  Allocation *found = session.allocations.find(p);
  if (!found || found->base != p || found->location.space != Space::Pinned ||
      found->origin != Allocation::Origin::Caller)
    return ::cudaHostUnregister(p);
  const bool mayBeReplayed =
      session.history.isRecording() && !found->isRegistered;
  if (!found->shadow && !session.followsPointers && !mayBeReplayed) {
    session.keepBeforeUnseenWrite(*found);
    return ::cudaHostUnregister(p);
  }
  deferCall(*found, ::cudaHostUnregister, p);
  return session.timeline.waitForDevice(currentDevice());
}

CLAD_INLINE cudaError_t Run::cudaStreamDestroy(cudaStream_t stream) {
  using namespace detail;
  if (isDefaultStream(stream))
    return ::cudaStreamDestroy(stream);
  const StreamId streamId = session.timeline.idOf(stream, currentDevice());
  session.timeline.noteDestroyed(streamId);
  // CUDA 12 overloads this for the device.
  if (defersHandle(session))
    return deferCall<cudaError_t, cudaStream_t>({}, ::cudaStreamDestroy,
                                                stream);
  session.timeline.replace(streamId);
  session.releases.requireWait();
  return ::cudaStreamDestroy(stream);
}

CLAD_INLINE cudaError_t Run::cudaEventDestroy(cudaEvent_t event) {
  if (!event || !defersHandle(session))
    return ::cudaEventDestroy(event);
  session.releases.add([event] { return ::cudaEventDestroy(event); },
                       detail::currentDevice(), detail::Releases::Waits::No);
  return cudaSuccess;
}

CLAD_INLINE cudaError_t Run::cudaFreeArray(cudaArray_t array) {
  return deferCall({}, ::cudaFreeArray, array);
}

CLAD_INLINE cudaError_t
Run::cudaFreeMipmappedArray(cudaMipmappedArray_t array) {
  return deferCall({}, ::cudaFreeMipmappedArray, array);
}

CLAD_INLINE cudaError_t
Run::cudaDestroyTextureObject(cudaTextureObject_t texture) {
  return deferCall({}, ::cudaDestroyTextureObject, texture);
}

CLAD_INLINE cudaError_t
Run::cudaDestroySurfaceObject(cudaSurfaceObject_t surface) {
  return deferCall({}, ::cudaDestroySurfaceObject, surface);
}

CLAD_INLINE cudaError_t Run::cudaDeviceDisablePeerAccess(int peer) {
  return session.releases.disablePeer(peer);
}

CLAD_INLINE cudaError_t Run::cudaDeviceEnablePeerAccess(int peer,
                                                        unsigned flags) {
  return session.releases.enablePeer(peer, flags);
}

CLAD_INLINE void Run::deferRelease(detail::Callback release,
                                   detail::Extent unmapped) {
  session.releases.add([call = copyOf(release)] { return call(nullptr); },
                       detail::currentDevice(), detail::Releases::Waits::Yes,
                       unmapped);
}

CLAD_INLINE cudaError_t Run::waitForDevice() {
  return session.timeline.waitForDevice(detail::currentDevice());
}

CLAD_INLINE void Run::willMap(detail::Extent range) {
  const detail::Site site;
  session.reclaim(range);
}

} // namespace clad
