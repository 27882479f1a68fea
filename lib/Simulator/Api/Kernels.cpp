// Launches, and questions about kernels.

#include "Api/Call.h"
#include "Api/Registry.h"
#include "Device/Launch.h"
#include "Machine/Managed.h"

#include <cstring>

using namespace cuclad::sim;

namespace {
/// What `<<<...>>>` says, on its way to the kernel's stub.
struct Configuration {
  dim3 Grid;
  dim3 Block;
  size_t SharedBytes;
  cudaStream_t Stream;
};

/// An argument of a launch may itself launch, so configurations nest.
struct ConfigurationStack {
  std::array<Configuration, 32> Entries;
  size_t Depth = 0;
};
} // namespace

static thread_local ConfigurationStack Configurations;

/// There is no register allocation here. With this many, any block fits.
constexpr int RegistersPerThread = 32;

static bool isWithin(const Index3 &Size, const std::array<unsigned, 3> &Limit) {
  for (size_t Axis = 0; Axis < Size.size(); ++Axis)
    if (Size[Axis] == 0 || Size[Axis] > Limit[Axis])
      return false;
  return true;
}

static size_t residentBlocks(const Kernel &Code, size_t Threads,
                             size_t DynamicShared) {
  if (Threads > Code.MaxThreads || DynamicShared > Code.MaxDynamicSharedBytes)
    return 0;
  const size_t Warps = (Threads + limits::WarpSize - 1) / limits::WarpSize;
  const size_t Shared =
      Code.StaticSharedBytes + DynamicShared + limits::ReservedShared;
  return std::min({size_t{limits::BlocksPerMultiprocessor},
                   limits::ThreadsPerMultiprocessor / limits::WarpSize / Warps,
                   limits::SharedPerMultiprocessor / Shared});
}

static cudaError_t validate(const Launch &Config) {
  const uint64_t Threads = volume(Config.BlockSize);
  if (!isWithin(Config.GridSize, limits::GridSize) ||
      !isWithin(Config.BlockSize, limits::BlockSize) ||
      Threads > limits::ThreadsPerBlock)
    return cudaErrorInvalidConfiguration;
  const size_t Resident =
      residentBlocks(*Config.Code, Threads, Config.DynamicSharedBytes);
  if (Resident == 0)
    return cudaErrorInvalidValue;
  if (Config.Cooperative &&
      volume(Config.GridSize) > Resident * limits::Multiprocessors)
    return cudaErrorCooperativeLaunchTooLarge;
  return cudaSuccess;
}

static cudaError_t launch(const char *Name, const void *Stub,
                          const Configuration &Shape, void **Arguments,
                          bool Cooperative) {
  return streamCall(Name, Shape.Stream, [&](Call &Current, Stream &Target) {
    if (Target.Device != Current.device())
      return cudaErrorInvalidResourceHandle;
    Launch Config;
    Config.Code = findKernel(Stub, Target.Device);
    if (!Config.Code)
      return cudaErrorInvalidDeviceFunction;
    Config.Device = Target.Device;
    Config.GridSize = {Shape.Grid.x, Shape.Grid.y, Shape.Grid.z};
    Config.BlockSize = {Shape.Block.x, Shape.Block.y, Shape.Block.z};
    Config.DynamicSharedBytes = Shape.SharedBytes;
    Config.Cooperative = Cooperative;
    if (options().Trace) {
      auto Spell = [](dim3 D) { return concat(D.x, ',', D.y, ',', D.z); };
      Current.trace("kernel", Config.Code->Name);
      Current.trace("grid", Spell(Shape.Grid));
      Current.trace("block", Spell(Shape.Block));
      Current.trace("shared", Shape.SharedBytes);
    }
    if (const cudaError_t Error = validate(Config); Error != cudaSuccess)
      return Error;
    if (!Arguments && !Config.Code->Parameters.empty())
      return cudaErrorInvalidValue;

    Config.Arguments.resize(Config.Code->ArgumentBytes);
    for (const ByteRange &Parameter : Config.Code->Parameters)
      std::memcpy(Config.Arguments.data() + Parameter.Offset, *Arguments++,
                  Parameter.Size);
    std::string Label = "kernel '" + Config.Code->Name + "'";
    noteLaunch(enqueue(Target, std::move(Label),
                       [Config = std::move(Config)] { runLaunch(Config); }));
    return cudaSuccess;
  });
}

template <class Body>
static cudaError_t kernelCall(const char *Name, const void *Stub, Body Run) {
  return runtimeCall(Name, [&](Call &Current) {
    Kernel *Code = findKernel(Stub, Current.device());
    if (!Code)
      return cudaErrorInvalidDeviceFunction;
    Current.trace("kernel", Code->Name);
    return Run(*Code);
  });
}

