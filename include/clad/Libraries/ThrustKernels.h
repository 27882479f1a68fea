// Maps, reductions and scans in plain CUDA, which stand in for Thrust's own.
//
// A thread folds at most Fan elements, and levels of such kernels do the rest.
// So any operator and any type will do, and no threads cooperate.
#pragma once

#include "../Models/Intrinsics.h"

#include <thrust/detail/raw_reference_cast.h>
#include <thrust/system/cuda/detail/util.h>

namespace clad::parallel {

inline constexpr long Fan = 16;
inline constexpr unsigned BlockSize = 256;

inline unsigned blocksFor(long threads) {
  return unsigned((threads + BlockSize - 1) / BlockSize);
}
inline long groupsOf(long count) { return (count + Fan - 1) / Fan; }

__device__ inline long threadNumber() {
  return long(blockIdx.x) * blockDim.x + threadIdx.x;
}

template <class Value> Value *allocate(long count, cudaStream_t stream) {
  Value *memory = nullptr;
  thrust::cuda_cub::throw_on_error(
      cudaMallocAsync(&memory, count * sizeof(Value), stream),
      "temporary allocation failed");
  return memory;
}

template <class Body> __global__ void for_each_index(Body body, long count) {
  if (const long i = threadNumber(); i < count)
    body(i);
}

template <class Body>
void forEachIndex(cudaStream_t stream, long count, const Body &body) {
  if (count > 0)
    for_each_index<<<blocksFor(count), BlockSize, 0, stream>>>(body, count);
}

/// Thread t folds elements t, t + groups, and so on.
template <class Value, class Input, class Fold>
__global__ void reduce_level(Value *out, Input in, Fold fold, long count,
                             long groups) {
  const long t = threadNumber();
  if (t >= groups)
    return;
  Value sum = thrust::raw_reference_cast(in[t]);
  for (int k = 1; k < Fan; ++k)
    if (t + k * groups < count)
      sum = fold(sum, thrust::raw_reference_cast(in[t + k * groups]));
  out[t] = sum;
}

/// The operator may exist only on the device.
template <class Value, class Initial, class Fold>
__global__ void reduce_last(Initial *out, const Value *in, Initial initial,
                            Fold fold) {
  *out = Initial(fold(initial, *in));
}

template <class Value, class Input, class Initial, class Fold>
Initial reduce(cudaStream_t stream, Input in, long count, Initial initial,
               Fold fold) {
  if (count <= 0)
    return initial;
  long groups = groupsOf(count);
  Value *level = allocate<Value>(groups, stream);
  reduce_level<<<blocksFor(groups), BlockSize, 0, stream>>>(level, in, fold,
                                                            count, groups);
  while (groups > 1) {
    const long fewer = groupsOf(groups);
    Value *next = allocate<Value>(fewer, stream);
    reduce_level<<<blocksFor(fewer), BlockSize, 0, stream>>>(
        next, static_cast<const Value *>(level), fold, groups, fewer);
    cudaFreeAsync(level, stream);
    level = next;
    groups = fewer;
  }
  Initial *total = allocate<Initial>(1, stream), result = initial;
  reduce_last<<<1, 1, 0, stream>>>(total, static_cast<const Value *>(level),
                                   initial, fold);
  cudaMemcpyAsync(&result, total, sizeof(Initial), cudaMemcpyDeviceToHost,
                  stream);
  cudaFreeAsync(level, stream);
  cudaFreeAsync(total, stream);
  thrust::cuda_cub::throw_on_error(cudaStreamSynchronize(stream),
                                   "reduce failed");
  return result;
}

/// Scans each run of Fan elements, and puts its total in \p totals.
template <class Value, class Input, class Fold>
__global__ void scan_runs(Value *out, Value *totals, Input in, Fold fold,
                          long count) {
  const long t = threadNumber();
  if (t * Fan >= count)
    return;
  Value sum = thrust::raw_reference_cast(in[t * Fan]);
  out[t * Fan] = sum;
  for (int k = 1; k < Fan; ++k)
    if (t * Fan + k < count) {
      sum = fold(sum, thrust::raw_reference_cast(in[t * Fan + k]));
      out[t * Fan + k] = sum;
    }
  totals[t] = sum;
}

/// One step of a scan by doubling.
template <class Value, class Fold>
__global__ void scan_step(Value *out, const Value *in, Fold fold, long count,
                          long reach) {
  if (const long i = threadNumber(); i < count)
    out[i] = i < reach ? in[i] : Value(fold(in[i - reach], in[i]));
}

enum class Scan : unsigned char { Inclusive, Seeded, Exclusive };

template <Scan Kind, class Value, class Output, class Initial, class Fold>
__global__ void scan_last(Output out, const Value *runs, const Value *totals,
                          Initial initial, Fold fold, long count) {
  const long i = threadNumber(), last = i - (Kind == Scan::Exclusive);
  if (i >= count)
    return;
  if constexpr (Kind == Scan::Exclusive)
    if (i == 0) {
      out[i] = initial;
      return;
    }
  Value sum = runs[last];
  if (last >= Fan)
    sum = fold(totals[last / Fan - 1], sum);
  if constexpr (Kind != Scan::Inclusive)
    sum = fold(initial, sum);
  out[i] = sum;
}

/// \p out is written last, so it may be \p in.
template <Scan Kind, class Value, class Input, class Output, class Initial,
          class Fold>
void scan(cudaStream_t stream, Input in, long count, Output out,
          Initial initial, Fold fold) {
  if (count <= 0)
    return;
  const long groups = groupsOf(count);
  Value *runs = allocate<Value>(count, stream),
        *totals = allocate<Value>(groups, stream),
        *spare = allocate<Value>(groups, stream);
  scan_runs<<<blocksFor(groups), BlockSize, 0, stream>>>(runs, totals, in, fold,
                                                         count);
  for (long reach = 1; reach < groups; reach *= 2) {
    scan_step<<<blocksFor(groups), BlockSize, 0, stream>>>(
        spare, static_cast<const Value *>(totals), fold, groups, reach);
    Value *done = spare;
    spare = totals;
    totals = done;
  }
  scan_last<Kind, Value><<<blocksFor(count), BlockSize, 0, stream>>>(
      out, runs, totals, initial, fold, count);
  cudaFreeAsync(runs, stream);
  cudaFreeAsync(totals, stream);
  cudaFreeAsync(spare, stream);
}

} // namespace clad::parallel
