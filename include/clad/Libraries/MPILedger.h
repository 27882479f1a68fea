// Gives each point-to-point message of the process its label.
//
// MPI keeps the order of the messages with one communicator, pair of ends and
// tag, and gives them to receives in the order in which those were started. So
// both ends can count them, provided that they count all: MPIWrappers.h sees to
// that.
#pragma once

#include "MPIMail.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <numeric>

namespace clad::mpi {

/// What is known of one of the user's communicators.
struct Channel {
  /// A hash of its members, and one that also tells it from others with those.
  std::uint64_t members = 0, id = 0;
  /// It was made out of sight, and so was another with these members.
  bool isAmbiguous = false;
  /// The ranks in MPI_COMM_WORLD of those that can be sent to.
  std::vector<int> peers;

  ~Channel();
};

/// A message that waits for its adjoint.
struct Sent {
  Label label;
  ~Sent();
};

/// The sender is refused its adjoint if this ends without an answer.
struct Receive {
  std::shared_ptr<Channel> channel;
  /// As the user gave them, and once it is matched those of its message.
  int peer, tag;
  void *data = nullptr;
  MPI_Request request = MPI_REQUEST_NULL;
  enum { Waiting, Matched, Void } state = Waiting;
  size_t bytes = 0;
  std::optional<Label> label = {};

  ~Receive();

  bool accepts(const Receive &message) const {
    return channel == message.channel &&
           (peer == MPI_ANY_SOURCE || peer == message.peer) &&
           (tag == MPI_ANY_TAG || tag == message.tag);
  }
};

using SharedReceive = std::shared_ptr<Receive>;

/// The arguments of a persistent request.
struct Persistent {
  bool isSend, mayHoldReals;
  void *data;
  int peer, tag;
  std::shared_ptr<Channel> channel;
};

/// Whether a call that gave \p error has moved its message.
inline bool hasMoved(int error) {
  int kind = MPI_SUCCESS;
  if (error != MPI_SUCCESS)
    MPI_Error_class(error, &kind);
  return kind == MPI_SUCCESS || kind == MPI_ERR_TRUNCATE;
}

class Ledger {
public:
  /// Holds the lock while it lives: `Ledger::Access()->mail.poll()`.
  class Access {
  public:
    Ledger *operator->() const { return &instance(); }

  private:
    std::lock_guard<std::recursive_mutex> lock{instance().mutex};
  };

  static inline std::atomic<bool> isOpen{false};

  Mail mail;
  /// Started and not completed; probed and not received.
  std::map<MPI_Request, SharedReceive> requests;
  std::map<MPI_Message, SharedReceive> probed;
  std::map<MPI_Request, Persistent> persistent;

  void open() {
    if (isOpen)
      return;
    mail.open();
    MPI_Comm_create_keyval(onDuplicate, onFree, &key, nullptr);
    adopt(MPI_COMM_WORLD, true);
    adopt(MPI_COMM_SELF, true);
    // MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF.
    int last = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, onFinalize, &last, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, last, nullptr);
    MPI_Comm_free_keyval(&last);
    isOpen = true;
  }

  /// Members make their communicators in the same order, but need not first
  /// use them so.
  std::shared_ptr<Channel> adopt(MPI_Comm comm, bool isNew) {
    int isInter = 0;
    MPI_Comm_test_inter(comm, &isInter);
    const std::vector<int> own = worldRanks(MPI_Comm_group, comm);
    auto made = std::make_shared<Channel>();
    made->peers = isInter ? worldRanks(MPI_Comm_remote_group, comm) : own;
    made->members = hash(own) + hash(made->peers) + isNew;
    made->isAmbiguous = number(*made) > 0 && !isNew;
    MPI_Comm_set_attr(comm, key, new std::shared_ptr<Channel>(made));
    return made;
  }

  /// Null for MPI_COMM_NULL.
  std::shared_ptr<Channel> channelOf(MPI_Comm comm) {
    if (comm == MPI_COMM_NULL)
      return nullptr;
    void *value = nullptr;
    int isFound = 0;
    MPI_Comm_get_attr(comm, key, static_cast<void *>(&value), &isFound);
    return isFound ? *static_cast<std::shared_ptr<Channel> *>(value)
                   : adopt(comm, false);
  }

  /// Nothing if no message can go there.
  std::optional<Label> countSend(const Channel *channel, int peer, int tag) {
    if (!channel || peer < 0 || size_t(peer) >= channel->peers.size())
      return {};
    return mail.countSend({channel->id, channel->peers[peer], tag});
  }

  /// Null if no message can come from there.
  SharedReceive start(std::shared_ptr<Channel> channel, int peer, int tag,
                      void *data) {
    if (!channel || peer == MPI_PROC_NULL)
      return nullptr;
    return unlabelled.emplace_back(
        new Receive{std::move(channel), peer, tag, data});
  }

