// Rules for NCCL. The gradient is that of the sum of all ranks' results.
//
// Each operation reverses to its transpose, from the receive buffer's adjoint
// into scratch memory. The former is then zeroed, and the latter added to the
// send buffer's adjoint; in that order, as the two may overlap. The operations
// of a group happen at its end, so that is where they are reversed, as a group.
#pragma once

#include "../Differentiator/Differentiator.h"

#include <nccl.h>

#include <vector>

// The names are NCCL's.
// NOLINTBEGIN(readability-identifier-naming)

namespace clad::nccl {

enum class Kind : unsigned char {
  Send,
  Receive,
  Broadcast,
  Reduce,
  AllReduce,
  AllGather,
  ReduceScatter,
  Overwrite
};

struct Operation {
  Kind kind;
  void *d_sent, *d_received;
  /// The elements that this rank gives, and those that it gets.
  size_t sent, received;
  ncclDataType_t type;
  int peer;
  ncclComm_t comm;
  cudaStream_t stream;
  double scale = 1;
  int device = 0;
  char *seed = nullptr, *sum = nullptr;

  size_t width() const {
    return type == ncclDouble ? sizeof(double) : sizeof(float);
  }
};

using Operations = std::vector<Operation>;

struct Group {
  int depth = 0;
  Operations open;
};

inline void check(Call &call, ncclResult_t status) {
  if (status != ncclSuccess)
    call.fail(ncclGetErrorString(status));
}

inline int ask(Call &call, ncclResult_t (*question)(ncclComm_t, int *),
               ncclComm_t comm) {
  int answer = 0;
  check(call, question(comm, &answer));
  return answer;
}

/// The body of each `_effects`.
inline void note(Call &call, Operation made, ncclRedOp_t reduction = ncclSum) {
  call.on(made.stream);
  if (made.type != ncclFloat && made.type != ncclDouble) {
    if (made.d_sent || made.d_received)
      call.fail("only 'ncclFloat' and 'ncclDouble' can carry a derivative");
    return;
  }
  if (reduction == ncclAvg)
    made.scale = 1.0 / ask(call, ncclCommCount, made.comm);
  else if (reduction != ncclSum && made.d_sent)
    call.fail("only sums and averages have a rule; if it is a mere check, move "
              "it into a function that is marked "
              "CLAD_NONDIFFERENTIABLE");
  else if (reduction != ncclSum)
    made.kind = Kind::Overwrite;
  made.device = ask(call, ncclCommCuDevice, made.comm);
  Group &group = call.shared<Group>();
  (group.depth ? group.open : call.state<Operations>()).push_back(made);
}

template <class T>
__global__ void add(T *to, const T *from, size_t count, T scale) {
  if (const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < count)
    to[i] += scale * from[i];
}

template <class T> void addSum(const Operation &op) {
  constexpr size_t threads = 256;
  add<<<unsigned((op.sent + threads - 1) / threads), threads, 0, op.stream>>>(
      static_cast<T *>(op.d_sent), reinterpret_cast<const T *>(op.sum), op.sent,
      T(op.scale));
}

inline ncclResult_t transpose(const Operation &op) {
  switch (op.kind) {
  case Kind::Send:
    return ncclRecv(op.sum, op.sent, op.type, op.peer, op.comm, op.stream);
  case Kind::Receive:
    return ncclSend(op.seed, op.received, op.type, op.peer, op.comm, op.stream);
  case Kind::Broadcast:
    return ncclReduce(op.seed, op.sum, op.received, op.type, ncclSum, op.peer,
                      op.comm, op.stream);
  case Kind::Reduce:
    return ncclBroadcast(op.seed, op.sum, op.sent, op.type, op.peer, op.comm,
                         op.stream);
  case Kind::AllReduce:
    return ncclAllReduce(op.seed, op.sum, op.sent, op.type, ncclSum, op.comm,
                         op.stream);
  case Kind::AllGather:
    return ncclReduceScatter(op.seed, op.sum, op.sent, op.type, ncclSum,
                             op.comm, op.stream);
  case Kind::ReduceScatter:
    return ncclAllGather(op.seed, op.sum, op.received, op.type, op.comm,
                         op.stream);
  case Kind::Overwrite:
    break;
  }
  return ncclSuccess;
}

inline void reverse(Call &call) {
  Operations &all = call.state<Operations>();
  if (all.empty())
    return;
  auto zero = [](const Operation &op) {
    if (op.received)
      detail::check(
          cudaMemsetAsync(op.seed, 0, op.received * op.width(), op.stream),
          "zeroing an adjoint");
  };
  for (Operation &op : all) {
    const detail::OnDevice on(op.device);
    call.acquire(op.d_sent, op.stream);
    call.acquire(op.d_received, op.stream);
    op.sum = call.scratch<char>(op.sent * op.width(), op.stream);
    op.seed = static_cast<char *>(op.d_received);
    // The other ranks expect an answer all the same.
    if (!op.seed) {
      op.seed = call.scratch<char>(op.received * op.width(), op.stream);
      zero(op);
    }
  }

  check(call, ncclGroupStart());
  ncclResult_t status = ncclSuccess;
  for (auto op = all.rbegin(); op != all.rend() && !status; ++op) {
    const detail::OnDevice on(op->device);
    status = transpose(*op);
  }
  const ncclResult_t ended = ncclGroupEnd();
  check(call, status ? status : ended);

  for (const Operation &op : all) {
    const detail::OnDevice on(op.device);
    zero(op);
    if (op.d_sent && op.sent)
      op.type == ncclDouble ? addSum<double>(op) : addSum<float>(op);
  }
}

} // namespace clad::nccl

