//===- PointsTo.h - Which objects a pointer may lead to ---------*- C++ -*-===//
//
// Inclusion-based, and blind to fields and to the order of operations. That is
// enough, as small objects have become SSA values by now. It does tell an
// object's pointers to reals from its others, such as those of its strings.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_ANALYSIS_POINTSTO_H
#define CUCLAD_ANALYSIS_POINTSTO_H

#include "Analysis/Footprint.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SparseBitVector.h"

#include <unordered_map>

namespace cuclad {

/// Indices into PointsTo::Objects.
using ObjectSet = llvm::SparseBitVector<>;

struct Object {
  enum Kind {
    Local,
    Heap,
    Static,
    /// What a parameter points to.
    Argument,
    /// All that the pointers stored in an Argument or a Static lead to.
    Indirect,
    /// Memory from a call that stays a call.
    Foreign
  };

  Kind TheKind;
  /// The Var, the allocation's result or the parameter that it stems from.
  Value *Root = nullptr;
  const Symbol *Sym = nullptr;
  /// The kind of pointer that leads to an Indirect.
  std::optional<Slot> Via = {};
  /// What the pointers stored in it may lead to, together and by their Slot.
  ObjectSet Contents = {};
  std::array<ObjectSet, 2> InSlots = {};
  /// A Foreign that visible code has just allocated.
  bool IsNew = false;
  /// The Foreign that any integer may be the address of.
  bool IsFromInteger = false;
  /// Code that cannot be seen may know its address.
  bool Escapes = false;
  /// Such code may also own it, which a function with a rule does not.
  bool IsGivenAway = false;

  bool isShared() const { return TheKind == Static && Sym->isShared(); }
  /// Whether it exists only for this call, or only for this block.
  bool isOwn() const {
    return TheKind == Local || TheKind == Heap || isShared();
  }
  /// \p Requested has an entry for each parameter.
  bool isRequested(ArrayRef<bool> Requested) const {
    return Root && Root->TheKind == Value::Param && Requested[Root->Index];
  }
  /// For host code.
  bool mayBeOnDevice() const;
  std::string name() const;
};

class PointsTo {
public:
  explicit PointsTo(Function &F);

  std::deque<Object> Objects;
  /// Stands for the state of the user's code that cannot be seen.
  static constexpr unsigned Elsewhere = 0;

  const ObjectSet &of(const Value *Pointer) const;
  /// \p Start and all that can be reached from it.
  ObjectSet closure(ObjectSet Start) const;
  bool any(const ObjectSet &Set,
           llvm::function_ref<bool(const Object &)> Test) const;

  /// What \p O may access as one of the Contents in \p As, or only what it may
  /// write. To free memory is to write it as nothing in particular.
  ObjectSet accessedBy(const Op &O, bool WrittenOnly, unsigned As) const;
  ObjectSet touchedBy(const Op &O, bool WrittenOnly, bool RealsOnly) const {
    return accessedBy(O, WrittenOnly, RealsOnly ? AsReals : AsAnything);
  }

  const Footprint &footprint(const Op &O) const;
  /// What \p Where stands for at the call \p O.
  ObjectSet objectsAt(const Op &O, const Place &Where) const;
  void forEachAccess(
      const Op &O,
      llvm::function_ref<void(const ObjectSet &, const Usage &)> Visit) const;
  /// Visits the objects that \p O stores pointers in, and where those lead.
  void forEachStore(
      const Op &O,
      llvm::function_ref<void(const ObjectSet &, Slot, const ObjectSet &)>
          Visit) const;

private:
  unsigned objectOf(const void *Key, Object Made, unsigned Number = 0);
  ObjectSet newMemory(const Op &Call, Slot In) const;
  void flow(const ObjectSet &From, ObjectSet &To);
  void flow(Value *From, Value *To);
  ObjectSet contentsOf(const ObjectSet &Holders, Slot In) const;
  void store(const ObjectSet &Holders, Slot In, const ObjectSet &Pointers);
  void open(unsigned Holder, Slot In);
  void open(const Op &O, const Place &Where);
  void visit(Op &O);
  void visitCall(Op &O);

  std::unordered_map<const Value *, ObjectSet> Sets;
  DenseMap<std::pair<const void *, unsigned>, unsigned> Known;
  mutable std::unordered_map<const Op *, Footprint> Footprints;
  SmallVector<const Callee *> Callbacks;
  /// Objects whose addresses were turned into integers.
  ObjectSet Exposed;
  /// Parameters and variables whose other pointers lead to reals too, so that
  /// both kinds may lead to one buffer.
  llvm::DenseSet<const void *> Mixed;
  /// Objects that functions with rules are given.
  ObjectSet Lent;
  bool Changed = false;
};

} // namespace cuclad

#endif
