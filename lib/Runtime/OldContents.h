// Gives one pullback the memory that its operation saw.
#pragma once

#include "History.h"

namespace clad::detail {

class OldContents : Immovable {
public:
  /// A rule's pullback may be host code, and may use any adjoint.
  enum class Reader : bool { Kernel, Rule };

  OldContents(History &past, Timeline &order, Reader who)
      : history(past), timeline(order), reader(who) {}
  ~OldContents() { giveBack(); }

  /// Returns where \p range of \p pulls starts, for work on \p streamId. If
  /// it \p sharesWithAdjoint, its allocation must stay as it is.
  char *provide(const Pulls &pulls, const Pulls::Range &range,
                StreamId streamId, bool sharesWithAdjoint);

  /// Call with the end of the pullback. Returns whether the host can see memory
  /// that it uses.
  bool noteUses(Stamp done);

  /// The copies that the host can see must be idle.
  void giveBack() noexcept;

private:
  bool isUnchanged(const Pulls::Range &range);
  char *lend(Version &version, const Pulls::Range &range, StreamId streamId);
  char *assemble(const std::vector<Version *> &pieces,
                 const Pulls::Range &range, StreamId streamId);

  History &history;
  Timeline &timeline;
  Reader reader;
  Stream stream;
  std::vector<Snapshot *> lent;
  std::vector<Allocation *> inPlace;
  std::vector<Block> copies;
};

} // namespace clad::detail
