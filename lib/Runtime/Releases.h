// What the function has given up, but the reverse sweep may still need.
#pragma once

#include "Cuda.h"

namespace clad::detail {

class Releases : Immovable {
public:
  /// Whether all work must have ended first. Memory may be in use on another
  /// device, and a destroyed stream leaves the caller nothing to wait for.
  enum class Waits : bool { No, Yes };

  /// \p unmapped has addresses that the program may map again, if there are
  /// any.
  void add(std::function<cudaError_t()> call, int device, Waits waits,
           Extent unmapped = {});

  void requireWait() { anyWaits = true; }
  bool waits() const { return anyWaits; }

  /// One of the unmapped ranges that \p range overlaps, or an empty one.
  Extent unmappedIn(Extent range) const;

  /// Makes way for a new mapping.
  void unmapNow(Extent range);

  /// Only CUDA knows whether there is access to disable, so it is disabled, and
  /// then enabled again until the end.
  cudaError_t disablePeer(int peer);

  cudaError_t enablePeer(int peer, unsigned flags);

  /// Returns the first error.
  cudaError_t performAll() noexcept;

private:
  struct Release {
    std::function<cudaError_t()> call;
    int device;
    Extent unmapped;
  };

  static cudaError_t perform(const Release &release) noexcept {
    const OnDevice on(release.device);
    return release.call();
  }

  bool isDisabled(int device, int peer) const {
    return unsigned(peer) < 64 && disabledPeers[device] >> peer & 1;
  }

  std::vector<Release> mappings, pending;
  unsigned long long disabledPeers[MaxDevices] = {};
  bool anyWaits = false;
};

} // namespace clad::detail
