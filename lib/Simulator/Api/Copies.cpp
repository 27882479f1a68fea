// Copies and memsets. Each returns to the host as early as CUDA's rules for
// its kinds of memory allow.

#include "Api/Call.h"
#include "Api/Registry.h"
#include "Machine/Transfer.h"

#include <optional>

using namespace cuclad::sim;

namespace {
enum class Place : uint8_t { Pageable, Pinned, Managed, Device, Invalid };

struct Copy {
  Region To;
  Region From;
  cudaExtent Extent;
  cudaMemcpyKind Kind;
};

/// The stream of an asynchronous call, and nothing for a blocking one.
using Queue = std::optional<cudaStream_t>;
} // namespace

constexpr Queue Blocking = std::nullopt;

static Place placeOf(const Region &Side, const cudaExtent &Extent) {
  const Allocation *Buffer = findLive(Side.Base);
  if (!Buffer)
    return !Side.Base || isSimulatedAddress(Side.Base) ? Place::Invalid
                                                       : Place::Pageable;
  if (!Buffer->contains(Side.Base, Side.span(Extent)))
    return Place::Invalid;
  if (Buffer->Kind == MemoryKind::Managed)
    return Place::Managed;
  return Buffer->isOnHost() ? Place::Pinned : Place::Device;
}

static bool isHost(Place Where) {
  return Where == Place::Pageable || Where == Place::Pinned;
}

static bool holdsRows(const Region &Side, const cudaExtent &Extent) {
  return Extent.width <= Side.RowPitch &&
         (Extent.depth == 1 ||
          Extent.height * Side.RowPitch <= Side.SlicePitch);
}

/// Takes the host's bytes now, and delivers them when the stream gets there.
static void enqueueStaged(const Call &Current, Stream &Target,
                          const Copy &What) {
  std::vector<char> Staged(bytesIn(What.Extent));
  runCopy(Region::dense(Staged.data(), What.Extent), What.From, What.Extent);
  enqueue(Target, Current.name(), [What, Staged = std::move(Staged)] {
    runCopy(What.To, Region::dense(Staged.data(), What.Extent), What.Extent);
  });
}

static cudaError_t issueCopy(Call &Current, Stream &Target, const Copy &What,
                             bool IsAsync) {
  Current.trace("bytes", bytesIn(What.Extent));
  if (static_cast<unsigned>(What.Kind) > cudaMemcpyDefault)
    return cudaErrorInvalidMemcpyDirection;
  if (bytesIn(What.Extent) == 0)
    return cudaSuccess;
  if (!holdsRows(What.To, What.Extent) || !holdsRows(What.From, What.Extent))
    return cudaErrorInvalidPitchValue;

  const Place To = placeOf(What.To, What.Extent);
  const Place From = placeOf(What.From, What.Extent);
  const bool BothOnDevice = What.Kind == cudaMemcpyDeviceToDevice;
  if (To == Place::Invalid ||
      (To == Place::Pageable &&
       (BothOnDevice || What.Kind == cudaMemcpyHostToDevice)))
    return Current.badAddress(What.To.Base, What.To.span(What.Extent));
  if (From == Place::Invalid ||
      (From == Place::Pageable &&
       (BothOnDevice || What.Kind == cudaMemcpyDeviceToHost)))
    return Current.badAddress(What.From.Base, What.From.span(What.Extent));

  if (From == Place::Pageable && To == Place::Device) {
    if (!IsAsync)
      waitFor(workOf(Target));
    enqueueStaged(Current, Target, What);
    return cudaSuccess;
  }
  enqueue(Target, Current.name(),
          [What] { runCopy(What.To, What.From, What.Extent); });
  const bool Waits = IsAsync
                         ? To == Place::Pageable || From == Place::Pageable ||
                               (isHost(To) && isHost(From))
                         : To != Place::Device || From != Place::Device;
  if (Waits)
    waitFor(workOf(Target));
  return cudaSuccess;
}

static cudaError_t copy(const char *Name, const Copy &What, Queue On) {
  return streamCall(Name, On.value_or(nullptr),
                    [&](Call &Current, Stream &Target) {
                      return issueCopy(Current, Target, What, On.has_value());
                    });
}

static Copy linear(void *To, const void *From, size_t Bytes,
                   cudaMemcpyKind Kind) {
  const cudaExtent Extent = {Bytes, 1, 1};
  return {Region::dense(To, Extent), Region::dense(From, Extent), Extent, Kind};
}

