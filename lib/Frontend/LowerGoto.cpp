//===- LowerGoto.cpp - Statements with labels among them ------------------===//
//
//   A; goto l; B; l: C   =>   scope { A; exit; B } C
//   l: A; goto l; B      =>   loop { scope { A; exit; B; break } }
//
//===----------------------------------------------------------------------===//

#include "Frontend/Lowering.h"

namespace cuclad {

/// The statement that each label is in front of.
using Positions = DenseMap<const LabelDecl *, size_t>;

static void forEachTarget(const Stmt *S, const Positions &Known,
                          llvm::function_ref<void(size_t)> Visit) {
  if (const auto *Goto = dyn_cast_or_null<GotoStmt>(S)) {
    if (auto Found = Known.find(Goto->getLabel()); Found != Known.end())
      Visit(Found->second);
  } else if (S && !isa<Expr>(S)) {
    for (const Stmt *Child : S->children())
      forEachTarget(Child, Known, Visit);
  }
}

static bool declares(const Stmt *S) {
  const auto *Label = dyn_cast<LabelStmt>(S);
  return Label ? declares(Label->getSubStmt()) : isa<DeclStmt>(S);
}

/// Where the loop that jumps back to \p First ends, or \p First if none does.
static size_t endOfLoop(ArrayRef<const Stmt *> Statements, size_t First,
                        const Positions &Known) {
  size_t End = First;
  for (size_t I = First; I < Statements.size(); ++I)
    forEachTarget(Statements[I], Known, [&](size_t To) {
      // Loops that overlap are nested.
      if (To <= I && (To == First || (To > First && To < End)))
        End = I + 1;
    });
  // What follows may use its variables.
  return llvm::any_of(Statements.slice(First, End - First), declares)
             ? Statements.size()
             : End;
}

void Lowering::sequence(ArrayRef<const Stmt *> Statements, bool IsLoopBody) {
  Positions Known;
  for (auto [I, Each] : llvm::enumerate(Statements))
    for (const auto *Label = dyn_cast<LabelStmt>(Each); Label;
         Label = dyn_cast<LabelStmt>(Label->getSubStmt()))
      Known[Label->getDecl()] = I;
  if (Known.empty()) {
    for (const Stmt *Each : Statements)
      statement(Each);
    return;
  }
  auto Aim = [&](size_t Position, JumpTarget At) {
    for (auto [Label, Own] : Known)
      if (Own == Position)
        Labels[Label] = At;
  };
  auto LoopFrom = [&](size_t I) {
    return I || !IsLoopBody ? endOfLoop(Statements, I, Known) : I;
  };

  for (size_t First = 0; First < Statements.size();) {
    // Jumps that cross each other get nested scopes, around whole loops.
    size_t Looped = LoopFrom(First), End = First;
    for (size_t I = First, Whole = First + 1; I < std::max(End, Whole); ++I) {
      Whole = std::max(Whole, LoopFrom(I));
      forEachTarget(Statements[I], Known, [&](size_t To) {
        if (To > I && To >= Whole)
          End = std::max(End, To);
      });
    }
    JumpTarget Target, Again;
    if (End > First) {
      // C++ lets it pass no variable that would then die early.
      scope(Target, [&] {
        Aim(End, Target);
        sequence(Statements.slice(First, End - First), IsLoopBody && !First);
      });
      Aim(End, {});
    } else if (Looped > First) {
      End = Looped;
      scope(Target, [&] {
        Moved Inside(*this, B.createLoop().body());
        scope(Again, [&] {
          Aim(First, Again);
          sequence(Statements.slice(First, End - First), /*IsLoopBody=*/true);
          jump(Target);
        });
      });
      Aim(First, {});
    } else {
      statement(Statements[End++]);
    }
    First = End;
  }
}

} // namespace cuclad
