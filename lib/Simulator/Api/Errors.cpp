// Error codes and their texts.

#include "Api/Call.h"

using namespace cuclad::sim;

namespace {
struct ErrorText {
  cudaError_t Code;
  const char *Name;
  const char *Meaning;
};
} // namespace

#define CUCLAD_ERROR(Code, Meaning) {Code, #Code, Meaning}
static constexpr ErrorText ErrorTexts[] = {
    CUCLAD_ERROR(cudaSuccess, "no error"),
    CUCLAD_ERROR(cudaErrorInvalidValue, "invalid argument"),
    CUCLAD_ERROR(cudaErrorMemoryAllocation, "out of memory"),
    CUCLAD_ERROR(cudaErrorInitializationError, "initialization error"),
    CUCLAD_ERROR(cudaErrorCudartUnloading, "driver shutting down"),
    CUCLAD_ERROR(cudaErrorInvalidConfiguration,
                 "invalid configuration argument"),
    CUCLAD_ERROR(cudaErrorInvalidPitchValue, "invalid pitch argument"),
    CUCLAD_ERROR(cudaErrorInvalidSymbol, "invalid device symbol"),
    CUCLAD_ERROR(cudaErrorInvalidDevicePointer, "invalid device pointer"),
    CUCLAD_ERROR(cudaErrorInvalidMemcpyDirection,
                 "invalid copy direction for memcpy"),
    CUCLAD_ERROR(cudaErrorInvalidDeviceFunction, "invalid device function"),
    CUCLAD_ERROR(cudaErrorNoDevice, "no CUDA-capable device is detected"),
    CUCLAD_ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
    CUCLAD_ERROR(cudaErrorUnsupportedLimit,
                 "limit is not supported on this architecture"),
    CUCLAD_ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    CUCLAD_ERROR(cudaErrorSymbolNotFound, "named symbol not found"),
    CUCLAD_ERROR(cudaErrorNotReady, "device not ready"),
    CUCLAD_ERROR(cudaErrorIllegalAddress,
                 "an illegal memory access was encountered"),
    CUCLAD_ERROR(cudaErrorLaunchOutOfResources,
                 "too many resources requested for launch"),
    CUCLAD_ERROR(cudaErrorPeerAccessAlreadyEnabled,
                 "peer access is already enabled"),
    CUCLAD_ERROR(cudaErrorPeerAccessNotEnabled,
                 "peer access has not been enabled"),
    CUCLAD_ERROR(cudaErrorAssert, "device-side assert triggered"),
    CUCLAD_ERROR(cudaErrorHostMemoryAlreadyRegistered,
                 "part or all of the requested memory range is already mapped"),
    CUCLAD_ERROR(cudaErrorHostMemoryNotRegistered,
                 "pointer does not correspond to a registered memory region"),
    CUCLAD_ERROR(cudaErrorMisalignedAddress, "misaligned address"),
    CUCLAD_ERROR(cudaErrorLaunchFailure, "unspecified launch failure"),
    CUCLAD_ERROR(cudaErrorCooperativeLaunchTooLarge,
                 "too many blocks in cooperative launch"),
    CUCLAD_ERROR(cudaErrorNotPermitted, "operation not permitted"),
    CUCLAD_ERROR(cudaErrorNotSupported, "operation not supported"),
    CUCLAD_ERROR(cudaErrorStreamCaptureUnsupported,
                 "operation not permitted when stream is capturing"),
    CUCLAD_ERROR(cudaErrorUnknown, "unknown error"),
};
#undef CUCLAD_ERROR

static ErrorText textOf(cudaError_t Code) {
  for (const ErrorText &Text : ErrorTexts)
    if (Text.Code == Code)
      return Text;
  return {Code, "unrecognized error code", "unrecognized error code"};
}

static cudaError_t lastError(const char *Name) {
  return runtimeCall(Name, [](Call &) { return hostThread().LastError; });
}

extern "C" {

const char *cudaGetErrorName(cudaError_t Code) { return textOf(Code).Name; }

const char *cudaGetErrorString(cudaError_t Code) {
  return textOf(Code).Meaning;
}

cudaError_t cudaPeekAtLastError() { return lastError(__func__); }

cudaError_t cudaGetLastError() {
  const cudaError_t Error = lastError(__func__);
  hostThread().LastError = cudaSuccess;
  return Error;
}

} // extern "C"
