// The part of the driver's API that is about memory.

#include "Api/Call.h"

#include <cuda.h>
#include <map>
#include <string_view>

using namespace cuclad::sim;

constexpr size_t ChunkGranularity = size_t{2} << 20;

/// The driver's errors are not the runtime's last error.
template <class Body> static CUresult driverCall(const char *Name, Body Run) {
  Call Current(Name);
  const CUresult Result = Run(Current);
  Current.finish(cudaSuccess);
  return Result;
}

static char *pointerTo(CUdeviceptr Address) {
  return reinterpret_cast<char *>(Address);
}

template <class T, class U> static CUresult answer(T *Result, const U &Value) {
  return give(Result, Value) == cudaSuccess ? CUDA_SUCCESS
                                            : CUDA_ERROR_INVALID_VALUE;
}

/// Runs \p Run with the reservation that holds a range, and the range's offset.
template <class Body>
static CUresult reservationCall(const char *Name, CUdeviceptr Start,
                                size_t Bytes, Body Run) {
  return driverCall(Name, [&](Call &) {
    for (Allocation *Buffer : liveAllocations())
      if (const size_t Offset = Buffer->offsetOf(pointerTo(Start));
          Buffer->Kind == MemoryKind::Reserved && Offset < Buffer->Size &&
          Bytes <= Buffer->Size - Offset && Bytes != 0 &&
          (Offset | Bytes) % ChunkGranularity == 0)
        return Run(*Buffer, Offset);
    return CUDA_ERROR_INVALID_VALUE;
  });
}

