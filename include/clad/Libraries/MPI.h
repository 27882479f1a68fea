// Rules for MPI. The gradient is that of the sum of all ranks' results.
//
// Each call leaves a closure that reverses it. A collective reverses to its
// transpose; MPIMail.h has the point-to-point messages.
#pragma once

#include "MPIMail.h"

#include <functional>

// The names are MPI's.
// NOLINTBEGIN(readability-identifier-naming)

namespace clad::mpi {

using Steps = std::vector<std::function<void(Call &)>>;

template <class Step> void onReverse(Call &call, Step step) {
  call.state<Steps>().emplace_back(std::move(step));
}

inline void send(Call &call, const void *data, int count, MPI_Datatype type,
                 int peer, int tag, MPI_Comm comm) {
  if (const Message *message = call.shared<Mail>().noteSend(
          call, Buffer(call, data, count, type), peer, tag, comm))
    onReverse(call, [message](Call &back) {
      back.shared<Mail>().reverseSend(back, *message);
    });
}

inline Message *startReceive(Call &call, void *data, int count,
                             MPI_Datatype type, int peer, int tag,
                             MPI_Comm comm) {
  if (peer == MPI_ANY_SOURCE && tag == MPI_ANY_TAG)
    call.fail("it could be handed another rank's adjoint; name the source or "
              "the tag, or use 'MPI_Recv'");
  return call.shared<Mail>().noteReceive(Buffer(call, data, count, type), peer,
                                         comm);
}

inline void finishReceive(Call &call, Message *message,
                          const MPI_Status &status, MPI_Status *users) {
  if (users != MPI_STATUS_IGNORE)
    *users = status;
  if (!message)
    return;
  Mail::noteArrival(*message, status);
  onReverse(call, [message](Call &back) {
    back.shared<Mail>().reverseReceive(back, *message);
  });
}

/// \p request is as it was before it completed.
inline void complete(Call &call, MPI_Request request, const MPI_Status &status,
                     MPI_Status *users) {
  auto taken = call.shared<Mail>().pending.extract(request);
  finishReceive(call, taken ? taken.mapped() : nullptr, status, users);
}

/// Every rank's terms get the sum of the seeds; for an extreme, only those of
/// the first rank that has it.
inline void reduce(Call &call, const Buffer &from, const Buffer &to, MPI_Op op,
                   MPI_Comm comm) {
  if (!from.holdsReals())
    return;
  if (op != MPI_SUM && op != MPI_MAX && op != MPI_MIN)
    call.fail("only 'MPI_SUM', 'MPI_MAX' and 'MPI_MIN' have a rule");
  onReverse(call, [=, own = op == MPI_SUM ? Numbers()
                                          : from.values(call)](Call &back) {
    Numbers seeds = to.take(back), best = own;
    seeds.resize(from.size());
    const int count = int(seeds.size());
    check(back, MPI_Allreduce(MPI_IN_PLACE, seeds.data(), count, MPI_DOUBLE,
                              MPI_SUM, comm));
    if (op != MPI_SUM) {
      const int rank = ask(back, MPI_Comm_rank, comm),
                ranks = ask(back, MPI_Comm_size, comm);
      check(back, MPI_Allreduce(MPI_IN_PLACE, best.data(), count, MPI_DOUBLE,
                                op, comm));
      std::vector<int> first(count);
      for (int i = 0; i < count; ++i)
        first[i] = own[i] == best[i] ? rank : ranks;
      check(back, MPI_Allreduce(MPI_IN_PLACE, first.data(), count, MPI_INT,
                                MPI_MIN, comm));
      for (int i = 0; i < count; ++i)
        seeds[i] = first[i] == rank ? seeds[i] : 0;
    }
    from.add(back, seeds);
  });
}

/// Each rank's part gets the sum of the seeds that the ranks have for it.
inline void gather(Call &call, const Buffer &part, const Buffer &whole,
                   MPI_Comm comm) {
  if (part.holdsReals())
    onReverse(call, [=](Call &back) {
      Numbers seeds = whole.take(back), sums(part.size());
      seeds.resize(part.size() * ask(back, MPI_Comm_size, comm));
      check(back, MPI_Reduce_scatter_block(seeds.data(), sums.data(),
                                           int(sums.size()), MPI_DOUBLE,
                                           MPI_SUM, comm));
      part.add(back, sums);
    });
}

} // namespace clad::mpi

