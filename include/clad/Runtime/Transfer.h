// The adjoint of a copy where a device takes part.
//
//   forward:  dst = src
//   reverse:  d_src += d_dst;  d_dst = 0
//
// One kernel does that if it can reach both adjoints. Otherwise the numbers are
// packed on d_dst's side, copied across as one block, and added on d_src's
// side.
#pragma once

#include "Region.h"
#include "Session.h"

namespace clad::detail {

template <class T>
__global__ void moveOnDevice(Shape shape, View to, View from) {
  const size_t first = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  const size_t threads = size_t(gridDim.x) * blockDim.x;
  if (shape.isOneRun()) {
    for (size_t i = first * sizeof(T); i < shape.rowBytes;
         i += threads * sizeof(T))
      moveNumber<T>(to.base ? to.base + i : nullptr, to, from.base + i,
                    from.packed);
    return;
  }
  const size_t perRow = shape.records() * shape.slots;
  for (size_t i = first; i < perRow * shape.rows * shape.slices; i += threads) {
    const size_t line = i / perRow, record = i % perRow / shape.slots;
    const size_t slice = line / shape.rows, row = line % shape.rows;
    const auto slot = unsigned(i % perRow % shape.slots);
    if (!shape.holds(record, slot))
      continue;
    const unsigned rank = __popcll(shape.mask & ((1ULL << slot) - 1));
    moveNumber<T>(
        to.base ? to.at(shape, slice, row, record, slot, rank) : nullptr, to,
        from.at(shape, slice, row, record, slot, rank), from.packed);
  }
}

/// The two passes for one type of number, so that the rest is not a template.
struct Passes {
  HostPass host;
  const void *kernel;
  /// For 16-bit reals, whose sums are kept in float.
  const void *converter = nullptr;
  bool isBfloat = false;
};

enum class Blocks : bool { No, Yes };

class Transfer : Immovable {
public:
  /// Resolves an adjoint that is its own primal, which asks for a shadow.
  Transfer(Session &current, Region &region, const void *dst, const void *src,
           cudaStream_t stream, Blocks blocks)
      : session(current), timeline(current.timeline), name(region.operation) {
    to = locate(region.dst, dst);
    if (!region.dst.base)
      return;
    from = locate(region.src, src);
    const Side &leader = from.space == Space::Device ? from : to;
    const int device =
        leader.space == Space::Device ? leader.device : currentDevice();
    track = timeline.trackOf(stream, device);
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
        session.acquireAdjoint(*side->in, track);
    const int fallback = timeline.lane(track).device;
    const int dstDevice = to.deviceOr(from.deviceOr(fallback));
    const int srcDevice = from.deviceOr(dstDevice);
    if (!to.in)
      fromHost(dst, src, srcDevice);
    else if (src.base && !from.in)
      toHost(dst, src, dstDevice);
    else if (!src.base || (dstDevice == srcDevice && !overlap(dst, src, shape)))
      rejoin(launch(trackOn(dstDevice), src, dst));
    else
      staged(dst, src, dstDevice, srcDevice);

    const Stamp done = timeline.stamp(track);
    for (const Side *side : {&to, &from}) {
      if (side->in)
        side->in->noteOurWrite(done);
      if (side->in && side->in->hostCanSee())
        timeline.waitOnHost(done, name);
    }
  }

private:
  struct Side : Home {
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
    return {in ? in->home : Home(), in};
  }

  /// With no adjoint, the primal says where the source was.
  bool isOnDevice(const void *adjoint, const void *primal) const {
    if (adjoint)
      return from.space == Space::Device;
    return !primal || homeOf(primal).space == Space::Device;
  }

  /// A track on \p device that continues from ours. Default streams stay so, as
  /// the user's blocking copy was ordered with those of both devices.
  Track trackOn(int device) {
    const Lane lane = timeline.lane(track);
    if (lane.device == device)
      return track;
    const Track other = isDefaultStream(lane.stream)
                            ? timeline.trackOf(lane.stream, device)
                            : timeline.privateTrack(device);
    timeline.wait(other, timeline.stamp(track));
    return other;
  }

  void rejoin(Track other) {
    if (other != track)
      timeline.wait(track, timeline.stamp(other));
  }

