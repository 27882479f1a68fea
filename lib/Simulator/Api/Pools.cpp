// Stream-ordered allocation. A pool keeps no memory back: each buffer is fresh,
// so that a use after its free is seen.

#include "Api/Call.h"
#include "Machine/Transfer.h"

#include <map>

using namespace cuclad::sim;

namespace {
struct Pool {
  int Device = 0;
  /// Zero is no limit.
  size_t MaxBytes = 0;
  uint32_t Guests = 0;
  std::shared_ptr<uint64_t> UsedBytes = std::make_shared<uint64_t>(0);
  uint64_t PeakBytes = 0;
  uint64_t ReleaseThreshold = 0;
  /// The three attributes that allow reuse.
  std::map<cudaMemPoolAttr, int> Policies = {
      {cudaMemPoolReuseFollowEventDependencies, 1},
      {cudaMemPoolReuseAllowOpportunistic, 1},
      {cudaMemPoolReuseAllowInternalDependencies, 1}};
};

struct PoolTable {
  PoolTable();

  /// The first ones are the devices' default pools.
  std::map<cudaMemPool_t, Pool> Pools;
  std::array<cudaMemPool_t, MaxDevices> Current{};
  uint64_t LastId = MaxDevices;
};
} // namespace

static cudaMemPool_t defaultPool(int Device) {
  return toHandle<cudaMemPool_t>(Device + 1);
}

PoolTable::PoolTable() {
  for (int Device = 0; Device < options().Devices; ++Device) {
    Current[Device] = defaultPool(Device);
    Pools[Current[Device]].Device = Device;
  }
}

static PoolTable &table() {
  static auto *Table = new PoolTable;
  return *Table;
}

static Pool *findPool(cudaMemPool_t Handle) {
  auto Found = table().Pools.find(Handle);
  return Found == table().Pools.end() ? nullptr : &Found->second;
}

template <class Body>
static cudaError_t poolCall(const char *Name, cudaMemPool_t Handle, Body Run) {
  return runtimeCall(Name, [&](Call &) {
    Pool *Found = findPool(Handle);
    return Found ? Run(*Found) : cudaErrorInvalidValue;
  });
}

static cudaError_t allocateFrom(Call &Current, Stream &Target,
                                cudaMemPool_t Handle, void **Result,
                                size_t Bytes) {
  Current.trace("bytes", Bytes);
  Pool *Source = findPool(Handle);
  if (!Source || give(Result, nullptr) != cudaSuccess)
    return cudaErrorInvalidValue;
  if (Bytes == 0)
    return cudaSuccess;
  const uint64_t Used = *Source->UsedBytes + Bytes;
  Allocation *Buffer =
      Source->MaxBytes != 0 && Used > Source->MaxBytes
          ? nullptr
          : Current.allocate(MemoryKind::Pooled, Source->Device, Bytes);
  if (!Buffer)
    return cudaErrorMemoryAllocation;
  Source->PeakBytes = std::max(Source->PeakBytes, Used);
  *Source->UsedBytes = Used;
  Buffer->PoolBytes = Source->UsedBytes;
  Buffer->Guests = Source->Guests;
  Buffer->Birth = enqueue(Target, Current.name(), [Data = Buffer->Data, Bytes] {
    poison(Data, Bytes);
  });
  return give(Result, Buffer->Base);
}

static bool isPeak(cudaMemPoolAttr Attribute) {
  return Attribute == cudaMemPoolAttrUsedMemHigh ||
         Attribute == cudaMemPoolAttrReservedMemHigh;
}

