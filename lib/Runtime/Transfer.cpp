// The adjoint of a copy where a device takes part.
//
// One kernel moves the adjoints if it can reach both. Otherwise the numbers are
// packed on d_dst's side, copied across as one block, and added on d_src's
// side.

#include "Regions.h"
#include "Session.h"

#include "clad/Runtime/HostCopyPullbacks.h"
#include "clad/Runtime/Transfer.h"

#include <optional>

namespace clad::detail {

class Transfer : Immovable {
public:
  /// Resolves an adjoint that is its own primal, which asks for a shadow.
  Transfer(Session &current, Region &region, const void *dst, const void *src,
           cudaStream_t handle, Blocks blocks)
      : session(current), timeline(current.timeline), name(region.operation) {
    to = locate(region.dst, dst);
    if (!region.dst.base)
      return;
    from = locate(region.src, src);
    const Side &leader = from.space == Space::Device ? from : to;
    const int device =
        leader.space == Space::Device ? leader.device : currentDevice();
    streamId = timeline.idInReverse(handle, device);
    if (blocks == Blocks::Yes &&
        (to.space != Space::Device || !isOnDevice(region.src.base, src)))
      check(timeline.waitForDevice(device), name);
  }

  void reverse(Passes with, const Shape &region, View dst, View src) {
    passes = with;
    shape = region;
    const bool hasPageable = !to.in || (src.base && !from.in);
    const bool hasManaged =
        to.space == Space::Managed || from.space == Space::Managed;
    // Shadows that the host can see are idle between operations.
    if (to.space != Space::Device && from.space != Space::Device &&
        (hasPageable || !hasManaged))
      return reverseOnHost(passes.host, shape, dst, src);

    for (const Side *side : {&to, &from})
      if (side->in)
        session.acquireAdjoint(*side->in, streamId);
    const int fallback = timeline.stream(streamId).device;
    const int dstDevice = to.deviceOr(from.deviceOr(fallback));
    const int srcDevice = from.deviceOr(dstDevice);
    if (!to.in)
      fromHost(dst, src, srcDevice);
    else if (src.base && !from.in)
      toHost(dst, src, dstDevice);
    else if (!src.base || (dstDevice == srcDevice && !overlap(dst, src, shape)))
      rejoin(launch(continueOn(dstDevice), src, dst));
    else
      staged(dst, src, dstDevice, srcDevice);

    const Stamp done = timeline.stamp(streamId);
    for (const Side *side : {&to, &from}) {
      if (side->in)
        side->in->noteOurWrite(done);
      if (side->in && side->in->hostCanSee())
        timeline.waitOnHost(done, name);
    }
  }

private:
  struct Side : Location {
    Allocation *in = nullptr; ///< Null for ordinary host memory.

    int deviceOr(int other) const {
      return space == Space::Device ? device : other;
    }
  };

  Side locate(View &adjoint, const void *primal) {
    Allocation *in = session.allocations.find(adjoint.base);
    if (adjoint.base == primal) {
      adjoint.base = in ? session.allocations.shadowAt(*in, primal) : nullptr;
      in = in ? in->shadow : nullptr;
    }
    return {in ? in->location : Location(), in};
  }

  /// With no adjoint, the primal says where the source was.
  bool isOnDevice(const void *adjoint, const void *primal) const {
    if (adjoint)
      return from.space == Space::Device;
    return !primal || locationOf(primal).space == Space::Device;
  }

  /// A stream on \p device that continues from ours. Default streams stay so,
  /// as the user's blocking copy was ordered with those of both devices.
  StreamId continueOn(int device) {
    const Stream stream = timeline.stream(streamId);
    if (stream.device == device)
      return streamId;
    const StreamId other = isDefaultStream(stream.handle)
                               ? timeline.idOf(stream.handle, device)
                               : timeline.privateStream(device);
    timeline.wait(other, timeline.stamp(streamId));
    return other;
  }

  void rejoin(StreamId other) {
    if (other != streamId)
      timeline.wait(streamId, timeline.stamp(other));
  }

  StreamId launch(StreamId on, View target, View source) {
    constexpr size_t threads = 256, maxBlocks = 1 << 16;
    const Stream stream = timeline.stream(on);
    const OnDevice device(stream.device);
    if (!target.base && shape.isOneRun()) {
      check(cudaMemsetAsync(source.base, 0, shape.rowBytes, stream.handle),
            name);
    } else {
      const size_t work =
          shape.records() * shape.slots * shape.rows * shape.slices;
      const auto blocks =
          unsigned(std::min<size_t>((work - 1) / threads + 1, maxBlocks));
      if (passes.converter && target.base && !target.packed)
        target.sums = session.wideSums.sumsOf(
            target.base, *from.in, passes.isBfloat, passes.converter, stream);
      void *arguments[] = {&shape, &target, &source};
      check(cudaLaunchKernel(passes.kernel, dim3(blocks), dim3(threads),
                             arguments, 0, stream.handle),
            name);
    }
    debugWait(stream, name);
    return on;
  }