namespace clad::custom_derivatives {

// Point to point.

inline int MPI_Send_forward(Call &call, const void *data, int count,
                            MPI_Datatype type, int peer, int tag,
                            MPI_Comm comm) {
  mpi::send(call, data, count, type, peer, tag, comm);
  return MPI_Send(data, count, type, peer, tag, comm);
}

inline int MPI_Ssend_forward(Call &call, const void *data, int count,
                             MPI_Datatype type, int peer, int tag,
                             MPI_Comm comm) {
  mpi::send(call, data, count, type, peer, tag, comm);
  return MPI_Ssend(data, count, type, peer, tag, comm);
}

inline int MPI_Isend_forward(Call &call, const void *data, int count,
                             MPI_Datatype type, int peer, int tag,
                             MPI_Comm comm, MPI_Request *request) {
  mpi::send(call, data, count, type, peer, tag, comm);
  return MPI_Isend(data, count, type, peer, tag, comm, request);
}

inline int MPI_Recv_forward(Call &call, void *data, int count,
                            MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                            MPI_Status *users) {
  mpi::Mail &mail = call.shared<mpi::Mail>();
  mpi::Message *message =
      mail.noteReceive(mpi::Buffer(call, data, count, type), peer, comm);
  MPI_Status status{};
  int result = 0;
  if (peer == MPI_ANY_SOURCE && tag == MPI_ANY_TAG) {
    MPI_Message found = mail.probe(call, comm);
    result = MPI_Mrecv(data, count, type, &found, &status);
  } else {
    result = MPI_Recv(data, count, type, peer, tag, comm, &status);
  }
  mpi::finishReceive(call, message, status, users);
  return result;
}

inline int MPI_Irecv_forward(Call &call, void *data, int count,
                             MPI_Datatype type, int peer, int tag,
                             MPI_Comm comm, MPI_Request *request) {
  mpi::Message *message =
      mpi::startReceive(call, data, count, type, peer, tag, comm);
  const int result = MPI_Irecv(data, count, type, peer, tag, comm, request);
  if (!message)
    return result;
  call.shared<mpi::Mail>().pending[*request] = message;
  mpi::onReverse(call, [message](Call &back) {
    if (!message->hasArrived)
      back.fail("the differentiated code did not complete it with 'MPI_Wait', "
                "'MPI_Waitall', 'MPI_Waitany' or "
                "'MPI_Test'");
  });
  return result;
}

inline int MPI_Sendrecv_forward(Call &call, const void *from, int sendCount,
                                MPI_Datatype sendType, int target, int sendTag,
                                void *to, int count, MPI_Datatype type,
                                int source, int tag, MPI_Comm comm,
                                MPI_Status *users) {
  mpi::send(call, from, sendCount, sendType, target, sendTag, comm);
  mpi::Message *message =
      mpi::startReceive(call, to, count, type, source, tag, comm);
  MPI_Status status{};
  const int result = MPI_Sendrecv(from, sendCount, sendType, target, sendTag,
                                  to, count, type, source, tag, comm, &status);
  mpi::finishReceive(call, message, status, users);
  return result;
}

inline int MPI_Wait_forward(Call &call, MPI_Request *request,
                            MPI_Status *users) {
  MPI_Request before = *request;
  MPI_Status status{};
  const int result = MPI_Wait(request, &status);
  mpi::complete(call, before, status, users);
  return result;
}

inline int MPI_Test_forward(Call &call, MPI_Request *request, int *isDone,
                            MPI_Status *users) {
  MPI_Request before = *request;
  MPI_Status status{};
  const int result = MPI_Test(request, isDone, &status);
  if (*isDone)
    mpi::complete(call, before, status, users);
  return result;
}

inline int MPI_Waitall_forward(Call &call, int count, MPI_Request *requests,
                               MPI_Status *users) {
  const std::vector<MPI_Request> before(requests, requests + count);
  std::vector<MPI_Status> statuses(count);
  const int result = MPI_Waitall(count, requests, statuses.data());
  for (int i = 0; i < count; ++i)
    mpi::complete(call, before[i], statuses[i],
                  users == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : users + i);
  return result;
}

inline int MPI_Waitany_forward(Call &call, int count, MPI_Request *requests,
                               int *index, MPI_Status *users) {
  const std::vector<MPI_Request> before(requests, requests + count);
  MPI_Status status{};
  const int result = MPI_Waitany(count, requests, index, &status);
  mpi::complete(call,
                *index == MPI_UNDEFINED ? MPI_REQUEST_NULL : before[*index],
                status, users);
  return result;
}

// Collectives.

inline int MPI_Bcast_forward(Call &call, void *data, int count,
                             MPI_Datatype type, int root, MPI_Comm comm) {
  if (const mpi::Buffer buffer(call, data, count, type); buffer.holdsReals())
    mpi::onReverse(call, [=](Call &back) {
      mpi::Numbers seeds = buffer.take(back), sums(seeds.size());
      mpi::check(back, MPI_Reduce(seeds.data(), sums.data(), int(sums.size()),
                                  MPI_DOUBLE, MPI_SUM, root, comm));
      if (mpi::ask(back, MPI_Comm_rank, comm) == root)
        buffer.add(back, sums);
    });
  return MPI_Bcast(data, count, type, root, comm);
}

inline int MPI_Reduce_forward(Call &call, const void *from, void *to, int count,
                              MPI_Datatype type, MPI_Op op, int root,
                              MPI_Comm comm) {
  const bool isRoot = mpi::ask(call, MPI_Comm_rank, comm) == root;
  mpi::reduce(call, {call, from == MPI_IN_PLACE ? to : from, count, type},
              isRoot ? mpi::Buffer(call, to, count, type) : mpi::Buffer(), op,
              comm);
  return MPI_Reduce(from, to, count, type, op, root, comm);
}

inline int MPI_Allreduce_forward(Call &call, const void *from, void *to,
                                 int count, MPI_Datatype type, MPI_Op op,
                                 MPI_Comm comm) {
  mpi::reduce(call, {call, from == MPI_IN_PLACE ? to : from, count, type},
              {call, to, count, type}, op, comm);
  return MPI_Allreduce(from, to, count, type, op, comm);
}

inline int MPI_Allgather_forward(Call &call, const void *from, int sendCount,
                                 MPI_Datatype sendType, void *to, int count,
                                 MPI_Datatype type, MPI_Comm comm) {
  const int rank = mpi::ask(call, MPI_Comm_rank, comm),
            ranks = mpi::ask(call, MPI_Comm_size, comm);
  const mpi::Buffer whole(call, to, long(count) * ranks, type);
  mpi::gather(call,
              from == MPI_IN_PLACE
                  ? whole.share(rank, ranks)
                  : mpi::Buffer(call, from, sendCount, sendType),
              whole, comm);
  return MPI_Allgather(from, sendCount, sendType, to, count, type, comm);
}

inline int MPI_Gather_forward(Call &call, const void *from, int sendCount,
                              MPI_Datatype sendType, void *to, int count,
                              MPI_Datatype type, int root, MPI_Comm comm) {
  const int rank = mpi::ask(call, MPI_Comm_rank, comm),
            ranks = mpi::ask(call, MPI_Comm_size, comm);
  const mpi::Buffer whole =
      rank == root ? mpi::Buffer(call, to, long(count) * ranks, type)
                   : mpi::Buffer();
  mpi::gather(call,
              from == MPI_IN_PLACE
                  ? whole.share(rank, ranks)
                  : mpi::Buffer(call, from, sendCount, sendType),
              whole, comm);
  return MPI_Gather(from, sendCount, sendType, to, count, type, root, comm);
}

inline int MPI_Scatter_forward(Call &call, const void *from, int sendCount,
                               MPI_Datatype sendType, void *to, int count,
                               MPI_Datatype type, int root, MPI_Comm comm) {
  const int rank = mpi::ask(call, MPI_Comm_rank, comm),
            ranks = mpi::ask(call, MPI_Comm_size, comm);
  const mpi::Buffer whole =
      rank == root ? mpi::Buffer(call, from, long(sendCount) * ranks, sendType)
                   : mpi::Buffer();
  const mpi::Buffer part = to == MPI_IN_PLACE
                               ? whole.share(rank, ranks)
                               : mpi::Buffer(call, to, count, type);
  if (part.holdsReals())
    mpi::onReverse(call, [=](Call &back) {
      mpi::Numbers seeds = part.take(back), all(whole.size());
      const int each = int(seeds.size());
      mpi::check(back, MPI_Gather(seeds.data(), each, MPI_DOUBLE, all.data(),
                                  each, MPI_DOUBLE, root, comm));
      whole.add(back, all);
    });
  return MPI_Scatter(from, sendCount, sendType, to, count, type, root, comm);
}

// No pullback reads a buffer.
#define CLAD_RULE(name)                                                        \
  template <class... Unused> void name##_effects(Call &, Unused...) {}         \
  template <class... Unused>                                                   \
  CLAD_COMMUNICATES void name##_pullback(Call &call, Unused...) {              \
    const mpi::Steps &steps = call.state<mpi::Steps>();                        \
    for (auto step = steps.rbegin(); step != steps.rend(); ++step)             \
      (*step)(call);                                                           \
  }
