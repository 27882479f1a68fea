//===- LowerStatic.cpp - Static local variables ---------------------------===//
//
// The gradient shares such a variable with the original, and so must share the
// guard that lets it be initialised once. Clang keeps one guard for each
// declaration, so a new function that holds the same declaration will do.
//
//===----------------------------------------------------------------------===//

#include "Frontend/Lowering.h"
#include "IR/Errors.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/Sema/Sema.h"

namespace cuclad {

/// Whether \p S needs the frame of \p Owner, or of a function around that.
static bool needsFrame(const Stmt *S, const DeclContext *Owner) {
  if (!S)
    return false;
  const auto *Reference = dyn_cast<DeclRefExpr>(S);
  const ValueDecl *Named = Reference ? Reference->getDecl() : nullptr;
  const auto *Var = dyn_cast_or_null<VarDecl>(Named);
  bool IsLocal =
      (Var && Var->hasLocalStorage()) || isa_and_nonnull<BindingDecl>(Named);
  return isa<CXXThisExpr>(S) ||
         (IsLocal && !Reference->isNonOdrUse() &&
          Named->getDeclContext()->Encloses(Owner)) ||
         llvm::any_of(S->children(), [&](const Stmt *Child) {
           return needsFrame(Child, Owner);
         });
}

std::string Program::initializerOf(const VarDecl *Local) {
  std::string &Name = Initializers[Local];
  if (!Name.empty())
    return Name;
  Name = "_clad_initialize_" + Local->getNameAsString() +
         std::to_string(Initializers.size());
  SourceLocation Loc = Local->getLocation();
  TranslationUnitDecl *Unit = AST.getTranslationUnitDecl();
  QualType Signature = AST.getFunctionType(AST.VoidTy, {}, {});
  auto *Made = FunctionDecl::Create(
      AST, Unit, Loc, Loc, &AST.Idents.get(Name), Signature,
      AST.getTrivialTypeSourceInfo(Signature, Loc), SC_Static, false,
      /*isInlineSpecified=*/true);
  Stmt *Declaration =
      new (AST) DeclStmt(DeclGroupRef(const_cast<VarDecl *>(Local)), Loc, Loc);
  Made->setBody(CompoundStmt::Create(AST, Declaration, {}, Loc, Loc));
  Unit->addDecl(Made);
  S.getASTConsumer().HandleTopLevelDecl(DeclGroupRef(Made));
  return Name;
}

void Lowering::declareStatic(const VarDecl *Var) {
  if (!Program::hasSymbol(Var)) {
    B.unsupported(ErrorId::HostOnly, "a static local variable in device code",
                  "make it a '__device__' variable outside the function");
    return;
  }
  const auto *Made = dyn_cast_or_null<CXXConstructExpr>(Var->getInit());
  if (!Var->isStaticLocal() ||
      (!Var->getType().isDestructedType() &&
       (!Var->hasInit() || Var->hasConstantInitialization() ||
        (Made && Made->getConstructor()->isTrivial() && !Made->getNumArgs()))))
    return;
  if (needsFrame(Var->getInit(), Var->getDeclContext()) ||
      isa<DecompositionDecl>(Var)) {
    B.unsupported(
        ErrorId::UnsupportedCpp,
        "a static local variable that is initialised from other local "
        "variables",
        "initialise it from constants, or keep it in a function of its own");
    return;
  }
  B.verbatim("::" + P.initializerOf(Var) + "()", B.global(P.symbol(Var)));
}

} // namespace cuclad