  View stage(Scratch &scratch, StreamId on) {
    return packedView(scratch.take(timeline.stream(on), shape.packedBytes(),
                                   "staging a copy"),
                      shape);
  }

  void fromHost(View dst, View src, int device) {
    const StreamId on = continueOn(device);
    const HostStaging packed(shape.isOneRun() ? 0 : shape.packedBytes());
    if (!shape.isOneRun())
      passes.host(shape, packedView(packed.base(), shape), dst);
    Scratch scratch;
    const View arrived = stage(scratch, on);
    copyBytes(arrived.base, {Space::Device, device},
              shape.isOneRun() ? dst.base : packed.base(), {},
              shape.packedBytes(), timeline.stream(on), name);
    // The host is about to reuse the source.
    timeline.waitOnHost(timeline.stamp(on), name);
    rejoin(launch(on, src, arrived));
    if (shape.isOneRun())
      passes.host(shape, {}, dst);
  }

  void toHost(View dst, View src, int device) {
    const StreamId on = continueOn(device);
    auto download = [&](const Shape &part, View target, const char *source,
                        const HostStaging &staging) {
      copyBytes(staging.base(), {}, source, {Space::Device, device},
                part.packedBytes(), timeline.stream(on), name);
      timeline.waitOnHost(timeline.stamp(on), name);
      passes.host(part, target, packedView(staging.base(), part));
    };
    if (shape.isOneRun()) {
      // In pieces that stay in the host's cache.
      const size_t pieceBytes =
          std::min<size_t>(shape.rowBytes, shape.numberBytes << 18);
      const HostStaging staging(pieceBytes);
      Shape piece = shape;
      for (size_t done = 0; done < shape.rowBytes; done += pieceBytes) {
        piece.rowBytes = std::min<size_t>(pieceBytes, shape.rowBytes - done);
        download(piece, {src.base + done}, dst.base + done, staging);
      }
      launch(on, {}, dst);
    } else {
      Scratch scratch;
      const View packed = stage(scratch, on);
      launch(on, packed, dst);
      download(shape, src, packed.base, HostStaging(shape.packedBytes()));
    }
    rejoin(on);
  }

  /// Between devices, or between regions that overlap.
  void staged(View dst, View src, int dstDevice, int srcDevice) {
    const StreamId packer = continueOn(dstDevice);
    Scratch left, right;
    const View packed = stage(left, packer);
    launch(packer, packed, dst);
    if (dstDevice == srcDevice)
      return rejoin(launch(packer, src, packed));
    rejoin(packer);
    const StreamId adder = continueOn(srcDevice);
    const View arrived = stage(right, adder);
    copyBytes(arrived.base, {Space::Device, srcDevice}, packed.base,
              {Space::Device, dstDevice}, shape.packedBytes(),
              timeline.stream(adder), name);
    // The packer's stream frees what the copy reads.
    timeline.wait(packer, timeline.stamp(adder));
    rejoin(launch(adder, src, arrived));
  }

  Session &session;
  Timeline &timeline;
  const char *name;
  Side to, from; ///< Those of d_dst and d_src.
  StreamId streamId = -1;
  Passes passes{};
  Shape shape;
};

CLAD_INLINE void reverseDeviceCopy(Region region, const void *dst,
                                   const void *src, const Layout &layout,
                                   cudaStream_t stream, Blocks blocks,
                                   ElementPasses passes,
                                   cudaStream_t defaultStream) {
  // A rule may be called from outside any gradient.
  std::optional<Session> own;
  if (!Session::current())
    own.emplace(defaultStream);
  const Site site;
  if (region.dst.base && region.width && region.height && region.depth) {
    Transfer transfer(*Session::current(), region, dst, src, stream, blocks);
    for (const RegionPart &part : split(region, layout, passes))
      transfer.reverse(part.passes, part.shape, part.dst, part.src);
  }
  if (own)
    own->finish();
}

CLAD_INLINE char *TrackedShadows::resolve(const volatile void *adjoint,
                                          const void *primal) {
  if (adjoint != primal)
    return bytesOf(adjoint);
  Session *session = Session::current();
  Allocation *in = session ? session->allocations.known(primal) : nullptr;
  return in && in->hostCanSee() ? session->allocations.shadowAt(*in, primal)
                                : nullptr;
}

} // namespace clad::detail
