// Texture objects, as far as tex1Dfetch needs them for channels of 32 bits.

#include "Machine/Textures.h"
#include "Api/Call.h"

using namespace cuclad::sim;

static bool hasWholeWords(const cudaChannelFormatDesc &Format) {
  return Format.x == 32 && ((Format.y | Format.z | Format.w) & ~32) == 0;
}

extern "C" {

cudaChannelFormatDesc cudaCreateChannelDesc(int X, int Y, int Z, int W,
                                            cudaChannelFormatKind Kind) {
  return {X, Y, Z, W, Kind};
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *Result,
                                    const cudaResourceDesc *Memory,
                                    const cudaTextureDesc *Sampling,
                                    const cudaResourceViewDesc *View) {
  return runtimeCall("cudaCreateTextureObject", [&](Call &) {
    static cudaTextureObject_t Last = 0;
    if (!Result || !Memory || !Sampling)
      return cudaErrorInvalidValue;
    if (View || Memory->resType != cudaResourceTypeLinear ||
        !hasWholeWords(Memory->res.linear.desc))
      fail("unsupported texture",
           {"it must be over linear memory, with channels of 32 bits"});
    textures()[++Last] = *Memory;
    return give(Result, Last);
  });
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc *Result,
                                             cudaTextureObject_t Texture) {
  return runtimeCall("cudaGetTextureObjectResourceDesc", [&](Call &) {
    const auto Found = textures().find(Texture);
    return Found == textures().end() ? cudaErrorInvalidValue
                                     : give(Result, Found->second);
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t Texture) {
  return runtimeCall("cudaDestroyTextureObject", [&](Call &) {
    return !Texture || textures().erase(Texture) ? cudaSuccess
                                                 : cudaErrorInvalidValue;
  });
}

} // extern "C"