  Track launch(Track on, View target, View source) {
    constexpr size_t threads = 256, maxBlocks = 1 << 16;
    const Lane lane = timeline.lane(on);
    const OnDevice device(lane.device);
    if (!target.base && shape.isOneRun()) {
      check(cudaMemsetAsync(source.base, 0, shape.rowBytes, lane.stream), name);
    } else {
      const size_t work =
          shape.records() * shape.slots * shape.rows * shape.slices;
      const auto blocks = unsigned(lesser((work - 1) / threads + 1, maxBlocks));
      if (passes.converter && target.base && !target.packed)
        target.sums = session.wideSums.sumsOf(
            target.base, *from.in, passes.isBfloat, passes.converter, lane);
      void *arguments[] = {&shape, &target, &source};
      check(cudaLaunchKernel(passes.kernel, dim3(blocks), dim3(threads),
                             arguments, 0, lane.stream),
            name);
    }
    debugWait(lane, name);
    return on;
  }

  View stage(Scratch &scratch, Track on) {
    return packedView(
        scratch.take(timeline.lane(on), shape.packedBytes(), "staging a copy"),
        shape);
  }

  void fromHost(View dst, View src, int device) {
    const Track on = trackOn(device);
    const HostStaging packed(shape.isOneRun() ? 0 : shape.packedBytes());
    if (!shape.isOneRun())
      passes.host(shape, packedView(packed.base, shape), dst);
    Scratch scratch;
    const View arrived = stage(scratch, on);
    copyBytes(arrived.base, {Space::Device, device},
              shape.isOneRun() ? dst.base : packed.base, {},
              shape.packedBytes(), timeline.lane(on), name);
    // The host is about to reuse the source.
    timeline.waitOnHost(timeline.stamp(on), name);
    rejoin(launch(on, src, arrived));
    if (shape.isOneRun())
      passes.host(shape, {}, dst);
  }

  void toHost(View dst, View src, int device) {
    const Track on = trackOn(device);
    auto download = [&](const Shape &part, View target, const char *source,
                        const HostStaging &staging) {
      copyBytes(staging.base, {}, source, {Space::Device, device},
                part.packedBytes(), timeline.lane(on), name);
      timeline.waitOnHost(timeline.stamp(on), name);
      passes.host(part, target, packedView(staging.base, part));
    };
    if (shape.isOneRun()) {
      // In pieces that stay in the host's cache.
      const size_t pieceBytes = lesser(shape.rowBytes, shape.numberBytes << 18);
      const HostStaging staging(pieceBytes);
      Shape piece = shape;
      for (size_t done = 0; done < shape.rowBytes; done += pieceBytes) {
        piece.rowBytes = lesser(pieceBytes, shape.rowBytes - done);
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
    const Track packer = trackOn(dstDevice);
    Scratch left, right;
    const View packed = stage(left, packer);
    launch(packer, packed, dst);
    if (dstDevice == srcDevice)
      return rejoin(launch(packer, src, packed));
    rejoin(packer);
    const Track adder = trackOn(srcDevice);
    const View arrived = stage(right, adder);
    copyBytes(arrived.base, {Space::Device, srcDevice}, packed.base,
              {Space::Device, dstDevice}, shape.packedBytes(),
              timeline.lane(adder), name);
    // The packer's stream frees what the copy reads.
    timeline.wait(packer, timeline.stamp(adder));
    rejoin(launch(adder, src, arrived));
  }

  Session &session;
  Timeline &timeline;
  const char *name;
  Side to, from; ///< Those of d_dst and d_src.
  Track track = -1;
  Passes passes{};
  Shape shape;
};

/// Reverses a copy, or with no source adjoint a memset.
template <class T>
void reverseCopy(Region region, const void *dst, const void *src,
                 const Layout &layout, cudaStream_t stream, Blocks blocks) {
  if (!Session::current()) {
    Session session;
    reverseCopy<T>(region, dst, src, layout, stream, blocks);
    return session.finish();
  }
  const Site site;
  if (!region.dst.base || !region.width || !region.height || !region.depth)
    return;
  Transfer transfer(*Session::current(), region, dst, src, stream, blocks);
  region.split<T>(layout, [&](auto number, Shape shape, View to, View from) {
    using Number = decltype(number);
    const auto kernel = moveOnDevice<Number>;
    Passes passes{moveOnHost<Number>, reinterpret_cast<const void *>(kernel)};
    if constexpr (std::is_class_v<Number>) {
      passes.converter = sum_converter<Number>();
      passes.isBfloat = clad::bit_cast<unsigned short>(Number(1.0F)) == 0x3f80;
    }
    transfer.reverse(passes, shape, to, from);
  });
}

} // namespace clad::detail
