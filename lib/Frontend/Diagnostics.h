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

void reportError(clang::ASTContext &AST, clang::SourceLocation Loc,
                 StringRef Message);

class Diagnostics final : public Reporter {
public:
  Diagnostics(clang::ASTContext &AST, bool ShowsPassed, bool ShowsMissed)
      : AST(AST), ShowsPassed(ShowsPassed), ShowsMissed(ShowsMissed) {}

  /// An error at the construct, notes up the call chain, and the way out. Each
  /// is reported once, however many chains lead to it.
  void report(const Problem &P);
  void warn(const Problem &P);
  std::string describe(Location Where) override;
  void remark(Location Where, bool Missed, StringRef Message) override;

private:
  clang::ASTContext &AST;
  bool ShowsPassed, ShowsMissed;
  std::set<std::pair<uint64_t, std::string>> Said;
};

} // namespace cuclad

#endif
