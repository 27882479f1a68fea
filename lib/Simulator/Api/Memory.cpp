// Allocation, and questions about pointers.

#include "Api/Call.h"
#include "Api/Registry.h"
#include "Machine/Transfer.h"

#include <algorithm>

using namespace cuclad::sim;

static cudaError_t allocateNow(const char *Name, void **Result, MemoryKind Kind,
                               size_t Bytes, unsigned Flags = 0) {
  return runtimeCall(Name, [&](Call &Current) {
    Current.trace("bytes", Bytes);
    if (!Result || Bytes == 0)
      return give(Result, nullptr);
    Allocation *Buffer = Current.allocate(Kind, Current.device(), Bytes);
    *Result = Buffer ? Buffer->Base : nullptr;
    if (!Buffer)
      return cudaErrorMemoryAllocation;
    Buffer->Flags = Flags;
    // Managed memory takes no room until it is touched, which programs count
    // on.
    constexpr size_t MostFilled = size_t{16} << 20;
    poison(Buffer->Data,
           Kind == MemoryKind::Managed ? std::min(Bytes, MostFilled) : Bytes);
    return cudaSuccess;
  });
}

static cudaError_t allocatePitched(const char *Name, void **Result,
                                   size_t *Pitch, const cudaExtent &Extent) {
  const size_t Row = Extent.width + (-Extent.width % limits::PitchAlignment);
  size_t Bytes = 0;
  if (Row < Extent.width ||
      __builtin_mul_overflow(Row, Extent.height, &Bytes) ||
      __builtin_mul_overflow(Bytes, Extent.depth, &Bytes))
    Bytes = SIZE_MAX;
  const bool HasPitch = give(Pitch, Row) == cudaSuccess;
  return allocateNow(Name, HasPitch ? Result : nullptr, MemoryKind::Device,
                     Bytes);
}

/// CUDA leaves it to the program to wait for a pooled buffer's users. So this
/// free goes on a stream of its own, where the checks see any that it missed.
static void freePooled(const char *Name, Allocation &Buffer) {
  release(Buffer);
  Clock Birth;
  Birth.add(Buffer.Birth);
  runUntil(workOf(Buffer.Device));
  Stream &Own =
      createStream(StreamKind::Internal, Buffer.Device, cudaStreamNonBlocking);
  enqueue(Own, Name, [&Buffer] { runFree(Buffer); }, Birth);
  Own.Destroyed = true;
  waitFor(workOf(Own));
}

static cudaError_t freeNow(const char *Name, void *Address,
                           std::initializer_list<MemoryKind> Kinds) {
  return runtimeCall(Name, [&](Call &Current) {
    if (!Address)
      return cudaSuccess;
    Allocation *Buffer = findLive(Address);
    if (!Buffer || Buffer->Base != Address ||
        std::find(Kinds.begin(), Kinds.end(), Buffer->Kind) == Kinds.end())
      return Current.badAddress(Address, 0);
    Current.trace("bytes", Buffer->Size);
    if (Buffer->Kind == MemoryKind::Pooled) {
      freePooled(Name, *Buffer);
      return cudaSuccess;
    }
    waitFor(Buffer->Kind == MemoryKind::Device ? workOf(Buffer->Device)
                                               : allWork());
    deallocate(*Buffer);
    return cudaSuccess;
  });
}

template <class Body>
static cudaError_t symbolCall(const char *Name, const void *Symbol, Body Run) {
  return runtimeCall(Name, [&](Call &Current) {
    const Allocation *Variable = findVariable(Symbol, Current.device());
    return Variable ? Run(*Variable) : cudaErrorInvalidSymbol;
  });
}

static cudaError_t requireManaged(const void *Address, size_t Bytes) {
  const Allocation *Buffer = findLive(Address);
  return Buffer && Buffer->Kind == MemoryKind::Managed &&
                 Buffer->contains(Address, Bytes)
             ? cudaSuccess
             : cudaErrorInvalidValue;
}

