// Rules for MPI's collectives, each of which reverses to its transpose. That
// runs on the user's communicator, where no receive or probe can see it.
#pragma once

#include "MPISteps.h"

#include <utility>

// The names are MPI's.
// NOLINTBEGIN(readability-identifier-naming)

namespace clad::mpi {

/// This rank's place in a communicator.
struct Party {
  explicit Party(MPI_Comm among) : comm(among) {
    MPI_Comm_test_inter(comm, &isInter);
    MPI_Comm_rank(comm, &rank);
    (isInter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &peers);
  }

  bool isRoot(int root) const { return root == (isInter ? MPI_ROOT : rank); }
  /// Whether this rank gives to the root, or gets from it.
  static bool meets(int root) {
    return root != MPI_ROOT && root != MPI_PROC_NULL;
  }

  MPI_Comm comm;
  int isInter = 0, rank = 0, peers = 0;
};

/// What a rank gives to each of its peers, or gets from each.
using Parts = std::vector<Buffer>;

inline Parts forAll(const Party &party, const Buffer &same) {
  return Parts(party.peers, same);
}

inline Parts forOne(const Party &party, int peer, const Buffer &part) {
  Parts parts(party.peers);
  if (Party::meets(peer))
    parts[peer] = part;
  return parts;
}

/// Without \p counts each part has \p count; without \p starts they are
/// adjacent.
inline Parts split(Call &call, const Party &party, const void *data,
                   MPI_Datatype type, int count, const int *counts = nullptr,
                   const int *starts = nullptr) {
  const Buffer whole(call, data, 0, type);
  Parts parts;
  long next = 0;
  for (int peer = 0; peer < party.peers; ++peer) {
    const int own = counts ? counts[peer] : count;
    parts.push_back(whole.slice(starts ? starts[peer] : next, own));
    next += own;
  }
  return parts;
}

inline constexpr const char *OnlySomeOperators =
    "only 'MPI_SUM' has a rule, and in 'MPI_Reduce' and 'MPI_Allreduce' also "
    "'MPI_PROD', 'MPI_MAX' and 'MPI_MIN' of floating-point data";

/// For what has no transpose. All ranks fail if one's adjoint is asked for.
inline void requireNoDerivative(Call &call, const Party &party,
                                const Parts &given, const Parts &got,
                                const char *reason) {
  int facts[2] = {0, 0};
  for (const Buffer &part : given)
    facts[0] |= part.hasAdjoint();
  for (const Buffer &part : got)
    facts[1] |= !isZero(part.take(call));
  check(call,
        MPI_Allreduce(MPI_IN_PLACE, facts, 2, MPI_INT, MPI_MAX, party.comm));
  if (facts[0] && facts[1])
    call.fail(reason);
}

inline void transpose(Call &call, const Party &party, const Parts &given,
                      const Parts &got) {
  struct Side {
    std::vector<int> counts, starts;
    Numbers numbers;
    void append(const Numbers &part) {
      counts.push_back(int(part.size()));
      starts.push_back(int(numbers.size()));
      numbers.insert(numbers.end(), part.begin(), part.end());
    }
  } seeds, terms;
  // The terms of a sum share one buffer, so all are read before any is zeroed.
  for (const Buffer &part : got)
    seeds.append(part.seeds(call));
  for (const Buffer &part : got)
    part.take(call);
  for (const Buffer &part : given)
    terms.append(Numbers(part.size()));
  check(call, MPI_Alltoallv(seeds.numbers.data(), seeds.counts.data(),
                            seeds.starts.data(), MPI_DOUBLE,
                            terms.numbers.data(), terms.counts.data(),
                            terms.starts.data(), MPI_DOUBLE, party.comm));
  for (size_t peer = 0; peer < given.size(); ++peer)
    given[peer].add(call, terms.numbers.data() + terms.starts[peer],
                    terms.counts[peer]);
}

/// Any collective in which each result is the sum, or \p op, of what was given.
inline void exchange(Call &call, const Party &party, Parts given, Parts got,
                     MPI_Op op = MPI_SUM) {
  bool mayHoldReals = false;
  const char *obstacle = nullptr;
  for (const Parts *parts : {&given, &got})
    for (const Buffer &part : *parts) {
      mayHoldReals |= part.mayHoldReals();
      if (part.isOpaque())
        obstacle = OnlyReals;
      else if (part.mayHoldReals() && op != MPI_SUM)
        obstacle = OnlySomeOperators;
    }
  // In an intercommunicator some ranks do not know the type, so all transpose.
  if (party.isInter && obstacle) {
    for (Parts *parts : {&given, &got})
      for (Buffer &part : *parts)
        if (std::exchange(part, {}).hasAdjoint())
          call.fail(obstacle);
    obstacle = nullptr;
  }
  if (mayHoldReals || party.isInter)
    onReverse(call, [=](Call &back) {
      obstacle ? requireNoDerivative(back, party, given, got, obstacle)
               : transpose(back, party, given, got);
    });
}

inline void broadcast(Call &call, const Party &party, void *data, int count,
                      MPI_Datatype type, int root) {
  const Buffer buffer =
      root == MPI_PROC_NULL ? Buffer() : Buffer(call, data, count, type);
  const bool isRoot = party.isRoot(root);
  if (party.isInter || buffer.isOpaque())
    exchange(call, party, forAll(party, isRoot ? buffer : Buffer()),
             forOne(party, root, isRoot ? Buffer() : buffer));
  else if (buffer.size())
    onReverse(call, [=](Call &back) {
      Numbers seeds = buffer.take(back), sums(seeds.size());
      check(back, MPI_Reduce(seeds.data(), sums.data(), int(sums.size()),
                             MPI_DOUBLE, MPI_SUM, root, party.comm));
      if (isRoot)
        buffer.add(back, sums);
    });
}

inline void combine(Call &call, const Party &party, Numbers &numbers,
                    MPI_Op op) {
  check(call, MPI_Allreduce(MPI_IN_PLACE, numbers.data(), int(numbers.size()),
                            MPI_DOUBLE, op, party.comm));
}

/// The slope of each result in this rank's term, which is \p own.
inline Numbers slopesOf(Call &call, const Party &party, const Numbers &own,
                        MPI_Op op) {
  const size_t count = own.size();
  Numbers slopes(count, 1);
  if (op == MPI_PROD) {
    Numbers all(count * party.peers);
    check(call, MPI_Allgather(own.data(), int(count), MPI_DOUBLE, all.data(),
                              int(count), MPI_DOUBLE, party.comm));
    for (size_t i = 0; i < all.size(); ++i)
      if (i / count != size_t(party.rank))
        slopes[i % count] *= all[i];
    return slopes;
  }
  // The ranks that have the extreme share it equally.
  Numbers best = own;
  combine(call, party, best, op);
  for (size_t i = 0; i < count; ++i)
    slopes[i] = own[i] == best[i];
  Numbers winners = slopes;
  combine(call, party, winners, MPI_SUM);
  for (size_t i = 0; i < count; ++i)
    slopes[i] /= std::max(winners[i], 1.0);
  return slopes;
}

/// Runs \p original, which without a \p root leaves the result on all ranks.
template <class Original>
int reduce(Call &call, const void *from, void *to, int count, MPI_Datatype type,
           MPI_Op op, const int *root, MPI_Comm comm, Original original) {
  if (from == MPI_IN_PLACE)
    from = to;
  const bool gives = !root || Party::meets(*root);
  const bool hasSlopes =
      (op == MPI_MAX || op == MPI_MIN || op == MPI_PROD) &&
      isOneOf(type, {MPI_FLOAT, MPI_DOUBLE, MPI_LONG_DOUBLE});
  const Numbers own = hasSlopes && gives && count > 0
                          ? Buffer(call, from, count, type).values(call)
                          : Numbers();
  if (const int result = original(); result != MPI_SUCCESS)
    return result;

  const Party party(comm);
  const Buffer terms = gives ? Buffer(call, from, count, type) : Buffer();
  const Buffer results =
      !root || party.isRoot(*root) ? Buffer(call, to, count, type) : Buffer();
  if (party.isInter || terms.isOpaque() || (op != MPI_SUM && !hasSlopes))
    exchange(call, party,
             root ? forOne(party, *root, terms) : forAll(party, terms),
             forAll(party, results), op);
  else if (terms.size())
    onReverse(call, [=](Call &back) {
      Numbers seeds = results.take(back);
      seeds.resize(terms.size());
      combine(back, party, seeds, MPI_SUM);
      if (hasSlopes) {
        const Numbers slopes = slopesOf(back, party, own, op);
        for (size_t i = 0; i < seeds.size(); ++i)
          seeds[i] = seeds[i] == 0 || slopes[i] == 0 ? 0 : seeds[i] * slopes[i];
      }
      terms.add(back, seeds);
    });
  return MPI_SUCCESS;
}

/// The side of a gather or a scatter that has a part for each rank.
struct Whole {
  const void *data;
  MPI_Datatype type;
  int count;
  const int *counts = nullptr, *starts = nullptr;

