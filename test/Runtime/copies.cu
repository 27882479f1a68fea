// Adjoints of copies and memsets, in every shape and between all kinds of memory.
// REQUIRES: cuda
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 CUCLAD_SIM_DEVICES=2 %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

#include <optional>

using clad::custom_derivatives::cudaMemcpy2D_pullback;
using clad::custom_derivatives::cudaMemcpy2DAsync_pullback;
using clad::custom_derivatives::cudaMemcpy3D_pullback;
using clad::custom_derivatives::cudaMemcpy3DAsync_pullback;
using clad::custom_derivatives::cudaMemcpy_pullback;
using clad::custom_derivatives::cudaMemcpyAsync_pullback;
using clad::custom_derivatives::cudaMemcpyPeer_pullback;
using clad::custom_derivatives::cudaMemcpyPeerAsync_pullback;
using clad::custom_derivatives::cudaMemset2D_pullback;
using clad::custom_derivatives::cudaMemset2DAsync_pullback;
using clad::custom_derivatives::cudaMemset3D_pullback;
using clad::custom_derivatives::cudaMemset3DAsync_pullback;
using clad::custom_derivatives::cudaMemset_pullback;
using clad::custom_derivatives::cudaMemsetAsync_pullback;
using Bytes = std::vector<char>;
constexpr size_t Size = 4096;
constexpr cudaMemcpyKind Any = cudaMemcpyDefault;

enum Kind { Pageable,
            Pinned,
            Managed,
            Device,
            LastDevice,
            Absent,
            Same };

void waitForAll() {
  int count = 0;
  EXPECT_OK(cudaGetDeviceCount(&count));
  for (int device = count - 1; device >= 0; --device) {
    EXPECT_OK(cudaSetDevice(device));
    EXPECT_OK(cudaDeviceSynchronize());
  }
}

struct Memory {
  Kind kind;
  char *base = nullptr;

  Memory(Kind kind, const Bytes &contents) : kind(kind) {
    int count = 0;
    EXPECT_OK(cudaGetDeviceCount(&count));
    EXPECT_OK(cudaSetDevice(kind == LastDevice ? count - 1 : 0));
    if (kind == Pageable)
      base = new char[Size];
    if (kind == Pinned)
      EXPECT_OK(cudaMallocHost(&base, Size));
    if (kind == Managed)
      EXPECT_OK(cudaMallocManaged(&base, Size));
    if (kind == Device || kind == LastDevice)
      EXPECT_OK(cudaMalloc(&base, Size));
    if (base)
      EXPECT_OK(cudaMemcpy(base, contents.data(), Size, Any));
    waitForAll();
  }
  ~Memory() {
    if (kind == Pageable)
      delete[] base;
    else
      EXPECT_OK(kind == Pinned ? cudaFreeHost(base) : cudaFree(base));
  }

  // What the host can see must be complete with no wait of ours.
  Bytes read(cudaStream_t stream) const {
    if (kind <= Managed)
      return Bytes(base, base + Size);
    Bytes contents(Size);
    EXPECT_OK(cudaMemcpyAsync(contents.data(), base, Size, Any, stream));
    EXPECT_OK(cudaStreamSynchronize(stream));
    return contents;
  }
};

struct Record {
  int id;
  float mass;
  double position, ignored, velocity;
};

struct Box {
  size_t width, height, depth;
  bool records;
};
constexpr size_t DstPitch = 256, SrcPitch = 160, DstRows = 4, SrcRows = 5, Shift = 32;

Bytes fill(int seed) {
  Bytes bytes(Size);
  for (size_t i = 0; i < Size / 4; ++i)
    ((float *)bytes.data())[i] = float(seed + i);
  return bytes;
}

template <class T>
void move(Bytes &dst, const Bytes &old, Bytes *src, size_t to, size_t from) {
  if (src)
    *(T *)&(*src)[from] += *(const T *)&old[to];
  else
    *(T *)&dst[to] = 0;
}

// Zeroes first and adds second, which is right if the two overlap.
void reference(Box box, Bytes &dst, Bytes *src) {
  const Bytes old = dst;
  for (Bytes *pass : {(Bytes *)nullptr, src})
    for (size_t line = 0; line < box.height * box.depth; ++line)
      for (size_t x = 0; x < box.width; x += 4) {
        const size_t z = line / box.height, y = line % box.height, field = x % sizeof(Record);
        const size_t to = (z * DstRows + y) * DstPitch + x, from = Shift + (z * SrcRows + y) * SrcPitch + x;
        if (!box.records || field == 4)
          move<float>(dst, old, pass, to, from);
        else if (field == 8 || field == 24)
          move<double>(dst, old, pass, to, from);
      }
}