extern "C" {

cudaError_t cudaMalloc(void **Result, size_t Bytes) {
  return allocateNow(__func__, Result, MemoryKind::Device, Bytes);
}

cudaError_t cudaMallocManaged(void **Result, size_t Bytes, unsigned Flags) {
  return allocateNow(__func__, Result, MemoryKind::Managed, Bytes, Flags);
}

cudaError_t cudaMallocHost(void **Result, size_t Bytes) {
  return allocateNow(__func__, Result, MemoryKind::Pinned, Bytes);
}

cudaError_t cudaHostAlloc(void **Result, size_t Bytes, unsigned Flags) {
  return allocateNow(__func__, Result, MemoryKind::Pinned, Bytes, Flags);
}

cudaError_t cudaMallocPitch(void **Result, size_t *Pitch, size_t Width,
                            size_t Height) {
  return allocatePitched(__func__, Result, Pitch, {Width, Height, 1});
}

cudaError_t cudaMalloc3D(cudaPitchedPtr *Result, cudaExtent Extent) {
  if (!Result)
    return allocatePitched(__func__, nullptr, nullptr, Extent);
  Result->xsize = Extent.width;
  Result->ysize = Extent.height;
  return allocatePitched(__func__, &Result->ptr, &Result->pitch, Extent);
}

cudaError_t cudaFree(void *Address) {
  return freeNow(__func__, Address,
                 {MemoryKind::Device, MemoryKind::Pooled, MemoryKind::Managed});
}

cudaError_t cudaFreeHost(void *Address) {
  return freeNow(__func__, Address, {MemoryKind::Pinned});
}

cudaError_t cudaHostRegister(void *Address, size_t Bytes, unsigned Flags) {
  return runtimeCall(__func__, [&](Call &Current) {
    Current.trace("bytes", Bytes);
    if (!Address || Bytes == 0 || isSimulatedAddress(Address))
      return cudaErrorInvalidValue;
    for (const Allocation *Other : liveAllocations())
      if (Other->contains(Address, 1) || -Other->offsetOf(Address) < Bytes)
        return cudaErrorHostMemoryAlreadyRegistered;
    adopt(MemoryKind::Registered, Current.device(), Address, Bytes).Flags =
        Flags;
    return cudaSuccess;
  });
}

cudaError_t cudaHostUnregister(void *Address) {
  return runtimeCall(__func__, [&](Call &) {
    Allocation *Buffer = findLive(Address);
    if (!Buffer || Buffer->Kind != MemoryKind::Registered ||
        Buffer->Base != Address)
      return cudaErrorHostMemoryNotRegistered;
    waitFor(allWork());
    deallocate(*Buffer);
    return cudaSuccess;
  });
}

cudaError_t cudaHostGetDevicePointer(void **Result, void *Address,
                                     unsigned /*Flags*/) {
  return runtimeCall(__func__, [&](Call &) {
    const Allocation *Buffer = findLive(Address);
    return Buffer && Buffer->isOnHost() ? give(Result, Address)
                                        : cudaErrorInvalidValue;
  });
}

cudaError_t cudaHostGetFlags(unsigned *Flags, void *Address) {
  return runtimeCall(__func__, [&](Call &) {
    const Allocation *Buffer = findLive(Address);
    return Buffer && Buffer->isOnHost() ? give(Flags, Buffer->Flags)
                                        : cudaErrorInvalidValue;
  });
}

cudaError_t cudaMemGetInfo(size_t *Free, size_t *Total) {
  return runtimeCall(__func__, [&](Call &Current) {
    give(Free, options().MemoryBytes - device(Current.device()).UsedBytes);
    give(Total, options().MemoryBytes);
    return cudaSuccess;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *Result,
                                     const void *Address) {
  return runtimeCall(__func__, [&](Call &) {
    const Allocation *Buffer = findLive(Address);
    cudaPointerAttributes Attributes = {};
    Attributes.type = cudaMemoryTypeUnregistered;
    Attributes.device = Buffer ? Buffer->Device : cudaInvalidDeviceId;
    if (Buffer) {
      Attributes.type =
          Buffer->isOnHost() ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
      if (Buffer->Kind == MemoryKind::Managed)
        Attributes.type = cudaMemoryTypeManaged;
      Attributes.devicePointer = const_cast<void *>(Address);
    }
    if (Attributes.type != cudaMemoryTypeDevice)
      Attributes.hostPointer = const_cast<void *>(Address);
    return give(Result, Attributes);
  });
}

cudaError_t cudaGetSymbolAddress(void **Address, const void *Symbol) {
  return symbolCall(__func__, Symbol, [&](const Allocation &Variable) {
    return give(Address, Variable.Base);
  });
}

cudaError_t cudaGetSymbolSize(size_t *Size, const void *Symbol) {
  return symbolCall(__func__, Symbol, [&](const Allocation &Variable) {
    return give(Size, Variable.Size);
  });
}

// Managed memory never moves here, so hints only have their arguments checked.
#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void *Address, size_t Bytes,
                                 cudaMemLocation /*Where*/, unsigned /*Flags*/,
                                 cudaStream_t Handle) {
#else
cudaError_t cudaMemPrefetchAsync(const void *Address, size_t Bytes,
                                 int /*Where*/, cudaStream_t Handle) {
#endif
  return streamCall(__func__, Handle, [&](Call &, Stream &) {
    return requireManaged(Address, Bytes);
  });
}

cudaError_t cudaMemAdvise(const void *Address, size_t Bytes,
                          cudaMemoryAdvise /*Advice*/,
                          std::conditional_t<CUDART_VERSION >= 13000,
                                             cudaMemLocation, int> /*Where*/) {
  return runtimeCall(__func__,
                     [&](Call &) { return requireManaged(Address, Bytes); });
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t Handle, void *Address,
                                     size_t Bytes, unsigned /*Flags*/) {
  return streamCall(__func__, Handle, [&](Call &, Stream &) {
    return requireManaged(Address, Bytes);
  });
}

} // extern "C"