static Region rows(const void *Base, size_t Pitch) {
  return {static_cast<char *>(const_cast<void *>(Base)), Pitch, 0};
}

static Region box(const cudaPitchedPtr &Volume, const cudaPos &Start = {}) {
  const size_t Slice = Volume.pitch * Volume.ysize;
  if (!Volume.ptr)
    return {nullptr, Volume.pitch, Slice};
  return {static_cast<char *>(Volume.ptr) + (Start.z * Slice) +
              (Start.y * Volume.pitch) + Start.x,
          Volume.pitch, Slice};
}

/// Serves cudaMemcpy3DParms and cudaMemcpy3DPeerParms.
template <class Parameters>
static Copy volumes(const Parameters &Given, cudaMemcpyKind Kind) {
  return {box(Given.dstPtr, Given.dstPos), box(Given.srcPtr, Given.srcPos),
          Given.extent, Kind};
}

static cudaError_t invalidValue(const char *Name) {
  return runtimeCall(Name, [](Call &) { return cudaErrorInvalidValue; });
}

static cudaError_t copyPeer(const char *Name, const Copy &What, int ToDevice,
                            int FromDevice, Queue On) {
  return streamCall(
      Name, On.value_or(nullptr), [&](Call &Current, Stream &Target) {
        if (!isDevice(ToDevice) || !isDevice(FromDevice))
          return cudaErrorInvalidDevice;
        Current.trace("from", FromDevice);
        Current.trace("to", ToDevice);
        // The blocking form is ordered with all work on the devices involved.
        if (!On)
          for (const int Device : {Current.device(), ToDevice, FromDevice})
            waitFor(workOf(Device));
        const cudaError_t Result = issueCopy(Current, Target, What, true);
        if (!On)
          waitFor(workOf(Target));
        return Result;
      });
}

/// \p What has a null base on the symbol's side.
static cudaError_t copySymbol(const char *Name, Copy What, Region Copy::*Side,
                              const void *Symbol, size_t Offset, Queue On) {
  return streamCall(
      Name, On.value_or(nullptr), [&](Call &Current, Stream &Target) {
        const Allocation *Variable = findVariable(Symbol, Current.device());
        if (!Variable)
          return cudaErrorInvalidSymbol;
        const cudaMemcpyKind Reversed =
            Side == &Copy::To ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice;
        if (What.Kind == cudaMemcpyHostToHost || What.Kind == Reversed)
          return cudaErrorInvalidMemcpyDirection;
        if (Offset > Variable->Size ||
            What.Extent.width > Variable->Size - Offset)
          return cudaErrorInvalidValue;
        (What.*Side).Base = Variable->Base + Offset;
        return issueCopy(Current, Target, What, On.has_value());
      });
}

static cudaError_t fill(const char *Name, const Region &To, int Byte,
                        const cudaExtent &Extent, Queue On) {
  return streamCall(Name, On.value_or(nullptr),
                    [&](Call &Current, Stream &Target) {
                      Current.trace("bytes", bytesIn(Extent));
                      if (bytesIn(Extent) == 0)
                        return cudaSuccess;
                      if (!holdsRows(To, Extent))
                        return cudaErrorInvalidValue;
                      const Place Where = placeOf(To, Extent);
                      if (Where == Place::Invalid || Where == Place::Pageable)
                        return Current.badAddress(To.Base, To.span(Extent));
                      enqueue(Target, Name, [=] { runFill(To, Byte, Extent); });
                      if (!On && Where != Place::Device)
                        waitFor(workOf(Target));
                      return cudaSuccess;
                    });
}

