//===- Workspaces.cpp - Other names for the caller's device buffers -------===//
//
// Activity takes two pointers from outside to lead to different buffers. To
// assume otherwise would give every constant buffer a shadow, so the run time
// compares the pointers wherever it would matter.
//
//===----------------------------------------------------------------------===//

#include "IR/Rule.h"
#include "Reverse/Plan.h"

#include "llvm/ADT/StringExtras.h"

using namespace cuclad;

namespace {

struct Use {
  Op *By;
  Value *Pointer;
  ObjectSet Objects;
  bool HasAdjoint;
};

class Watcher {
public:
  explicit Watcher(Plan &P) : P(P) {}
  void examine(Op &O);
  void announce();

private:
  void add(Op &O, Value *Pointer, bool IsUsefulRead, bool IsWritten,
           bool IsVaried);
  std::string call(const char *Method, const Use &Each);

  Plan &P;
  /// The writes of varied data, and the accesses that could meet one.
  std::vector<Use> Writes, Uses;
  DenseMap<unsigned, unsigned> Bits;
};

} // namespace

void Watcher::add(Op &O, Value *Pointer, bool IsUsefulRead, bool IsWritten,
                  bool IsVaried) {
  const ObjectSet &Objects = P.Pointers.of(Pointer);
  auto IsWorkspace = [&](const Object &Each) {
    return !Each.isOwn() && mayBeOnDevice(Each) && !P.Active.isRequested(Each);
  };
  if (!mayReachReals(Pointer) || !P.Pointers.any(Objects, IsWorkspace))
    return;
  Use Made{&O, Pointer, Objects,
           P.Work.contains(&O) && !P.Active.active(Objects, &O).empty()};
  if (IsUsefulRead || IsWritten)
    Uses.push_back(Made);
  if (IsWritten && IsVaried)
    Writes.push_back(Made);
}

void Watcher::examine(Op &O) {
  if (O.is(Opcode::Copy, Opcode::Fill) &&
      StringRef(O.Text).starts_with("cuda")) {
    Value *To = O.operand(0);
    Value *From = O.is(Opcode::Copy) ? O.operand(O.Imm) : nullptr;
    add(O, To, false, true, From && P.leadsToVaried(From, &O));
    if (From)
      add(O, From, !P.Active.useful(P.Pointers.of(To), &O).empty(), false,
          false);
    return;
  }
  bool HasRule =
      O.is(Opcode::Call) && O.Target->Custom && O.Target->Custom->MaySeeDevice;
  if ((!HasRule && !O.is(Opcode::Launch)) || O.Target->IsNonDifferentiable)
    return;
  for (Value *V : O.operands())
    if (V->Ty->isPointer())
      add(O, V, P.Active.hasUsefulOutput(O), !V->Ty->PointsToConst,
          P.Active.hasVariedInput(O));
}

/// Up to its last argument. Objects that share a bit are taken for one.
std::string Watcher::call(const char *Method, const Use &Each) {
  uint64_t Names = 0;
  for (unsigned I : Each.Objects)
    Names |= uint64_t(1) << Bits.try_emplace(I, Bits.size()).first->second % 64;
  return std::string("_run.workspaces.") + Method + "($0, 0x" +
         llvm::utohexstr(Names) + (Each.HasAdjoint ? ", true" : ", false");
}

void Watcher::announce() {
  auto MayClash = [](const Use &Write, const Use &Later) {
    return !(Write.HasAdjoint && Later.HasAdjoint) &&
           !Write.Objects.intersects(Later.Objects) &&
           mayFollow(*Later.By, *Write.By);
  };
  // An operation's own writes come after its uses.
  for (const Use &Later : Uses)
    if (llvm::any_of(Writes,
                     [&](const Use &Write) { return MayClash(Write, Later); }))
      Builder(P.Ctx, *Later.By)
          .verbatim(
              call("use", Later) + ", " +
                  escapePattern(quote(P.Outside.describe(Later.By->Where))) +
                  ")",
              Later.Pointer);
  for (const Use &Write : Writes)
    if (llvm::any_of(Uses,
                     [&](const Use &Later) { return MayClash(Write, Later); }))
      Builder(P.Ctx, *Write.By)
          .verbatim(call("write", Write) + ")", Write.Pointer);
}

void cuclad::watchWorkspaces(Plan &P) {
  if (P.Request.side() != Side::Host)
    return;
  Watcher Guard(P);
  walk(*P.F.Body, [&](Op &O) { Guard.examine(O); });
  Guard.announce();
}
