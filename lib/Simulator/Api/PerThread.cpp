// The entry points that a program built for per-thread default streams calls.
// In them a null stream means the thread's own.

#include "Api/Call.h"

using namespace cuclad::sim;

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

template <auto Plain, class... Parameters>
static cudaError_t callPerThread(Parameters... Arguments) {
  hostThread().PerThreadDefault = true;
  const cudaError_t Result = Plain(Arguments...);
  hostThread().PerThreadDefault = false;
  return Result;
}

// An indirect function gives the template's instance a C name, without
// spelling each signature again.
#define CUCLAD_PER_THREAD(Name, Suffix)                                        \
  extern "C" decltype(&(Name)) __resolve##Name() {                             \
    return callPerThread<Name>;                                                \
  }                                                                            \
  extern "C" decltype(Name) Name##Suffix                                       \
      __attribute__((ifunc("__resolve" #Name)));

CUCLAD_PER_THREAD(cudaMemcpy, _ptds)
CUCLAD_PER_THREAD(cudaMemcpy2D, _ptds)
CUCLAD_PER_THREAD(cudaMemcpy3D, _ptds)
CUCLAD_PER_THREAD(cudaMemcpy3DPeer, _ptds)
CUCLAD_PER_THREAD(cudaMemcpyFromSymbol, _ptds)
CUCLAD_PER_THREAD(cudaMemcpyToSymbol, _ptds)
CUCLAD_PER_THREAD(cudaMemset, _ptds)
CUCLAD_PER_THREAD(cudaMemset2D, _ptds)
CUCLAD_PER_THREAD(cudaMemset3D, _ptds)

CUCLAD_PER_THREAD(cudaEventRecord, _ptsz)
CUCLAD_PER_THREAD(cudaEventRecordWithFlags, _ptsz)
CUCLAD_PER_THREAD(cudaFreeAsync, _ptsz)
CUCLAD_PER_THREAD(cudaGetDriverEntryPoint, _ptsz)
CUCLAD_PER_THREAD(cudaGetDriverEntryPointByVersion, _ptsz)
CUCLAD_PER_THREAD(cudaLaunchCooperativeKernel, _ptsz)
CUCLAD_PER_THREAD(cudaLaunchHostFunc, _ptsz)
CUCLAD_PER_THREAD(cudaLaunchKernel, _ptsz)
CUCLAD_PER_THREAD(cudaLaunchKernelExC, _ptsz)
CUCLAD_PER_THREAD(cudaMallocAsync, _ptsz)
CUCLAD_PER_THREAD(cudaMallocFromPoolAsync, _ptsz)
CUCLAD_PER_THREAD(cudaMemPrefetchAsync, _ptsz)
CUCLAD_PER_THREAD(cudaMemcpy2DAsync, _ptsz)
CUCLAD_PER_THREAD(cudaMemcpy3DAsync, _ptsz)
CUCLAD_PER_THREAD(cudaMemcpy3DPeerAsync, _ptsz)
CUCLAD_PER_THREAD(cudaMemcpyAsync, _ptsz)
CUCLAD_PER_THREAD(cudaMemcpyFromSymbolAsync, _ptsz)
CUCLAD_PER_THREAD(cudaMemcpyToSymbolAsync, _ptsz)
CUCLAD_PER_THREAD(cudaMemset2DAsync, _ptsz)
CUCLAD_PER_THREAD(cudaMemset3DAsync, _ptsz)
CUCLAD_PER_THREAD(cudaMemsetAsync, _ptsz)
CUCLAD_PER_THREAD(cudaStreamAddCallback, _ptsz)
CUCLAD_PER_THREAD(cudaStreamAttachMemAsync, _ptsz)
#if CUDART_VERSION >= 12080
CUCLAD_PER_THREAD(cudaStreamGetDevice, _ptsz)
#endif
CUCLAD_PER_THREAD(cudaStreamGetFlags, _ptsz)
CUCLAD_PER_THREAD(cudaStreamGetId, _ptsz)
CUCLAD_PER_THREAD(cudaStreamGetPriority, _ptsz)
CUCLAD_PER_THREAD(cudaStreamIsCapturing, _ptsz)
CUCLAD_PER_THREAD(cudaStreamQuery, _ptsz)
CUCLAD_PER_THREAD(cudaStreamSynchronize, _ptsz)
CUCLAD_PER_THREAD(cudaStreamWaitEvent, _ptsz)