extern "C" {

cudaError_t cudaMemcpy(void *To, const void *From, size_t Bytes,
                       cudaMemcpyKind Kind) {
  return copy(__func__, linear(To, From, Bytes, Kind), Blocking);
}

cudaError_t cudaMemcpyAsync(void *To, const void *From, size_t Bytes,
                            cudaMemcpyKind Kind, cudaStream_t Handle) {
  return copy(__func__, linear(To, From, Bytes, Kind), Handle);
}

cudaError_t cudaMemcpy2D(void *To, size_t ToPitch, const void *From,
                         size_t FromPitch, size_t Width, size_t Height,
                         cudaMemcpyKind Kind) {
  return copy(
      __func__,
      {rows(To, ToPitch), rows(From, FromPitch), {Width, Height, 1}, Kind},
      Blocking);
}

cudaError_t cudaMemcpy2DAsync(void *To, size_t ToPitch, const void *From,
                              size_t FromPitch, size_t Width, size_t Height,
                              cudaMemcpyKind Kind, cudaStream_t Handle) {
  return copy(
      __func__,
      {rows(To, ToPitch), rows(From, FromPitch), {Width, Height, 1}, Kind},
      Handle);
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *Given) {
  return Given ? copy(__func__, volumes(*Given, Given->kind), Blocking)
               : invalidValue(__func__);
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *Given,
                              cudaStream_t Handle) {
  return Given ? copy(__func__, volumes(*Given, Given->kind), Handle)
               : invalidValue(__func__);
}

cudaError_t cudaMemcpyPeer(void *To, int ToDevice, const void *From,
                           int FromDevice, size_t Bytes) {
  return copyPeer(__func__, linear(To, From, Bytes, cudaMemcpyDeviceToDevice),
                  ToDevice, FromDevice, Blocking);
}

cudaError_t cudaMemcpyPeerAsync(void *To, int ToDevice, const void *From,
                                int FromDevice, size_t Bytes,
                                cudaStream_t Handle) {
  return copyPeer(__func__, linear(To, From, Bytes, cudaMemcpyDeviceToDevice),
                  ToDevice, FromDevice, Handle);
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms *Given) {
  return Given ? copyPeer(__func__, volumes(*Given, cudaMemcpyDeviceToDevice),
                          Given->dstDevice, Given->srcDevice, Blocking)
               : invalidValue(__func__);
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms *Given,
                                  cudaStream_t Handle) {
  return Given ? copyPeer(__func__, volumes(*Given, cudaMemcpyDeviceToDevice),
                          Given->dstDevice, Given->srcDevice, Handle)
               : invalidValue(__func__);
}

cudaError_t cudaMemcpyToSymbol(const void *Symbol, const void *From,
                               size_t Bytes, size_t Offset,
                               cudaMemcpyKind Kind) {
  return copySymbol(__func__, linear(nullptr, From, Bytes, Kind), &Copy::To,
                    Symbol, Offset, Blocking);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *Symbol, const void *From,
                                    size_t Bytes, size_t Offset,
                                    cudaMemcpyKind Kind, cudaStream_t Handle) {
  return copySymbol(__func__, linear(nullptr, From, Bytes, Kind), &Copy::To,
                    Symbol, Offset, Handle);
}

cudaError_t cudaMemcpyFromSymbol(void *To, const void *Symbol, size_t Bytes,
                                 size_t Offset, cudaMemcpyKind Kind) {
  return copySymbol(__func__, linear(To, nullptr, Bytes, Kind), &Copy::From,
                    Symbol, Offset, Blocking);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *To, const void *Symbol,
                                      size_t Bytes, size_t Offset,
                                      cudaMemcpyKind Kind,
                                      cudaStream_t Handle) {
  return copySymbol(__func__, linear(To, nullptr, Bytes, Kind), &Copy::From,
                    Symbol, Offset, Handle);
}

cudaError_t cudaMemset(void *To, int Byte, size_t Bytes) {
  return fill(__func__, rows(To, Bytes), Byte, {Bytes, 1, 1}, Blocking);
}

cudaError_t cudaMemsetAsync(void *To, int Byte, size_t Bytes,
                            cudaStream_t Handle) {
  return fill(__func__, rows(To, Bytes), Byte, {Bytes, 1, 1}, Handle);
}

cudaError_t cudaMemset2D(void *To, size_t Pitch, int Byte, size_t Width,
                         size_t Height) {
  return fill(__func__, rows(To, Pitch), Byte, {Width, Height, 1}, Blocking);
}

cudaError_t cudaMemset2DAsync(void *To, size_t Pitch, int Byte, size_t Width,
                              size_t Height, cudaStream_t Handle) {
  return fill(__func__, rows(To, Pitch), Byte, {Width, Height, 1}, Handle);
}

cudaError_t cudaMemset3D(cudaPitchedPtr To, int Byte, cudaExtent Extent) {
  return fill(__func__, box(To), Byte, Extent, Blocking);
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr To, int Byte, cudaExtent Extent,
                              cudaStream_t Handle) {
  return fill(__func__, box(To), Byte, Extent, Handle);
}

} // extern "C"