  Parts split(Call &call, const Party &party) const {
    return mpi::split(call, party, data, type, count, counts, starts);
  }
};

/// The root's part of \p whole stays where it is if \p data is MPI_IN_PLACE.
inline int throughRoot(Call &call, int result, bool gathers, const void *data,
                       int count, MPI_Datatype type, Whole whole, int root,
                       MPI_Comm comm) {
  if (result != MPI_SUCCESS)
    return result;
  const Party party(comm);
  Parts many =
      party.isRoot(root) ? whole.split(call, party) : Parts(party.peers);
  Parts one(party.peers);
  if (Party::meets(root))
    one[root] = data == MPI_IN_PLACE ? many[root] = many[root].slice(0, 0)
                                     : Buffer(call, data, count, type);
  exchange(call, party, gathers ? one : many, gathers ? many : one);
  return result;
}

inline int gatherAll(Call &call, int result, const void *data, int count,
                     MPI_Datatype type, Whole whole, MPI_Comm comm) {
  if (result != MPI_SUCCESS)
    return result;
  const Party party(comm);
  const Parts got = whole.split(call, party);
  exchange(call, party,
           forAll(party, data == MPI_IN_PLACE
                             ? got[party.rank]
                             : Buffer(call, data, count, type)),
           got);
  return result;
}

inline int allToAll(Call &call, int result, Whole from, Whole to,
                    MPI_Comm comm) {
  if (result != MPI_SUCCESS)
    return result;
  const Party party(comm);
  exchange(call, party,
           (from.data == MPI_IN_PLACE ? to : from).split(call, party),
           to.split(call, party));
  return result;
}

inline int reduceScatter(Call &call, int result, Whole from, void *to,
                         MPI_Op op, MPI_Comm comm) {
  if (result != MPI_SUCCESS || !mayHoldReals(from.type))
    return result;
  const Party party(comm);
  if (party.isInter)
    call.fail("it has no rule for an intercommunicator");
  if (from.data == MPI_IN_PLACE)
    from.data = to;
  const int count = from.counts ? from.counts[party.rank] : from.count;
  exchange(call, party, from.split(call, party),
           forAll(party, Buffer(call, to, count, from.type)), op);
  return result;
}

inline int scan(Call &call, int result, bool isInclusive, const void *from,
                void *to, int count, MPI_Datatype type, MPI_Op op,
                MPI_Comm comm) {
  if (result != MPI_SUCCESS)
    return result;
  const Party party(comm);
  const Buffer terms(call, from == MPI_IN_PLACE ? to : from, count, type);
  Parts given = forAll(party, terms.slice(0, 0)), got = given;
  std::fill(given.begin() + party.rank + !isInclusive, given.end(), terms);
  if (party.rank + isInclusive > 0)
    std::fill_n(got.begin(), party.rank + isInclusive,
                Buffer(call, to, count, type));
  exchange(call, party, given, got, op);
  return result;
}

} // namespace clad::mpi