extern "C" {

CUresult cuInit(unsigned /*Flags*/) { return CUDA_SUCCESS; }

CUresult cuMemAlloc(CUdeviceptr *Result, size_t Bytes) {
  return driverCall(__func__, [&](Call &Current) {
    const Allocation *Buffer =
        Current.allocate(MemoryKind::Device, Current.device(), Bytes);
    if (!Buffer)
      return CUDA_ERROR_OUT_OF_MEMORY;
    poison(Buffer->Data, Bytes);
    return answer(Result, reinterpret_cast<CUdeviceptr>(Buffer->Base));
  });
}

CUresult cuMemFree(CUdeviceptr Address) {
  return driverCall(__func__, [&](Call &) {
    Allocation *Buffer = findLive(pointerTo(Address));
    if (!Buffer || Buffer->Base != pointerTo(Address) ||
        Buffer->Kind != MemoryKind::Device)
      return CUDA_ERROR_INVALID_VALUE;
    waitFor(workOf(Buffer->Device));
    deallocate(*Buffer);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr *Base, size_t *Size,
                              CUdeviceptr Address) {
  return driverCall("cuMemGetAddressRange", [&](Call &) {
    const Allocation *Buffer = findLive(pointerTo(Address));
    if (!Buffer)
      return CUDA_ERROR_NOT_FOUND;
    std::pair<size_t, size_t> Chunk = {0, Buffer->Size};
    if (Buffer->Kind == MemoryKind::Reserved)
      Chunk = *std::prev(
          Buffer->Chunks.upper_bound(Buffer->offsetOf(pointerTo(Address))));
    give(Base, reinterpret_cast<CUdeviceptr>(Buffer->Base + Chunk.first));
    give(Size, Chunk.second);
    return CUDA_SUCCESS;
  });
}

CUresult cuPointerGetAttribute(void *Result, CUpointer_attribute Attribute,
                               CUdeviceptr Address) {
  return driverCall(__func__, [&](Call &Current) {
    const Allocation *Buffer = findLive(pointerTo(Address));
    auto *Number = static_cast<uint64_t *>(Result);
    if (!Buffer)
      return CUDA_ERROR_INVALID_VALUE;
    if (Attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID)
      return answer(Number, Buffer->Id);
    if (Attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
      return answer(Number, reinterpret_cast<uintptr_t>(Buffer->Base));
    if (Attribute != CU_POINTER_ATTRIBUTE_RANGE_SIZE)
      fail(concat("unsupported attribute ", Attribute, " in ", Current.name()));
    return answer(Number, Buffer->Size);
  });
}

CUresult
cuMemGetAllocationGranularity(size_t *Result,
                              const CUmemAllocationProp * /*Properties*/,
                              CUmemAllocationGranularity_flags /*Which*/) {
  return answer(Result, ChunkGranularity);
}

CUresult cuMemAddressReserve(CUdeviceptr *Result, size_t Bytes,
                             size_t /*Alignment*/, CUdeviceptr /*Hint*/,
                             unsigned long long /*Flags*/) {
  return driverCall(__func__, [&](Call &Current) {
    if (Bytes == 0 || Bytes % ChunkGranularity != 0)
      return CUDA_ERROR_INVALID_VALUE;
    const Allocation *Range = allocate(MemoryKind::Reserved, Current.device(),
                                       Bytes, ChunkGranularity);
    return Range ? answer(Result, reinterpret_cast<CUdeviceptr>(Range->Base))
                 : CUDA_ERROR_OUT_OF_MEMORY;
  });
}

CUresult cuMemAddressFree(CUdeviceptr Start, size_t Bytes) {
  return reservationCall(__func__, Start, Bytes,
                         [&](Allocation &Range, size_t) {
                           if (Bytes != Range.Size || !Range.Chunks.empty())
                             return CUDA_ERROR_INVALID_VALUE;
                           deallocate(Range);
                           return CUDA_SUCCESS;
                         });
}

// The bytes belong to a mapping here, so a handle is only a size.
CUresult cuMemCreate(CUmemGenericAllocationHandle *Result, size_t Bytes,
                     const CUmemAllocationProp * /*Properties*/,
                     unsigned long long /*Flags*/) {
  return Bytes % ChunkGranularity == 0 ? answer(Result, Bytes)
                                       : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle /*Handle*/) {
  return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *Result,
                                     void *Address) {
  return driverCall(__func__, [&](Call &) {
    const Allocation *Buffer = findLive(Address);
    return Buffer && Buffer->Kind == MemoryKind::Reserved
               ? answer(Result, std::prev(Buffer->Chunks.upper_bound(
                                              Buffer->offsetOf(Address)))
                                    ->second)
               : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuMemMap(CUdeviceptr Start, size_t Bytes, size_t /*Offset*/,
                  CUmemGenericAllocationHandle Handle,
                  unsigned long long /*Flags*/) {
  return reservationCall(
      __func__, Start, Bytes, [&](Allocation &Range, size_t Offset) {
        const auto Next = Range.Chunks.lower_bound(Offset);
        if (Bytes > Handle || Range.isMapped(Offset, 1) ||
            (Next != Range.Chunks.end() && Next->first < Offset + Bytes))
          return CUDA_ERROR_INVALID_VALUE;
        Range.Chunks[Offset] = Bytes;
        poison(Range.Data + Offset, Bytes);
        return CUDA_SUCCESS;
      });
}

CUresult cuMemSetAccess(CUdeviceptr Start, size_t Bytes,
                        const CUmemAccessDesc * /*Grants*/, size_t /*Count*/) {
  return reservationCall(
      __func__, Start, Bytes, [&](const Allocation &Range, size_t Offset) {
        return Range.isMapped(Offset, Bytes) ? CUDA_SUCCESS
                                             : CUDA_ERROR_INVALID_VALUE;
      });
}

CUresult cuMemUnmap(CUdeviceptr Start, size_t Bytes) {
  return reservationCall(
      __func__, Start, Bytes, [&](Allocation &Range, size_t Offset) {
        if (!Range.Chunks.count(Offset) || !Range.isMapped(Offset, Bytes))
          return CUDA_ERROR_INVALID_VALUE;
        Range.Chunks.erase(Range.Chunks.find(Offset),
                           Range.Chunks.lower_bound(Offset + Bytes));
        poison(Range.Data + Offset, Bytes);
        return CUDA_SUCCESS;
      });
}

} // extern "C"

static cudaError_t findEntryPoint(const char *Name, const char *Symbol,
                                  void **Function,
                                  cudaDriverEntryPointQueryResult *Status) {
#define CUCLAD_ENTRY(Call)                                                     \
  {                                                                            \
    #Call, reinterpret_cast<void *>(Call)                                      \
  }
  const std::map<std::string_view, void *> Entries = {
      CUCLAD_ENTRY(cuInit),
      CUCLAD_ENTRY(cuMemAddressFree),
      CUCLAD_ENTRY(cuMemAddressReserve),
      CUCLAD_ENTRY(cuMemAlloc),
      CUCLAD_ENTRY(cuMemCreate),
      CUCLAD_ENTRY(cuMemFree),
      CUCLAD_ENTRY(cuMemGetAddressRange),
      CUCLAD_ENTRY(cuMemGetAllocationGranularity),
      CUCLAD_ENTRY(cuMemMap),
      CUCLAD_ENTRY(cuMemRelease),
      CUCLAD_ENTRY(cuMemRetainAllocationHandle),
      CUCLAD_ENTRY(cuMemSetAccess),
      CUCLAD_ENTRY(cuMemUnmap),
      CUCLAD_ENTRY(cuPointerGetAttribute)};
#undef CUCLAD_ENTRY
  return queryCall(Name, [&](Call &Current) {
    if (!Symbol)
      return cudaErrorInvalidValue;
    Current.trace("symbol", Symbol);
    const auto Found = Entries.find(Symbol);
    const bool Known = Found != Entries.end();
    give(Status, Known ? cudaDriverEntryPointSuccess
                       : cudaDriverEntryPointSymbolNotFound);
    return give(Function, Known ? Found->second : nullptr);
  });
}

extern "C" {

cudaError_t cudaGetDriverEntryPoint(const char *Symbol, void **Function,
                                    unsigned long long /*Flags*/,
                                    cudaDriverEntryPointQueryResult *Status) {
  return findEntryPoint(__func__, Symbol, Function, Status);
}

cudaError_t cudaGetDriverEntryPointByVersion(
    const char *Symbol, void **Function, unsigned /*Version*/,
    unsigned long long /*Flags*/, cudaDriverEntryPointQueryResult *Status) {
  return findEntryPoint(__func__, Symbol, Function, Status);
}

} // extern "C"
