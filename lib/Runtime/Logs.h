// What the host brings to a buffer cannot be recomputed. If it is small beside
// the buffer, a replay gets just those bytes from a log, and the buffer's whole
// contents need not be kept.
#pragma once

#include "History.h"

namespace clad::detail {

class Logs : Immovable {
public:
  Logs(Timeline &order, History &past) : timeline(order), history(past) {}

  bool suits(const Allocation &allocation, size_t bytes) const {
    return history.isRecording() && bytes <= allocation.bytes / 4;
  }

  /// Issues an upload to \p part of \p to. \p from is its source, if that is
  /// pinned.
  cudaError_t upload(Allocation &to, Extent part, Allocation *from,
                     StreamId streamId, Callback issue);

  /// The host is about to store to \p part. Returns all that it may now write
  /// without notice, which is nothing if this is no case for a log.
  Extent store(Allocation &allocation, Extent part);

  bool isOpen() const { return !patches.empty(); }

  /// More of \p allocation may change than its log would hold.
  void cancel(const Allocation &allocation);

  /// The host's stores are over for now.
  void close();

private:
  /// Stores whose step is recorded, and has yet to get its log.
  struct Patch {
    Allocation *of;
    Extent part;
    Step *step;
  };

  Patch *find(const Allocation &allocation);

  /// A log helps only where the old contents can be recomputed.
  Extent open(Allocation &allocation, Extent part);

  /// Makes \p step write what \p part holds now. It owns the log, whatever
  /// fails.
  void fill(Step &step, Allocation &allocation, Extent part, StreamId streamId);

  Timeline &timeline;
  History &history;
  std::vector<Patch> patches;
};

} // namespace clad::detail