namespace clad::custom_derivatives {

inline void ncclSend_effects(Call &call, const void *data, size_t count,
                             ncclDataType_t type, int peer, ncclComm_t comm,
                             cudaStream_t stream) {
  nccl::note(call, {nccl::Kind::Send, call.adjoint(data), nullptr, count, 0,
                    type, peer, comm, stream});
}

inline void ncclRecv_effects(Call &call, void *data, size_t count,
                             ncclDataType_t type, int peer, ncclComm_t comm,
                             cudaStream_t stream) {
  nccl::note(call, {nccl::Kind::Receive, nullptr, call.adjoint(data), 0, count,
                    type, peer, comm, stream});
}

inline void ncclBroadcast_effects(Call &call, const void *from, void *to,
                                  size_t count, ncclDataType_t type, int root,
                                  ncclComm_t comm, cudaStream_t stream) {
  const bool isRoot = nccl::ask(call, ncclCommUserRank, comm) == root;
  nccl::note(call, {nccl::Kind::Broadcast,
                    isRoot ? call.adjoint(from) : nullptr, call.adjoint(to),
                    isRoot ? count : 0, count, type, root, comm, stream});
}

inline void ncclBcast_effects(Call &call, void *data, size_t count,
                              ncclDataType_t type, int root, ncclComm_t comm,
                              cudaStream_t stream) {
  ncclBroadcast_effects(call, data, data, count, type, root, comm, stream);
}

inline void ncclReduce_effects(Call &call, const void *from, void *to,
                               size_t count, ncclDataType_t type,
                               ncclRedOp_t reduction, int root, ncclComm_t comm,
                               cudaStream_t stream) {
  const bool isRoot = nccl::ask(call, ncclCommUserRank, comm) == root;
  nccl::note(call,
             {nccl::Kind::Reduce, call.adjoint(from),
              isRoot ? call.adjoint(to) : nullptr, count, isRoot ? count : 0,
              type, root, comm, stream},
             reduction);
}

inline void ncclAllReduce_effects(Call &call, const void *from, void *to,
                                  size_t count, ncclDataType_t type,
                                  ncclRedOp_t reduction, ncclComm_t comm,
                                  cudaStream_t stream) {
  nccl::note(call,
             {nccl::Kind::AllReduce, call.adjoint(from), call.adjoint(to),
              count, count, type, 0, comm, stream},
             reduction);
}

inline void ncclAllGather_effects(Call &call, const void *from, void *to,
                                  size_t count, ncclDataType_t type,
                                  ncclComm_t comm, cudaStream_t stream) {
  const size_t all = count * nccl::ask(call, ncclCommCount, comm);
  nccl::note(call, {nccl::Kind::AllGather, call.adjoint(from), call.adjoint(to),
                    count, all, type, 0, comm, stream});
}

inline void ncclReduceScatter_effects(Call &call, const void *from, void *to,
                                      size_t count, ncclDataType_t type,
                                      ncclRedOp_t reduction, ncclComm_t comm,
                                      cudaStream_t stream) {
  const size_t all = count * nccl::ask(call, ncclCommCount, comm);
  nccl::note(call,
             {nccl::Kind::ReduceScatter, call.adjoint(from), call.adjoint(to),
              all, count, type, 0, comm, stream},
             reduction);
}

inline ncclResult_t ncclGroupStart_forward(Call &call) {
  ++call.shared<nccl::Group>().depth;
  return ncclGroupStart();
}

inline ncclResult_t ncclGroupEnd_forward(Call &call) {
  nccl::Group &group = call.shared<nccl::Group>();
  if (--group.depth < 0)
    call.fail("its group was started outside the differentiated function");
  if (group.depth == 0)
    call.state<nccl::Operations>().swap(group.open);
  return ncclGroupEnd();
}

/// The reverse sweep needs the communicator.
inline ncclResult_t ncclCommDestroy_forward(Call &call, ncclComm_t comm) {
  call.defer([comm] { ncclCommDestroy(comm); });
  return ncclSuccess;
}

#define CLAD_RULE(name)                                                        \
  template <class... Unused>                                                   \
  CLAD_COMMUNICATES void name##_pullback(Call &call, Unused...) {              \
    nccl::reverse(call);                                                       \
  }
CLAD_RULE(ncclSend)
CLAD_RULE(ncclRecv)
CLAD_RULE(ncclBroadcast)
CLAD_RULE(ncclBcast)
CLAD_RULE(ncclReduce)
CLAD_RULE(ncclAllReduce)
CLAD_RULE(ncclAllGather)
CLAD_RULE(ncclReduceScatter)
CLAD_RULE(ncclGroupEnd)
#undef CLAD_RULE

} // namespace clad::custom_derivatives

// NOLINTEND(readability-identifier-naming)
