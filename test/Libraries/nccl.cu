// Each NCCL rule against finite differences, with a rank on each device.

// REQUIRES: nccl
// RUN: %build %s %nccl -o %t
// RUN: %run CUCLAD_SIM_DEVICES=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_DEVICES=3 %t | FileCheck %s
// CHECK-NOT: FAIL
// CHECK: all passed with {{[0-9]+}} ranks

#include "check.h"

#include <nccl.h>

enum Routine { Ring,
               Broadcast,
               Reduce,
               AllReduce,
               Average,
               AllGather,
               ReduceScatter,
               Routines };

constexpr int MaxRanks = 4, Part = 5, Size = MaxRanks * Part;

int ranks;
Routine routine;
bool inPlace;
ncclComm_t comms[MaxRanks];
cudaStream_t streams[MaxRanks];

template <class Real>
__global__ void bend(Real *values, int rank) {
  values[threadIdx.x] = sin(values[threadIdx.x] * Real(0.3 + 0.1 * rank + 0.02 * threadIdx.x));
}

template <class Real>
void communicate(Real *from, Real *to, int rank) {
  const ncclDataType_t type = sizeof(Real) == 8 ? ncclDouble : ncclFloat;
  ncclComm_t comm = comms[rank];
  cudaStream_t stream = streams[rank];
  if (inPlace && routine != Ring)
    from = to;
  switch (routine) {
  case Ring:
    // Two messages between the same ranks, which must not be mixed up.
    for (int k = 0; k < 2; ++k) {
      ncclSend(from + k, Part, type, (rank + 1) % ranks, comm, stream);
      ncclRecv(to + k * Part, Part, type, (rank + ranks - 1) % ranks, comm, stream);
    }
    break;
  case Broadcast:
    ncclBroadcast(from, to, Part, type, ranks - 1, comm, stream);
    break;
  case Reduce:
    ncclReduce(from, to, Part, type, ncclSum, ranks - 1, comm, stream);
    break;
  case AllGather:
    ncclAllGather(from + rank * Part, to, Part, type, comm, stream);
    break;
  case ReduceScatter:
    ncclReduceScatter(from, to + rank * Part, Part, type, ncclAvg, comm, stream);
    break;
  default:
    ncclAllReduce(from, to, Part, type, routine == Average ? ncclAvg : ncclSum, comm, stream);
  }
}

template <class Real>
Real f(const Real *x) {
  Real *from[MaxRanks], *to[MaxRanks], sum = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    cudaSetDevice(rank);
    cudaMalloc(&from[rank], Size * sizeof(Real));
    cudaMalloc(&to[rank], Size * sizeof(Real));
    cudaMemcpyAsync(from[rank], x + 2 * rank * Size, Size * sizeof(Real), cudaMemcpyDefault, streams[rank]);
    cudaMemcpyAsync(to[rank], x + (2 * rank + 1) * Size, Size * sizeof(Real), cudaMemcpyDefault, streams[rank]);
    bend<<<1, Size, 0, streams[rank]>>>(to[rank], rank);
  }
  // One rank needs no group for a collective.
  const bool isGrouped = ranks > 1 || routine == Ring;
  if (isGrouped)
    ncclGroupStart();
  for (int rank = 0; rank < ranks; ++rank)
    communicate(from[rank], to[rank], rank);
  if (isGrouped)
    ncclGroupEnd();
  for (int rank = 0; rank < ranks; ++rank) {
    Real results[Size];
    cudaSetDevice(rank);
    bend<<<1, Size, 0, streams[rank]>>>(to[rank], rank);
    cudaMemcpyAsync(results, to[rank], sizeof(results), cudaMemcpyDefault, streams[rank]);
    cudaStreamSynchronize(streams[rank]);
    for (const Real value : results)
      sum += value;
    cudaFree(from[rank]);
    cudaFree(to[rank]);
  }
  return sum;
}

CLAD_NONDIFFERENTIABLE double *allocate() {
  void *memory = nullptr;
  ncclMemAlloc(&memory, Part * sizeof(double));
  return static_cast<double *>(memory);
}

// Makes and releases all that it uses. A call fails, and then a whole group: its
// messages are dropped, but a collective of one rank has run already.
double selfContained(const double *x) {
  ncclComm_t comm;
  double *from, *to = allocate(), results[Part], sum = 0;
  ncclCommInitAll(&comm, 1, nullptr);
  cudaMalloc(&from, sizeof(results));
  cudaMemcpy(from, x, sizeof(results), cudaMemcpyHostToDevice);
  ncclAllReduce(from, to, Part, ncclDouble, ncclSum, comm, nullptr);
  bend<<<1, Part>>>(to, 1);
  const ncclResult_t alone = ncclBroadcast(from, to, Part, ncclDouble, 9, comm, nullptr);
  ncclGroupStart();
  ncclAllReduce(from, to, 2, ncclDouble, ncclSum, comm, nullptr);
  ncclSend(from + 2, 2, ncclDouble, 0, comm, nullptr);
  ncclRecv(to + 2, 2, ncclDouble, 0, comm, nullptr);
  ncclBroadcast(from, to, Part, ncclDouble, 9, comm, nullptr);
  if (ncclGroupEnd() != ncclInvalidArgument || alone != ncclInvalidArgument || ncclGroupEnd() != ncclInvalidUsage)
    check::fail("a call lost its status");
  cudaMemcpy(results, to, sizeof(results), cudaMemcpyDeviceToHost);
  for (const double value : results)
    sum += value * value;
  cudaFree(from);
  ncclMemFree(to);
  ncclCommFinalize(comm);
  ncclCommDestroy(comm);
  return sum;
}

int main() {
  CHECK_HOST(selfContained, Part);
  cudaGetDeviceCount(&ranks);
  ranks = std::min(ranks, MaxRanks);
  if (ncclCommInitAll(comms, ranks, nullptr) != ncclSuccess)
    check::fail("NCCL does not start");
  for (int rank = 0; rank < ranks; ++rank) {
    cudaSetDevice(rank);
    cudaStreamCreateWithFlags(&streams[rank], cudaStreamNonBlocking);
  }
  for (int variant = 0; variant < 2 * Routines; ++variant) {
    routine = Routine(variant / 2);
    inPlace = variant % 2;
    std::printf("variant %d\n", variant);
    CHECK_HOST(f<double>, 2 * Size * ranks);
    CHECK_HOST(f<float>, 2 * Size * ranks);
  }
  for (int rank = 0; rank < ranks; ++rank) {
    ncclCommDestroy(comms[rank]);
    cudaStreamDestroy(streams[rank]);
  }
  std::printf("all passed with %d ranks\n", ranks);
}