static cudaError_t occupancy(const char *Name, int *Blocks, const void *Stub,
                             int Threads, size_t DynamicShared) {
  return kernelCall(Name, Stub, [&](const Kernel &Code) {
    return Threads <= 0
               ? cudaErrorInvalidValue
               : give(Blocks, residentBlocks(Code, Threads, DynamicShared));
  });
}

extern "C" {

unsigned __cudaPushCallConfiguration(dim3 Grid, dim3 Block, size_t SharedBytes,
                                     cudaStream_t Stream) {
  if (Configurations.Depth == Configurations.Entries.size())
    fail("kernel launches nest too deeply in each other's arguments");
  Configurations.Entries[Configurations.Depth++] = {Grid, Block, SharedBytes,
                                                    Stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *Grid, dim3 *Block,
                                       size_t *SharedBytes,
                                       cudaStream_t *Stream) {
  if (Configurations.Depth == 0)
    fail("a kernel was called without <<<...>>>");
  const Configuration &Top = Configurations.Entries[--Configurations.Depth];
  *Grid = Top.Grid;
  *Block = Top.Block;
  *SharedBytes = Top.SharedBytes;
  *Stream = Top.Stream;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *Stub, dim3 Grid, dim3 Block,
                             void **Arguments, size_t SharedBytes,
                             cudaStream_t Handle) {
  return launch(__func__, Stub, {Grid, Block, SharedBytes, Handle}, Arguments,
                /*Cooperative=*/false);
}

cudaError_t cudaLaunchCooperativeKernel(const void *Stub, dim3 Grid, dim3 Block,
                                        void **Arguments, size_t SharedBytes,
                                        cudaStream_t Handle) {
  return launch(__func__, Stub, {Grid, Block, SharedBytes, Handle}, Arguments,
                /*Cooperative=*/true);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *Config,
                                const void *Stub, void **Arguments) {
  bool Cooperative = false;
  for (unsigned I = 0; I < Config->numAttrs; ++I) {
    const cudaLaunchAttribute &Attribute = Config->attrs[I];
    if (Attribute.id == cudaLaunchAttributeCooperative)
      Cooperative = Attribute.val.cooperative != 0;
    else if (Attribute.id != cudaLaunchAttributeIgnore &&
             Attribute.id != cudaLaunchAttributePriority &&
             Attribute.id != cudaLaunchAttributeProgrammaticStreamSerialization)
      fail(concat("unsupported launch attribute ", Attribute.id, " in ",
                  __func__));
  }
  return launch(__func__, Stub,
                {Config->gridDim, Config->blockDim, Config->dynamicSmemBytes,
                 Config->stream},
                Arguments, Cooperative);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *Result,
                                  const void *Stub) {
  return kernelCall(__func__, Stub, [&](const Kernel &Code) {
    cudaFuncAttributes Attributes = {};
    Attributes.sharedSizeBytes = Code.StaticSharedBytes;
    Attributes.localSizeBytes = Code.LocalBytes;
    Attributes.maxThreadsPerBlock = Code.MaxThreads;
    Attributes.numRegs = RegistersPerThread;
    Attributes.ptxVersion = Attributes.binaryVersion = Code.Architecture;
    Attributes.maxDynamicSharedSizeBytes = Code.MaxDynamicSharedBytes;
    Attributes.preferredShmemCarveout = cudaSharedmemCarveoutDefault;
    return give(Result, Attributes);
  });
}

cudaError_t cudaFuncSetAttribute(const void *Stub, cudaFuncAttribute Attribute,
                                 int Value) {
  return kernelCall(__func__, Stub, [&](Kernel &Code) {
    if (Attribute == cudaFuncAttributePreferredSharedMemoryCarveout)
      return Value >= -1 && Value <= 100 ? cudaSuccess : cudaErrorInvalidValue;
    if (Attribute != cudaFuncAttributeMaxDynamicSharedMemorySize || Value < 0 ||
        Code.StaticSharedBytes + Value > limits::SharedPerBlockOptIn)
      return cudaErrorInvalidValue;
    Code.MaxDynamicSharedBytes = Value;
    return cudaSuccess;
  });
}

cudaError_t cudaFuncSetCacheConfig(const void *Stub, cudaFuncCache /*Hint*/) {
  return kernelCall(__func__, Stub, [](Kernel &) { return cudaSuccess; });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *Blocks,
                                                          const void *Stub,
                                                          int Threads,
                                                          size_t SharedBytes) {
  return occupancy(__func__, Blocks, Stub, Threads, SharedBytes);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int *Blocks, const void *Stub, int Threads, size_t SharedBytes,
    unsigned /*Flags*/) {
  return occupancy(__func__, Blocks, Stub, Threads, SharedBytes);
}

} // extern "C"
