//===- Diagnostics.h - Errors and remarks through Clang ---------*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_DIAGNOSTICS_H
#define CUCLAD_FRONTEND_DIAGNOSTICS_H

#include "IR/Request.h"

#include "clang/Basic/SourceLocation.h"

#include <set>

namespace clang {
class ASTContext;
} // namespace clang

namespace cuclad {

void reportError(clang::ASTContext &AST, clang::SourceLocation Loc, ErrorId Id,
                 StringRef Message);

class Diagnostics final : public Reporter {
public:
  Diagnostics(clang::ASTContext &AST, bool ShowsPassed, bool ShowsMissed)
      : AST(AST), ShowsPassed(ShowsPassed), ShowsMissed(ShowsMissed) {}

  /// Gives one error for each cause among the \p Problems of a request: at the
  /// construct, with notes up the call chain, and the way out.
  void report(ArrayRef<Problem> Problems);
  void warn(const Problem &P);
  std::string describe(Location Where) override;
  void remark(Location Where, bool Missed, StringRef Message) override;

private:
  void reportOwn(const Problem &P);
  void reportLibrary(ArrayRef<const Problem *> Inside);
  void note(Location Where, StringRef Message);
  void noteCallers(Location Where);

  clang::ASTContext &AST;
  bool ShowsPassed, ShowsMissed;
  std::set<std::pair<uint64_t, std::string>> Said;
};

} // namespace cuclad

#endif