CLAD_RULE(MPI_Send)
CLAD_RULE(MPI_Ssend)
CLAD_RULE(MPI_Isend)
CLAD_RULE(MPI_Recv)
CLAD_RULE(MPI_Irecv)
CLAD_RULE(MPI_Sendrecv)
CLAD_RULE(MPI_Wait)
CLAD_RULE(MPI_Test)
CLAD_RULE(MPI_Waitall)
CLAD_RULE(MPI_Waitany)
CLAD_RULE(MPI_Bcast)
CLAD_RULE(MPI_Reduce)
CLAD_RULE(MPI_Allreduce)
CLAD_RULE(MPI_Allgather)
CLAD_RULE(MPI_Gather)
CLAD_RULE(MPI_Scatter)
#undef CLAD_RULE

// The reverse sweep needs what these release.

inline int MPI_Comm_free_forward(Call &call, MPI_Comm *comm) {
  call.defer([kept = *comm]() mutable { MPI_Comm_free(&kept); });
  *comm = MPI_COMM_NULL;
  return MPI_SUCCESS;
}

inline int MPI_Finalize_forward(Call &call) {
  call.defer([] { MPI_Finalize(); });
  return MPI_SUCCESS;
}

} // namespace clad::custom_derivatives

// NOLINTEND(readability-identifier-naming)
