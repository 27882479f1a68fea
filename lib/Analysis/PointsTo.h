//===- PointsTo.h - Which objects a pointer may lead to ---------*- C++ -*-===//
//
// Inclusion-based, and blind to fields and to the order of operations. That is
// enough, as small objects have become SSA values by now.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_ANALYSIS_POINTSTO_H
#define CUCLAD_ANALYSIS_POINTSTO_H

#include "IR/IR.h"

#include "llvm/ADT/SparseBitVector.h"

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
    /// Memory from code that cannot be seen.
    Foreign
  };

  Kind TheKind;
  /// The Var, the allocation's result or the parameter that it stems from.
  Value *Root = nullptr;
  const Symbol *Sym = nullptr;
  /// What the pointers stored in it may lead to.
  ObjectSet Contents;
  /// Code that cannot be seen may know its address.
  bool Escapes = false;
  /// Such code may also own it, which a function with a rule does not.
  bool IsGivenAway = false;

  bool isShared() const { return TheKind == Static && Sym->isShared(); }
  /// Whether it exists only for this call, or only for this block.
  bool isOwn() const {
    return TheKind == Local || TheKind == Heap || isShared();
  }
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

  /// What a call or a launch may read, or only what it may write. With
  /// \p RealsOnly, what cannot hold a real by its type is left out.
  ObjectSet touchedBy(const Op &O, bool WrittenOnly, bool RealsOnly) const;

private:
  unsigned add(Object::Kind Kind, Value *Root, const Symbol *Sym = nullptr);
  unsigned objectOf(const Symbol *Sym);
  unsigned objectOf(Value *Root, Object::Kind Kind);
  void flow(const ObjectSet &From, ObjectSet &To);
  void flow(Value *From, Value *To);
  ObjectSet contentsOf(const ObjectSet &Holders) const;
  void store(const ObjectSet &Holders, const ObjectSet &Pointers);
  void visit(Op &O);
  void visitCall(Op &O);

  std::map<const Value *, ObjectSet> Sets;
  DenseMap<const void *, unsigned> Known;
  /// Objects whose addresses were turned into integers.
  ObjectSet Exposed;
  /// What calls left in fields whose types do not lead to reals, and has not
  /// been put in any other since.
  ObjectSet NoReals;
  /// Objects that functions with rules are given.
  ObjectSet Lent;
  bool Changed = false;
};

/// The type of what \p Pointer really points to, seen through casts to `void *`
/// and byte offsets. Null if that is all there is.
const Type *tracedElementType(Value *Pointer);
/// Whether memory that \p Pointer leads to may hold reals, going by types.
bool mayReachReals(Value *Pointer);

} // namespace cuclad

#endif
