// Rules for NCCL. The gradient is that of the sum of all ranks' results.
//
// Each operation reverses to its transpose, from the receive buffer's adjoint
// into scratch memory. The former is then zeroed, and the latter added to the
// send buffer's adjoint; in that order, as the two may overlap. The operations
// of a group happen at its end, so that is where they are reversed, as a group.
#pragma once

#include "../Differentiator/Differentiator.h"
#include "Streams.h"

#include <nccl.h>

#include <algorithm>
#include <tuple>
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

/// A nonblocking communicator finishes in the background.
inline bool hasFailed(ncclResult_t status) {
  return status != ncclSuccess && status != ncclInProgress;
}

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

/// Programs also use the 8-bit integers for raw memory.
inline bool isInteger(ncclDataType_t type) {
  return type == ncclInt32 || type == ncclUint32 || type == ncclInt64 ||
         type == ncclUint64;
}

/// Prepares to reverse an operation that NCCL has accepted.
inline void note(Call &call, Operation made, ncclRedOp_t reduction = ncclSum) {
  if (made.type != ncclFloat && made.type != ncclDouble) {
    if ((made.d_sent || made.d_received) && !isInteger(made.type))
      call.fail("only 'ncclFloat' and 'ncclDouble' can carry a derivative");
    return;
  }
  const bool isMessage = made.kind == Kind::Send || made.kind == Kind::Receive;
  made.stream = detail::streamOfLibrary(made.stream);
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
  // NCCL runs a collective of one rank at once, whatever becomes of its group.
  const bool waits =
      group.depth && (isMessage || ask(call, ncclCommCount, made.comm) > 1);
  (waits ? group.open : call.state<Operations>()).push_back(made);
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

/// Operations that read one buffer add to one adjoint, so \p op must wait.
inline void follow(const Operation &op, const Operation &earlier) {
  auto startsInside = [](const Operation &a, const Operation &b) {
    return detail::Extent{detail::bytesOf(b.d_sent), b.sent * b.width()}
        .contains(a.d_sent);
  };
  if (!op.d_sent || !(startsInside(op, earlier) || startsInside(earlier, op)) ||
      (op.stream == earlier.stream && op.device == earlier.device))
    return;
  const char *doing = "ordering the adjoints of a group";
  cudaEvent_t done = nullptr;
  {
    const detail::OnDevice on(earlier.device);
    detail::check(cudaEventCreateWithFlags(&done, cudaEventDisableTiming),
                  doing);
    cudaEventRecord(done, earlier.stream);
  }
  const cudaError_t status = cudaStreamWaitEvent(op.stream, done);
  cudaEventDestroy(done);
  detail::check(status, doing);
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
    for (const Operation *earlier = all.data(); earlier != &op; ++earlier)
      follow(op, *earlier);
    if (op.d_sent && op.sent)
      op.type == ncclDouble ? addSum<double>(op) : addSum<float>(op);
  }
}

inline void noteSend(Call &call, const void *data, size_t count,
                     ncclDataType_t type, int peer, ncclComm_t comm,
                     cudaStream_t stream) {
  note(call, {Kind::Send, call.adjoint(data), nullptr, count, 0, type, peer,
              comm, stream});
}

inline void noteRecv(Call &call, void *data, size_t count, ncclDataType_t type,
                     int peer, ncclComm_t comm, cudaStream_t stream) {
  note(call, {Kind::Receive, nullptr, call.adjoint(data), 0, count, type, peer,
              comm, stream});
}

inline void noteBroadcast(Call &call, const void *from, void *to, size_t count,
                          ncclDataType_t type, int root, ncclComm_t comm,
                          cudaStream_t stream) {
  const bool isRoot = ask(call, ncclCommUserRank, comm) == root;
  note(call,
       {Kind::Broadcast, isRoot ? call.adjoint(from) : nullptr,
        call.adjoint(to), isRoot ? count : 0, count, type, root, comm, stream});
}

inline void noteBcast(Call &call, void *data, size_t count, ncclDataType_t type,
                      int root, ncclComm_t comm, cudaStream_t stream) {
  noteBroadcast(call, data, data, count, type, root, comm, stream);
}

inline void noteReduce(Call &call, const void *from, void *to, size_t count,
                       ncclDataType_t type, ncclRedOp_t reduction, int root,
                       ncclComm_t comm, cudaStream_t stream) {
  const bool isRoot = ask(call, ncclCommUserRank, comm) == root;
  note(call,
       {Kind::Reduce, call.adjoint(from), isRoot ? call.adjoint(to) : nullptr,
        count, isRoot ? count : 0, type, root, comm, stream},
       reduction);
}

