// The part of a clad::Call that concerns devices: snapshots, and the order of
// streams.
#pragma once

#include "OldContents.h"
#include "Session.h"

#include "clad/Runtime/Operand.h"

namespace clad::detail {

class DeviceCall : Immovable {
public:
  explicit DeviceCall(Run &run) : session(run.session) {}
  ~DeviceCall() { giveBlocks(); }

  // clad::Call describes these five.

  void on(cudaStream_t handle) {
    streamId = session.timeline.idOf(handle, currentDevice());
    isOrdered = true;
  }

  cudaStream_t userStream() const {
    const bool isNull = handle() == cudaStreamLegacy &&
                        handle() == session.timeline.defaultStream;
    return isOrdered && !isNull ? handle() : nullptr;
  }

  void *scratch(size_t bytes, cudaStream_t on);

  void *stage(void *value, size_t bytes);

  void acquire(void *adjoint, cudaStream_t on);

  /// Returns whether \p operand is memory that CUDA knows.
  bool locate(Operand &operand);

  void prepare(const std::vector<Operand> &operands);

  void commit();

  void recall(std::vector<Operand> &operands);

  void conclude();

private:
  struct Staged {
    void *host, *device;
    size_t bytes;
  };

  struct Acquired {
    Allocation *adjoint;
    StreamId streamId;
  };
  struct Taken {
    Block block;
    Stream stream;
  };

  cudaStream_t handle() const {
    return isOrdered ? session.timeline.stream(streamId).handle
                     : session.timeline.defaultStream;
  }

  void giveBlocks() noexcept {
    for (; !blocks.empty(); blocks.pop_back())
      Pool::give(blocks.back().block, blocks.back().stream);
  }

  Session &session;
  StreamId streamId = -1;
  bool isOrdered = false;
  Accesses accesses;
  OldContents old{session.history, session.timeline, OldContents::Reader::Rule};
  std::vector<Taken> blocks;
  std::vector<Acquired> acquired;
  std::vector<Staged> staged;
  OnDevice device;
  cudaError_t errorBefore = cudaSuccess;
};

} // namespace clad::detail
