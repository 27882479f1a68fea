#include "Releases.h"

namespace clad::detail {

CLAD_INLINE void Releases::add(std::function<cudaError_t()> call, int device,
                               Waits waits, Extent unmapped) {
  std::vector<Release> &list = unmapped.bytes ? mappings : pending;
  list.push_back({std::move(call), device, unmapped});
  anyWaits |= waits == Waits::Yes;
}

CLAD_INLINE Extent Releases::unmappedIn(Extent range) const {
  for (const Release &release : mappings)
    if (release.unmapped.overlaps(range))
      return release.unmapped;
  return {};
}

CLAD_INLINE void Releases::unmapNow(Extent range) {
  for (size_t i = mappings.size(); i-- > 0;)
    if (const Release release = mappings[i]; release.unmapped.overlaps(range)) {
      mappings.erase(mappings.begin() + i);
      check(perform(release), "unmapping memory");
    }
}

CLAD_INLINE cudaError_t Releases::disablePeer(int peer) {
  const int device = currentDevice();
  if (const cudaError_t code = cudaDeviceDisablePeerAccess(peer))
    return code;
  const cudaError_t code = isDisabled(device, peer)
                               ? cudaDeviceDisablePeerAccess(peer)
                               : cudaSuccess;
  disabledPeers[device] &= ~(1ULL << peer);
  check(cudaDeviceEnablePeerAccess(peer, 0), "cudaDeviceEnablePeerAccess");
  disabledPeers[device] |= 1ULL << peer;
  anyWaits = true;
  return code;
}

CLAD_INLINE cudaError_t Releases::enablePeer(int peer, unsigned flags) {
  const int device = currentDevice();
  if (flags || !isDisabled(device, peer))
    return cudaDeviceEnablePeerAccess(peer, flags);
  disabledPeers[device] &= ~(1ULL << peer);
  return cudaSuccess;
}

CLAD_INLINE cudaError_t Releases::performAll() noexcept {
  cudaError_t result = cudaSuccess;
  auto keep = [&](cudaError_t code) { result = result ? result : code; };
  // In the user's order, so a stream outlives the frees that it was given.
  for (std::vector<Release> *list : {&mappings, &pending}) {
    for (const Release &release : *list)
      keep(perform(release));
    list->clear();
  }
  for (int device = 0; device < MaxDevices; ++device)
    for (auto &peers = disabledPeers[device]; peers; peers &= peers - 1) {
      int peer = 0;
      while (!(peers >> peer & 1))
        ++peer;
      const OnDevice on(device);
      keep(cudaDeviceDisablePeerAccess(peer));
    }
  return result;
}

} // namespace clad::detail