inline void noteAllReduce(Call &call, const void *from, void *to, size_t count,
                          ncclDataType_t type, ncclRedOp_t reduction,
                          ncclComm_t comm, cudaStream_t stream) {
  note(call,
       {Kind::AllReduce, call.adjoint(from), call.adjoint(to), count, count,
        type, 0, comm, stream},
       reduction);
}

inline void noteAllGather(Call &call, const void *from, void *to, size_t count,
                          ncclDataType_t type, ncclComm_t comm,
                          cudaStream_t stream) {
  const size_t all = count * ask(call, ncclCommCount, comm);
  note(call, {Kind::AllGather, call.adjoint(from), call.adjoint(to), count, all,
              type, 0, comm, stream});
}

inline void noteReduceScatter(Call &call, const void *from, void *to,
                              size_t count, ncclDataType_t type,
                              ncclRedOp_t reduction, ncclComm_t comm,
                              cudaStream_t stream) {
  const size_t all = count * ask(call, ncclCommCount, comm);
  note(call,
       {Kind::ReduceScatter, call.adjoint(from), call.adjoint(to), all, count,
        type, 0, comm, stream},
       reduction);
}

} // namespace clad::nccl

namespace clad::custom_derivatives {

/// The stream is always the last argument. A call that fails is not reversed.
#define CLAD_OPERATION(name)                                                   \
  template <class... All> void nccl##name##_effects(Call &call, All... all) {  \
    call.on(detail::streamOfLibrary(                                           \
        std::get<sizeof...(All) - 1>(std::tie(all...))));                      \
  }                                                                            \
  template <class... All>                                                      \
  ncclResult_t nccl##name##_forward(Call &call, All... all) {                  \
    const ncclResult_t status = nccl##name(all...);                            \
    if (!nccl::hasFailed(status))                                              \
      nccl::note##name(call, all...);                                          \
    return status;                                                             \
  }                                                                            \
  CLAD_PULLBACK(nccl##name)
#define CLAD_PULLBACK(name)                                                    \
  template <class... Unused>                                                   \
  CLAD_COMMUNICATES void name##_pullback(Call &call, Unused...) {              \
    nccl::reverse(call);                                                       \
  }
CLAD_OPERATION(Send)
CLAD_OPERATION(Recv)
CLAD_OPERATION(Broadcast)
CLAD_OPERATION(Bcast)
CLAD_OPERATION(Reduce)
CLAD_OPERATION(AllReduce)
CLAD_OPERATION(AllGather)
CLAD_OPERATION(ReduceScatter)
CLAD_PULLBACK(ncclGroupEnd)
#undef CLAD_PULLBACK
#undef CLAD_OPERATION

inline ncclResult_t ncclGroupStart_forward(Call &call) {
  ++call.shared<nccl::Group>().depth;
  return ncclGroupStart();
}

/// If a group fails, none of the operations that waited for it has run.
inline ncclResult_t ncclGroupEnd_forward(Call &call) {
  nccl::Group &group = call.shared<nccl::Group>();
  const ncclResult_t status = ncclGroupEnd();
  if (group.depth == 0 && !nccl::hasFailed(status))
    call.fail("its group was started outside the differentiated function");
  group.depth = std::max(group.depth - 1, 0);
  if (group.depth > 0)
    return status;
  if (!nccl::hasFailed(status))
    call.state<nccl::Operations>().swap(group.open);
  group.open.clear();
  return status;
}

/// The reverse sweep needs what these release. NCCL itself deals with null.
#define CLAD_RELEASE(name)                                                     \
  template <class... All>                                                      \
  ncclResult_t name##_forward(Call &call, All... all) {                        \
    if ((!all || ...))                                                         \
      return name(all...);                                                     \
    call.defer([all...] { name(all...); });                                    \
    return ncclSuccess;                                                        \
  }                                                                            \
  template <class... Unused> void name##_effects(Call &, Unused...) {}         \
  template <class... Unused> void name##_pullback(Call &, Unused...) {}
CLAD_RELEASE(ncclCommAbort)
CLAD_RELEASE(ncclCommDestroy)
CLAD_RELEASE(ncclCommFinalize)
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 19, 0)
CLAD_RELEASE(ncclCommDeregister)
CLAD_RELEASE(ncclMemFree)
#endif
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 27, 0)
CLAD_RELEASE(ncclCommWindowDeregister)
#endif
#undef CLAD_RELEASE

} // namespace clad::custom_derivatives

// These have no rule. Another rank may need the derivative of what they are
// given, even where this one does not.
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
extern "C" CLAD_COMMUNICATES decltype(ncclAlltoAll) ncclAlltoAll;
extern "C" CLAD_COMMUNICATES decltype(ncclGather) ncclGather;
extern "C" CLAD_COMMUNICATES decltype(ncclScatter) ncclScatter;
#endif

// NOLINTEND(readability-identifier-naming)