extern "C" {

cudaError_t cudaMallocAsync(void **Result, size_t Bytes, cudaStream_t Handle) {
  return streamCall(__func__, Handle, [&](Call &Current, Stream &Target) {
    return allocateFrom(Current, Target, table().Current[Target.Device], Result,
                        Bytes);
  });
}

cudaError_t cudaMallocFromPoolAsync(void **Result, size_t Bytes,
                                    cudaMemPool_t Source, cudaStream_t Handle) {
  return streamCall(__func__, Handle, [&](Call &Current, Stream &Target) {
    return allocateFrom(Current, Target, Source, Result, Bytes);
  });
}

cudaError_t cudaFreeAsync(void *Address, cudaStream_t Handle) {
  return streamCall(__func__, Handle, [&](Call &Current, Stream &Target) {
    if (!Address)
      return cudaSuccess;
    Allocation *Buffer = findLive(Address);
    if (!Buffer || Buffer->Base != Address ||
        (Buffer->Kind != MemoryKind::Pooled &&
         Buffer->Kind != MemoryKind::Device))
      return Current.badAddress(Address, 0);
    Current.trace("bytes", Buffer->Size);
    release(*Buffer);
    enqueue(Target, Current.name(), [Buffer] { runFree(*Buffer); });
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *Result,
                              const cudaMemPoolProps *Properties) {
  return runtimeCall(__func__, [&](Call &) {
    if (!Result || !Properties ||
        Properties->allocType != cudaMemAllocationTypePinned ||
        Properties->location.type != cudaMemLocationTypeDevice ||
        !isDevice(Properties->location.id))
      return cudaErrorInvalidValue;
    *Result = toHandle<cudaMemPool_t>(++table().LastId);
    Pool &New = table().Pools[*Result];
    New.Device = Properties->location.id;
    New.MaxBytes = Properties->maxSize;
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t Handle) {
  return poolCall(__func__, Handle, [&](const Pool &Old) {
    if (Handle == defaultPool(Old.Device))
      return cudaErrorInvalidValue;
    if (table().Current[Old.Device] == Handle)
      table().Current[Old.Device] = defaultPool(Old.Device);
    table().Pools.erase(Handle);
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t Handle, size_t /*BytesToKeep*/) {
  return poolCall(__func__, Handle, [](Pool &) { return cudaSuccess; });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t Handle,
                                    cudaMemPoolAttr Attribute, void *Value) {
  return poolCall(__func__, Handle, [&](Pool &Target) {
    if (!Value)
      return cudaErrorInvalidValue;
    if (Target.Policies.count(Attribute))
      Target.Policies[Attribute] = *static_cast<int *>(Value);
    else if (Attribute == cudaMemPoolAttrReleaseThreshold)
      Target.ReleaseThreshold = *static_cast<uint64_t *>(Value);
    else if (isPeak(Attribute) && *static_cast<uint64_t *>(Value) == 0)
      Target.PeakBytes = *Target.UsedBytes;
    else
      return cudaErrorInvalidValue;
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t Handle,
                                    cudaMemPoolAttr Attribute, void *Value) {
  return poolCall(__func__, Handle, [&](Pool &Target) {
    auto *Bytes = static_cast<uint64_t *>(Value);
    if (Target.Policies.count(Attribute))
      return give(static_cast<int *>(Value), Target.Policies[Attribute]);
    if (Attribute == cudaMemPoolAttrReleaseThreshold)
      return give(Bytes, Target.ReleaseThreshold);
    if (Attribute == cudaMemPoolAttrUsedMemCurrent ||
        Attribute == cudaMemPoolAttrReservedMemCurrent)
      return give(Bytes, *Target.UsedBytes);
    return isPeak(Attribute) ? give(Bytes, Target.PeakBytes)
                             : cudaErrorInvalidValue;
  });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t Handle,
                                 const cudaMemAccessDesc *Grants,
                                 size_t Count) {
  return poolCall(__func__, Handle, [&](Pool &Target) {
    for (size_t I = 0; I < Count; ++I) {
      if (!Grants || !isDevice(Grants[I].location.id))
        return cudaErrorInvalidValue;
      const uint32_t Guest = 1U << Grants[I].location.id;
      Target.Guests &= ~Guest;
      Target.Guests |=
          Grants[I].flags == cudaMemAccessFlagsProtNone ? 0 : Guest;
    }
    for (Allocation *Buffer : liveAllocations())
      if (Buffer->PoolBytes == Target.UsedBytes)
        Buffer->Guests = Target.Guests;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *Result, int Device) {
  return runtimeCall(__func__, [&](Call &) {
    return isDevice(Device) ? give(Result, defaultPool(Device))
                            : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *Result, int Device) {
  return runtimeCall(__func__, [&](Call &) {
    return isDevice(Device) ? give(Result, table().Current[Device])
                            : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaDeviceSetMemPool(int Device, cudaMemPool_t Handle) {
  return poolCall(__func__, Handle, [&](const Pool &Chosen) {
    return Chosen.Device == Device ? give(&table().Current[Device], Handle)
                                   : cudaErrorInvalidValue;
  });
}

} // extern "C"