  /// A null \p status says that it has failed.
  void complete(Receive &receive, const MPI_Status *status) {
    if (receive.state != Receive::Waiting)
      return;
    int isCancelled = 0;
    if (status)
      MPI_Test_cancelled(status, &isCancelled);
    receive.state = status && !isCancelled ? Receive::Matched : Receive::Void;
    if (receive.state == Receive::Matched) {
      MPI_Count bytes = 0;
      MPI_Get_elements_x(status, MPI_BYTE, &bytes);
      receive.peer = status->MPI_SOURCE;
      receive.tag = status->MPI_TAG;
      receive.bytes = bytes;
    }
    ++ready;
    labelReady();
  }

  /// Returns whether \p receive is over, without completing it for the user.
  bool peek(Receive &receive) {
    int isDone = 0;
    MPI_Status status;
    if (receive.state == Receive::Waiting &&
        receive.request != MPI_REQUEST_NULL)
      MPI_Request_get_status(receive.request, &isDone, &status);
    if (isDone)
      complete(receive, &status);
    return receive.state != Receive::Waiting;
  }

  /// Works towards a label for \p receive. An earlier one that could have had
  /// its message has had another, so that one will end.
  bool tryToLabel(Receive &receive) {
    if (!receive.label)
      peek(*rivalOf(receive));
    return receive.label.has_value();
  }

private:
  /// Never destroyed, as MPI_Finalize may run in a static destructor.
  static Ledger &instance() {
    static Ledger *const only = new Ledger;
    return *only;
  }

  static std::uint64_t mix(std::uint64_t state, std::uint64_t more) {
    state = (state + more + 1) * 0x9e3779b97f4a7c15;
    return state ^ state >> 29;
  }
  static std::uint64_t hash(const std::vector<int> &ranks) {
    return std::accumulate(ranks.begin(), ranks.end(), std::uint64_t(0), mix);
  }

  static std::vector<int> worldRanks(int (*groupOf)(MPI_Comm, MPI_Group *),
                                     MPI_Comm comm) {
    MPI_Group group, world;
    int size = 0;
    groupOf(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_size(group, &size);
    std::vector<int> ranks(size), translated(size);
    std::iota(ranks.begin(), ranks.end(), 0);
    MPI_Group_translate_ranks(group, size, ranks.data(), world,
                              translated.data());
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    return translated;
  }

  /// Sets the id, and returns how many had these members before.
  std::uint64_t number(Channel &channel) {
    const std::uint64_t earlier = madeWith[channel.members]++;
    channel.id = mix(channel.members, earlier) >> 12;
    return earlier;
  }

  static int onDuplicate(MPI_Comm, int, void *, void *from, void *to,
                         int *isCopied) {
    const Channel &parent = **static_cast<std::shared_ptr<Channel> *>(from);
    auto made = std::make_shared<Channel>(parent);
    made->members = parent.id;
    Access()->number(*made);
    *static_cast<void **>(to) = new std::shared_ptr<Channel>(made);
    *isCopied = 1;
    return MPI_SUCCESS;
  }

  static int onFree(MPI_Comm, int, void *value, void *) {
    delete static_cast<std::shared_ptr<Channel> *>(value);
    return MPI_SUCCESS;
  }

  static int onFinalize(MPI_Comm, int, void *, void *) {
    isOpen = false;
    Access()->mail.close();
    return MPI_SUCCESS;
  }

  /// The first receive before \p matched whose message is not known, and may
  /// have the same route.
  SharedReceive rivalOf(const Receive &matched) const {
    for (auto each = unlabelled.begin(); each->get() != &matched; ++each)
      if ((*each)->state == Receive::Waiting && (*each)->accepts(matched))
        return *each;
    return nullptr;
  }

  void labelReady() {
    auto next = unlabelled.begin();
    for (size_t left = ready; left > 0;) {
      const auto at = next++;
      Receive &each = **at;
      if (each.state == Receive::Waiting)
        continue;
      --left;
      if (each.state == Receive::Matched) {
        if (rivalOf(each))
          continue;
        each.label = mail.countReceive(
            {each.channel->id, each.channel->peers[each.peer], each.tag});
      }
      --ready;
      unlabelled.erase(at);
    }
  }

  std::recursive_mutex mutex;
  int key = MPI_KEYVAL_INVALID;
  std::map<std::uint64_t, std::uint64_t> madeWith;
  /// In the order in which they were started; and how many of them are over.
  std::list<SharedReceive> unlabelled;
  size_t ready = 0;
};

inline Channel::~Channel() { Ledger::Access()->mail.forget(id); }

inline Sent::~Sent() { Ledger::Access()->mail.stopWaiting(label); }

inline Receive::~Receive() {
  if (label)
    Ledger::Access()->mail.release(*label);
}

/// Sets up the communicator for adjoints. It is collective over MPI_COMM_WORLD.
/// MPI_Init does this, unless this code is loaded later or a tool replaces it.
inline void init() { Ledger::Access()->open(); }

} // namespace clad::mpi