template <class T>
void pullback(Box box, T *d, T *s, Kind srcKind, cudaStream_t stream, const clad::Layout &layout) {
  const auto [w, h, depth, records] = box;
  void *const gone = nullptr;
  if (srcKind == Absent && stream) {
    if (depth > 1)
      cudaMemset3DAsync_pullback(gone, DstPitch, DstRows, 0, w, h, depth, stream, d, layout);
    else if (h > 1)
      cudaMemset2DAsync_pullback(gone, DstPitch, 0, w, h, stream, d, layout);
    else
      cudaMemsetAsync_pullback(gone, 0, w, stream, d, layout);
  } else if (srcKind == Absent && records) {
    if (depth > 1)
      cudaMemset3D_pullback(gone, DstPitch, DstRows, 0, w, h, depth, d, layout);
    else if (h > 1)
      cudaMemset2D_pullback(gone, DstPitch, 0, w, h, d, layout);
    else
      cudaMemset_pullback(gone, 0, w, d, layout);
  } else if (stream) {
    if (depth > 1)
      cudaMemcpy3DAsync_pullback(gone, DstPitch, DstRows, gone, SrcPitch, SrcRows, w, h, depth, Any, stream, d, s, layout);
    else if (h > 1)
      cudaMemcpy2DAsync_pullback(gone, DstPitch, gone, SrcPitch, w, h, Any, stream, d, s, layout);
    else if (srcKind == LastDevice)
      cudaMemcpyPeerAsync_pullback(gone, 0, gone, 0, w, stream, d, s, layout);
    else
      cudaMemcpyAsync_pullback(gone, gone, w, Any, stream, d, s, layout);
  } else {
    if (depth > 1)
      cudaMemcpy3D_pullback(gone, DstPitch, DstRows, gone, SrcPitch, SrcRows, w, h, depth, Any, d, s, layout);
    else if (h > 1)
      cudaMemcpy2D_pullback(gone, DstPitch, gone, SrcPitch, w, h, Any, d, s, layout);
    else if (srcKind == LastDevice)
      cudaMemcpyPeer_pullback(gone, 0, gone, 0, w, d, s, layout);
    else
      cudaMemcpy_pullback(gone, gone, w, Any, d, s, layout);
  }
}

void check(Kind dstKind, Kind srcKind, Box box, cudaStream_t stream) {
  Bytes wantDst = fill(1), wantSrc = fill(5000);
  const Memory dst(dstKind, wantDst), src(srcKind, wantSrc);
  char *from = srcKind == Same ? dst.base + Shift : src.base ? src.base + Shift
                                                             : nullptr;
  reference(box, wantDst, srcKind == Same ? &wantDst : from ? &wantSrc
                                                            : nullptr);
  std::optional<clad::Run> run;
  if (box.height != 3)
    run.emplace();
  if (box.records)
    pullback(box, dst.base, from, srcKind, stream, {sizeof(Record), {{4, 4}, {8, 8}, {24, 8}}});
  else
    pullback(box, (float *)dst.base, (float *)from, srcKind, stream, {});
  if (run)
    run->finish();
  int device = -1;
  EXPECT_OK(cudaGetDevice(&device));
  EXPECT(device == 0);
  if (!stream && (dstKind == LastDevice || srcKind == LastDevice))
    waitForAll();
  EXPECT(dst.read(stream) == wantDst);
  EXPECT(!src.base || src.read(stream) == wantSrc);
}

// Longer than the piece in which the host receives it.
void longUpload() {
  const size_t n = (1 << 18) + 100;
  OnDevice<float> d_dst(n, 2);
  std::vector<float> d_src(n, 1);
  cudaMemcpy_pullback(nullptr, nullptr, n * sizeof(float), cudaMemcpyHostToDevice, d_dst.data, d_src.data());
  EXPECT(d_src == std::vector<float>(n, 3) && d_dst.read() == std::vector<float>(n, 0));
}

int main() {
  cudaStream_t own = nullptr;
  EXPECT_OK(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
  for (int dst = Pageable; dst <= LastDevice; ++dst)
    for (int src = Pageable; src <= Same; ++src)
      for (bool records : {false, true})
        for (cudaStream_t stream : {cudaStream_t{}, own})
          for (Box box : {Box{0, 1, 1, records}, Box{1200, 1, 1, records}, Box{96, 3, 1, records}, Box{80, 2, 3, records}})
            check(Kind(dst), Kind(src), box, stream);
  longUpload();
  EXPECT_OK(cudaStreamDestroy(own));
  return pass();
}
