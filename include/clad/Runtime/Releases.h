// What the function has given up, but the reverse sweep may still need.
#pragma once

#include "Closure.h"
#include "CudaCalls.h"

#include <initializer_list>

namespace clad::detail {

class Releases : Immovable {
public:
  /// Whether all work must have ended first. Memory may be in use on another
  /// device, and a destroyed stream leaves the caller nothing to wait for.
  enum class Waits : bool { No, Yes };

  /// \p unmapped has addresses that the program may map again, if there are
  /// any.
  template <class Call>
  void add(const Call &call, int device, Waits waits, Extent unmapped = {}) {
    List<Release> &list = unmapped.bytes ? mappings : pending;
    list.makeRoom();
    list.push({Closure(call).clone(), device, unmapped});
    anyWaits |= waits == Waits::Yes;
  }

  bool waits() const { return anyWaits; }

  /// One of the unmapped ranges that \p range overlaps, or an empty one.
  Extent unmappedIn(Extent range) const {
    for (const Release &release : mappings)
      if (release.unmapped.overlaps(range))
        return release.unmapped;
    return {};
  }

  /// Makes way for a new mapping.
  void unmapNow(Extent range) {
    for (size_t i = mappings.size(); i-- > 0;)
      if (const Release release = mappings[i];
          release.unmapped.overlaps(range)) {
        mappings.erase(i);
        check(perform(release), "unmapping memory");
      }
  }

  /// Only CUDA knows whether there is access to disable, so it is disabled, and
  /// then enabled again until the end.
  cudaError_t disablePeer(int peer) {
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

  cudaError_t enablePeer(int peer, unsigned flags) {
    const int device = currentDevice();
    if (flags || !isDisabled(device, peer))
      return cudaDeviceEnablePeerAccess(peer, flags);
    disabledPeers[device] &= ~(1ULL << peer);
    return cudaSuccess;
  }

  /// Returns the first error.
  cudaError_t performAll() noexcept {
    cudaError_t result = cudaSuccess;
    auto keep = [&](cudaError_t code) { result = result ? result : code; };
    // In the user's order, so a stream outlives the frees that it was given.
    for (List<Release> *list : {&mappings, &pending}) {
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

private:
  struct Release {
    Closure call;
    int device;
    Extent unmapped;
  };

  static cudaError_t perform(const Release &release) noexcept {
    const OnDevice on(release.device);
    const cudaError_t code = release.call();
    release.call.destroy();
    return code;
  }

  bool isDisabled(int device, int peer) const {
    return unsigned(peer) < 64 && disabledPeers[device] >> peer & 1;
  }

  List<Release> mappings, pending;
  unsigned long long disabledPeers[MaxDevices] = {};
  bool anyWaits = false;
};

} // namespace clad::detail