namespace clad::custom_derivatives {

inline int MPI_Bcast_forward(Call &call, void *data, int count,
                             MPI_Datatype type, int root, MPI_Comm comm) {
  const int result = MPI_Bcast(data, count, type, root, comm);
  if (result == MPI_SUCCESS)
    mpi::broadcast(call, mpi::Party(comm), data, count, type, root);
  return result;
}

inline int MPI_Reduce_forward(Call &call, const void *from, void *to, int count,
                              MPI_Datatype type, MPI_Op op, int root,
                              MPI_Comm comm) {
  return mpi::reduce(call, from, to, count, type, op, &root, comm, [&] {
    return MPI_Reduce(from, to, count, type, op, root, comm);
  });
}

inline int MPI_Allreduce_forward(Call &call, const void *from, void *to,
                                 int count, MPI_Datatype type, MPI_Op op,
                                 MPI_Comm comm) {
  return mpi::reduce(call, from, to, count, type, op, nullptr, comm, [&] {
    return MPI_Allreduce(from, to, count, type, op, comm);
  });
}

inline int MPI_Gather_forward(Call &call, const void *from, int sendCount,
                              MPI_Datatype sendType, void *to, int count,
                              MPI_Datatype type, int root, MPI_Comm comm) {
  return mpi::throughRoot(
      call, MPI_Gather(from, sendCount, sendType, to, count, type, root, comm),
      true, from, sendCount, sendType, {to, type, count}, root, comm);
}

inline int MPI_Gatherv_forward(Call &call, const void *from, int sendCount,
                               MPI_Datatype sendType, void *to,
                               const int *counts, const int *starts,
                               MPI_Datatype type, int root, MPI_Comm comm) {
  const int result = MPI_Gatherv(from, sendCount, sendType, to, counts, starts,
                                 type, root, comm);
  return mpi::throughRoot(call, result, true, from, sendCount, sendType,
                          {to, type, 0, counts, starts}, root, comm);
}

inline int MPI_Scatter_forward(Call &call, const void *from, int sendCount,
                               MPI_Datatype sendType, void *to, int count,
                               MPI_Datatype type, int root, MPI_Comm comm) {
  return mpi::throughRoot(
      call, MPI_Scatter(from, sendCount, sendType, to, count, type, root, comm),
      false, to, count, type, {from, sendType, sendCount}, root, comm);
}

inline int MPI_Scatterv_forward(Call &call, const void *from, const int *counts,
                                const int *starts, MPI_Datatype sendType,
                                void *to, int count, MPI_Datatype type,
                                int root, MPI_Comm comm) {
  const int result =
      MPI_Scatterv(from, counts, starts, sendType, to, count, type, root, comm);
  return mpi::throughRoot(call, result, false, to, count, type,
                          {from, sendType, 0, counts, starts}, root, comm);
}

inline int MPI_Allgather_forward(Call &call, const void *from, int sendCount,
                                 MPI_Datatype sendType, void *to, int count,
                                 MPI_Datatype type, MPI_Comm comm) {
  return mpi::gatherAll(
      call, MPI_Allgather(from, sendCount, sendType, to, count, type, comm),
      from, sendCount, sendType, {to, type, count}, comm);
}

inline int MPI_Allgatherv_forward(Call &call, const void *from, int sendCount,
                                  MPI_Datatype sendType, void *to,
                                  const int *counts, const int *starts,
                                  MPI_Datatype type, MPI_Comm comm) {
  const int result =
      MPI_Allgatherv(from, sendCount, sendType, to, counts, starts, type, comm);
  return mpi::gatherAll(call, result, from, sendCount, sendType,
                        {to, type, 0, counts, starts}, comm);
}

inline int MPI_Alltoall_forward(Call &call, const void *from, int sendCount,
                                MPI_Datatype sendType, void *to, int count,
                                MPI_Datatype type, MPI_Comm comm) {
  return mpi::allToAll(
      call, MPI_Alltoall(from, sendCount, sendType, to, count, type, comm),
      {from, sendType, sendCount}, {to, type, count}, comm);
}

inline int MPI_Alltoallv_forward(Call &call, const void *from,
                                 const int *sendCounts, const int *sendStarts,
                                 MPI_Datatype sendType, void *to,
                                 const int *counts, const int *starts,
                                 MPI_Datatype type, MPI_Comm comm) {
  const int result = MPI_Alltoallv(from, sendCounts, sendStarts, sendType, to,
                                   counts, starts, type, comm);
  return mpi::allToAll(call, result,
                       {from, sendType, 0, sendCounts, sendStarts},
                       {to, type, 0, counts, starts}, comm);
}

inline int MPI_Reduce_scatter_forward(Call &call, const void *from, void *to,
                                      const int *counts, MPI_Datatype type,
                                      MPI_Op op, MPI_Comm comm) {
  return mpi::reduceScatter(
      call, MPI_Reduce_scatter(from, to, counts, type, op, comm),
      {from, type, 0, counts}, to, op, comm);
}

inline int MPI_Reduce_scatter_block_forward(Call &call, const void *from,
                                            void *to, int count,
                                            MPI_Datatype type, MPI_Op op,
                                            MPI_Comm comm) {
  return mpi::reduceScatter(
      call, MPI_Reduce_scatter_block(from, to, count, type, op, comm),
      {from, type, count}, to, op, comm);
}

inline int MPI_Scan_forward(Call &call, const void *from, void *to, int count,
                            MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return mpi::scan(call, MPI_Scan(from, to, count, type, op, comm), true, from,
                   to, count, type, op, comm);
}

inline int MPI_Exscan_forward(Call &call, const void *from, void *to, int count,
                              MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return mpi::scan(call, MPI_Exscan(from, to, count, type, op, comm), false,
                   from, to, count, type, op, comm);
}

// No pullback reads a buffer.
#define CLAD_RULE(name)                                                        \
  template <class... Unused> void name##_effects(Call &, Unused...) {}         \
  template <class... Unused>                                                   \
  CLAD_COMMUNICATES void name##_pullback(Call &call, Unused...) {              \
    mpi::reverse(call);                                                        \
  }
CLAD_RULE(MPI_Bcast)
CLAD_RULE(MPI_Reduce)
CLAD_RULE(MPI_Allreduce)
CLAD_RULE(MPI_Gather)
CLAD_RULE(MPI_Gatherv)
CLAD_RULE(MPI_Scatter)
CLAD_RULE(MPI_Scatterv)
CLAD_RULE(MPI_Allgather)
CLAD_RULE(MPI_Allgatherv)
CLAD_RULE(MPI_Alltoall)
CLAD_RULE(MPI_Alltoallv)
CLAD_RULE(MPI_Reduce_scatter)
CLAD_RULE(MPI_Reduce_scatter_block)
CLAD_RULE(MPI_Scan)
CLAD_RULE(MPI_Exscan)
#undef CLAD_RULE

} // namespace clad::custom_derivatives

// NOLINTEND(readability-identifier-naming)
