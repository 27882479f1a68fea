//===- LowerOpenMP.cpp - OpenMP's loops -----------------------------------===//
//
// A loop is lowered as a team of one thread would run it, and marked if its
// iterations are independent. Lower/OpenMP.cpp shares them out again.
//
//===----------------------------------------------------------------------===//

#include "Frontend/Lowering.h"
#include "IR/Errors.h"

#include "clang/AST/Attr.h"
#include "clang/AST/DeclOpenMP.h"
#include "clang/AST/StmtOpenMP.h"

namespace cuclad {

/// Whether \p Test holds for a directive in \p S.
static bool
hasDirective(const Stmt *S,
             llvm::function_ref<bool(const OMPExecutableDirective *)> Test) {
  const auto *Directive = dyn_cast_or_null<OMPExecutableDirective>(S);
  if (Directive)
    return Test(Directive) || (Directive->hasAssociatedStmt() &&
                               hasDirective(Directive->getRawStmt(), Test));
  return S && llvm::any_of(S->children(), [&](const Stmt *Child) {
           return hasDirective(Child, Test);
         });
}

/// A region without a loop to share does all of its work in each thread, so its
/// result depends on how many there are.
static bool needsNoTeam(const OMPExecutableDirective *S) {
  if (isa<OMPParallelDirective>(S))
    return !S->hasClausesOfKind<OMPNumThreadsClause>() &&
           hasDirective(S->getRawStmt(),
                        llvm::IsaPred<OMPForDirective, OMPForSimdDirective>);
  return isa<OMPParallelForDirective, OMPParallelForSimdDirective,
             OMPForDirective, OMPForSimdDirective, OMPSimdDirective,
             OMPAtomicDirective, OMPCriticalDirective, OMPBarrierDirective,
             OMPSingleDirective, OMPMasterDirective>(S);
}

/// One thread runs the loop alike with or without it.
static bool isUnderstood(const OMPClause *Clause) {
  return isa<OMPPrivateClause, OMPFirstprivateClause, OMPLastprivateClause,
             OMPSharedClause, OMPDefaultClause, OMPReductionClause,
             OMPScheduleClause, OMPCollapseClause, OMPNowaitClause, OMPIfClause,
             OMPNumThreadsClause, OMPProcBindClause, OMPSimdlenClause,
             OMPSafelenClause, OMPAlignedClause, OMPUpdateClause, OMPReadClause,
             OMPWriteClause, OMPSeqCstClause>(Clause);
}

/// Whether a team of the default size may take the iterations in any order,
/// once each has its own scalars.
static bool mayStayParallel(const OMPExecutableDirective *S) {
  auto IsOfNumbers = [](const auto *Clause) {
    return std::all_of(
        Clause->varlist_begin(), Clause->varlist_end(), [](const Expr *E) {
          return isa<DeclRefExpr>(E) && E->getType()->isScalarType();
        });
  };
  return isa<OMPParallelForDirective, OMPParallelForSimdDirective>(S) &&
         !S->hasClausesOfKind<OMPNumThreadsClause>() &&
         !S->hasClausesOfKind<OMPIfClause>() &&
         !S->hasClausesOfKind<OMPLastprivateClause>() &&
         llvm::all_of(S->getClausesOfKind<OMPPrivateClause>(), IsOfNumbers) &&
         llvm::all_of(S->getClausesOfKind<OMPFirstprivateClause>(),
                      IsOfNumbers) &&
         llvm::all_of(S->getClausesOfKind<OMPReductionClause>(), IsOfNumbers) &&
         !hasDirective(S->getRawStmt(),
                       [](const OMPExecutableDirective *Inner) {
                         return !isa<OMPSimdDirective>(Inner);
                       });
}

void Lowering::openMP(const OMPExecutableDirective *S) {
  if (!needsNoTeam(S) || !llvm::all_of(S->clauses(), isUnderstood)) {
    unsupported(S, ErrorId::UnsupportedCpp, "this OpenMP directive or clause",
                "use '#pragma omp parallel for'");
    return;
  }
  if (!S->hasAssociatedStmt())
    return;

  // Each variable that the threads have copies of gets one. A reduction's, like
  // a lastprivate one, goes back.
  SmallVector<std::tuple<const clang::Decl *, Value *, Value *>> Copies;
  auto MakeCopies = [&](const auto *Clause, bool CopiesIn, bool CopiesOut) {
    for (const Expr *E :
         llvm::make_range(Clause->varlist_begin(), Clause->varlist_end())) {
      const auto *Named = dyn_cast<DeclRefExpr>(E);
      const bool IsPlain = Named &&
                           !isa<OMPCapturedExprDecl>(Named->getDecl()) &&
                           E->getType().isTrivialType(AST);
      if (CopiesOut && !(IsPlain && E->getType()->isScalarType()))
        continue;
      if (!IsPlain) {
        unsupported(E, ErrorId::UnsupportedCpp,
                    "a private copy of a field, or of an object with a "
                    "constructor",
                    "declare a variable inside the loop");
        continue;
      }
      Value *Original = value(E);
      Value *Copy = B.var(Original->Ty->Element, nameOf(Named->getDecl()));
      if (CopiesIn)
        B.copyObject(Copy, Original);
      Copies.emplace_back(Named->getDecl(), Addresses.lookup(Named->getDecl()),
                          CopiesOut ? Original : nullptr);
      Addresses[Named->getDecl()] = Copy;
    }
  };
  for (const OMPClause *Each : S->clauses())
    if (const auto *Private = dyn_cast<OMPPrivateClause>(Each))
      MakeCopies(Private, false, false);
    else if (const auto *First = dyn_cast<OMPFirstprivateClause>(Each))
      MakeCopies(First, true, false);
    else if (const auto *Sum = dyn_cast<OMPReductionClause>(Each))
      MakeCopies(Sum, true, true);
  for (const auto *Last : S->getClausesOfKind<OMPLastprivateClause>())
    for (const Expr *E :
         llvm::make_range(Last->varlist_begin(), Last->varlist_end()))
      for (auto &[Variable, Before, Back] : Copies)
        if (Variable == E->getReferencedDeclOfCallee())
          Back = Before ? Before : B.global(P.symbol(cast<VarDecl>(Variable)));

  statement(S->getRawStmt());
  const auto *OnDevice = Decl->getAttr<CUDADeviceAttr>();
  if (mayStayParallel(S) && !AST.getLangOpts().OpenMPSimd &&
      (!OnDevice || OnDevice->isImplicit()))
    anyOp(*std::prev(B.Before->getIterator()),
          [](Op &O) { return O.is(Opcode::Loop) && (O.IsParallel = true); });

  for (auto [Variable, Before, Back] : llvm::reverse(Copies)) {
    if (Back)
      B.copyObject(Back, Addresses[Variable]);
    if (Before)
      Addresses[Variable] = Before;
    else
      Addresses.erase(Variable);
  }
}

} // namespace cuclad
