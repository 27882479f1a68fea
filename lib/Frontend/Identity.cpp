//===- Identity.cpp - What tells a function from its namesakes ------------===//

#include "Frontend/Nameability.h"

#include "clang/Basic/SourceManager.h"

namespace cuclad {

std::string identityOf(const FunctionDecl *Decl) {
  const ASTContext &AST = Decl->getASTContext();
  const SourceManager &Sources = AST.getSourceManager();
  std::string Text;
  llvm::raw_string_ostream OS(Text);
  // Local types print alike if they are from one macro, from two instances of a
  // template, or just of one name. Their functions and places tell them apart.
  llvm::SmallSetVector<const FunctionDecl *, 2> Functions;
  Functions.insert(Decl);
  for (size_t I = 0; I < Functions.size(); ++I) {
    const FunctionDecl *F = Functions[I];
    F->getNameForDiagnostic(OS, AST.getPrintingPolicy(), /*Qualified=*/true);
    OS << ": " << F->getType().getCanonicalType().getAsString();
    mentionsTag(F, [&](const TagDecl *Tag) {
      const auto *Owner =
          dyn_cast_or_null<FunctionDecl>(Tag->getParentFunctionOrMethod());
      if (Owner)
        Functions.insert(Owner);
      for (SourceLocation Loc = Tag->getLocation(); Owner && Loc.isMacroID();
           Loc = Sources.getImmediateMacroCallerLoc(Loc))
        OS << ' ' << Sources.getFileOffset(Sources.getSpellingLoc(Loc));
      if (Owner)
        OS << ' '
           << Sources.getFileOffset(Sources.getFileLoc(Tag->getLocation()));
      return false;
    });
  }
  return Text;
}

} // namespace cuclad
