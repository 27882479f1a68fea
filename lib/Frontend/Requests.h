//===- Requests.h - The calls of clad::gradient -----------------*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_REQUESTS_H
#define CUCLAD_FRONTEND_REQUESTS_H

#include "Frontend/Program.h"
#include "IR/Request.h"

#include "llvm/ADT/MapVector.h"

namespace clang {
class Sema;
} // namespace clang

namespace cuclad {

/// A request as it is found, perhaps before its target is defined.
struct FoundRequest {
  const FunctionDecl *Target = nullptr;
  const CallExpr *Call = nullptr;
  /// The list of parameters, as written.
  std::string Selection;
  std::string Entry;
  bool OnHost = false, OnDevice = false;
  /// Call, and the later ones that ask for the same.
  SmallVector<const CallExpr *, 1> Calls = {};
};

/// Points each request that it is shown at an entry function, which is only
/// declared for now.
class RequestFinder {
public:
  explicit RequestFinder(Sema &S) : S(S) {}

  void search(Decl *D);

  std::vector<FoundRequest> Found;
  /// Definitions that are marked CLAD_DIFFERENTIABLE.
  llvm::SetVector<const FunctionDecl *> Exported;

private:
  void search(Stmt *Root, const FunctionDecl *Within);
  void visit(CallExpr *Call, const FunctionDecl *Within);
  FoundRequest &findOrAdd(const FunctionDecl *Target, const CallExpr *Call,
                          const std::string &Selection);

  Sema &S;
};

/// Checks \p Found against its target's definition. Errors have been reported
/// if there is no result.
std::optional<Request> resolve(Program &P, const FoundRequest &Found);

} // namespace cuclad

#endif
