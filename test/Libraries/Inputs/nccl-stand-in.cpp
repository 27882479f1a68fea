// The part of NCCL that the tests use, for the devices of one simulated process.
// On a GPU they link the real one.

#include <nccl.h>

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

struct ncclComm {
  int rank, ranks;
  bool isFinalized = false;
};

namespace {

enum Kind { Send,
            Receive,
            Broadcast,
            Reduce,
            AllReduce,
            AllGather,
            ReduceScatter };

struct Call {
  Kind kind;
  const void *from;
  void *to;
  size_t count;
  ncclDataType_t type;
  ncclRedOp_t op;
  int peer;
  ncclComm_t comm;
  cudaStream_t stream;
  std::vector<double> given = {};
  /// Among this rank's collectives, or its calls of this kind with this peer.
  int serial = 0;
};

int depth = 0;
ncclResult_t groupError = ncclSuccess;
std::vector<Call> group;

template <class T>
void read(Call &call, size_t count) {
  std::vector<T> values(count);
  cudaMemcpyAsync(values.data(), call.from, count * sizeof(T), cudaMemcpyDefault, call.stream);
  cudaStreamSynchronize(call.stream);
  call.given.assign(values.begin(), values.end());
}

template <class T>
void write(const Call &call, const std::vector<double> &result) {
  const std::vector<T> values(result.begin(), result.end());
  cudaMemcpyAsync(call.to, values.data(), values.size() * sizeof(T), cudaMemcpyDefault, call.stream);
  cudaStreamSynchronize(call.stream);
}

const std::vector<double> &givenBy(int rank, const Call &own) {
  for (const Call &other : group)
    if (other.comm->rank == rank && other.serial == own.serial && other.count == own.count &&
        (own.kind == Receive ? other.kind == Send && other.peer == own.comm->rank : other.kind == own.kind))
      return other.given;
  // The real one would hang.
  std::abort();
}

std::vector<double> resultOf(const Call &call) {
  if (call.kind == Receive || call.kind == Broadcast)
    return givenBy(call.peer, call);
  std::vector<double> result(call.kind == AllGather ? 0 : call.count);
  for (int rank = 0; rank < call.comm->ranks; ++rank) {
    const std::vector<double> &terms = givenBy(rank, call);
    if (call.kind == AllGather)
      result.insert(result.end(), terms.begin(), terms.end());
    for (size_t i = 0; call.kind != AllGather && i < call.count; ++i)
      result[i] += terms[i + (call.kind == ReduceScatter ? call.comm->rank * call.count : 0)] /
                   (call.op == ncclAvg ? call.comm->ranks : 1);
  }
  return result;
}

void runGroup() {
  for (Call &call : group)
    if (call.kind != Receive && (call.kind != Broadcast || call.peer == call.comm->rank))
      (call.type == ncclDouble ? read<double> : read<float>)(call, call.count * (call.kind == ReduceScatter ? call.comm->ranks : 1));
  for (const Call &call : group)
    if (call.kind != Send && (call.kind != Reduce || call.peer == call.comm->rank))
      (call.type == ncclDouble ? write<double> : write<float>)(call, resultOf(call));
  group.clear();
}

ncclResult_t post(Call call) {
  call.serial = int(std::count_if(group.begin(), group.end(), [&](const Call &other) {
    return other.comm == call.comm &&
           (call.kind > Receive ? other.kind > Receive : other.kind == call.kind && other.peer == call.peer);
  }));
  const ncclResult_t status = call.comm->isFinalized || call.peer >= call.comm->ranks ? ncclInvalidArgument : ncclSuccess;
  // Like the real one, which copies at once for a single rank.
  if (!status && call.kind > Receive && call.comm->ranks == 1) {
    std::vector<Call> waiting = std::exchange(group, {call});
    runGroup();
    group = std::move(waiting);
    return ncclSuccess;
  }
  ncclGroupStart();
  group.push_back(call);
  groupError = groupError ? groupError : status;
  const ncclResult_t ended = ncclGroupEnd();
  return status ? status : ended;
}

} // namespace

ncclResult_t ncclGroupStart() {
  ++depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  if (depth == 0)
    return ncclInvalidUsage;
  if (--depth)
    return ncclSuccess;
  if (groupError) {
    group.clear();
    return std::exchange(groupError, ncclSuccess);
  }
  runGroup();
  return ncclSuccess;
}

ncclResult_t ncclSend(const void *from, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
  return post({Send, from, nullptr, count, type, ncclSum, peer, comm, stream});
}

ncclResult_t ncclRecv(void *to, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
  return post({Receive, nullptr, to, count, type, ncclSum, peer, comm, stream});
}

ncclResult_t ncclBroadcast(const void *from, void *to, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
  return post({Broadcast, from, to, count, type, ncclSum, root, comm, stream});
}

ncclResult_t ncclReduce(const void *from, void *to, size_t count, ncclDataType_t type, ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return post({Reduce, from, to, count, type, op, root, comm, stream});
}

ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return post({AllReduce, from, to, count, type, op, 0, comm, stream});
}

ncclResult_t ncclAllGather(const void *from, void *to, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
  return post({AllGather, from, to, count, type, ncclSum, 0, comm, stream});
}

ncclResult_t ncclReduceScatter(const void *from, void *to, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return post({ReduceScatter, from, to, count, type, op, 0, comm, stream});
}

ncclResult_t ncclCommInitAll(ncclComm_t *comms, int ranks, const int *) {
  for (int rank = 0; rank < ranks; ++rank)
    comms[rank] = new ncclComm{rank, ranks};
  return ncclSuccess;
}

ncclResult_t ncclMemAlloc(void **memory, size_t bytes) {
  return cudaMalloc(memory, bytes) ? ncclUnhandledCudaError : ncclSuccess;
}

ncclResult_t ncclMemFree(void *memory) { return cudaFree(memory) ? ncclUnhandledCudaError : ncclSuccess; }

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  comm->isFinalized = true;
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *count) {
  *count = comm->ranks;
  return ncclSuccess;
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank) {
  *rank = comm->rank;
  return ncclSuccess;
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device) { return ncclCommUserRank(comm, device); }

const char *ncclGetErrorString(ncclResult_t) { return "the stand-in for NCCL failed"; }
