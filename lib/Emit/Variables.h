//===- Variables.h - SSA values as C++ variables ----------------*- C++ -*-===//
//
// Values of one name share a variable wherever their lives do not overlap,
// which gives back the user's own assignments.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_EMIT_VARIABLES_H
#define CUCLAD_EMIT_VARIABLES_H

#include "Emit/Placement.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

namespace cuclad {

struct Variable {
  std::string Name;
  const Type *Ty = nullptr;
  /// The value that it holds at the point being printed.
  const Value *Holds = nullptr;
  bool IsDeclared = false;
  /// How many lambdas are around its declaration.
  unsigned Frame = 0;
};

class Variables {
public:
  /// Keeps the names that \p F's text mentions from being hidden.
  Variables(Function &F, const Placement &Places);

  /// Ends the lives of the names and variables that are made during its own.
  class Block {
  public:
    explicit Block(Variables &All, bool IsFrame = false);
    Block(const Block &) = delete;
    ~Block();

  private:
    Variables &All;
    bool IsFrame;
    size_t Undone;
  };

  /// A name like \p Hint that hides nothing.
  std::string newName(StringRef Hint);
  Variable &create(StringRef Hint, const Type *Ty, bool IsReusable = true);
  /// A variable for \p V that is free after \p Position in \p R, other than
  /// those in \p Taken.
  Variable &choose(const Value *V, unsigned Position, Region *R,
                   ArrayRef<Variable *> Taken = {});
  void assign(const Value *V, Variable &To);
  /// Says where \p V will be, so that what feeds it can go there at once.
  void announce(const Value *V, Variable &To) { Assigned[V] = &To; }
  Variable *of(const Value *V) const { return Assigned.lookup(V); }

private:
  void reserve(StringRef Text);

  const Placement &Places;
  std::deque<Variable> Storage;
  llvm::StringSet<> Used;
  llvm::StringMap<unsigned> NextSuffix;
  llvm::StringMap<SmallVector<Variable *, 2>> ByHint;
  DenseMap<const Value *, Variable *> Assigned;
  std::vector<std::function<void()>> Undo;
  unsigned Frame = 0;
};

} // namespace cuclad

#endif
