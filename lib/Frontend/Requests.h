//===- Requests.h - The calls of clad::gradient and its kin -----*- C++ -*-===//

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
  Request::Kind TheKind = Request::Gradient;
  /// Those of its template arguments that make a difference.
  unsigned Order = 1;
  bool IsDiagonal = false, IsVectorMode = false;
  std::string Entry = {};
  bool OnHost = false, OnDevice = false;
  /// Call, and the later ones that ask for the same.
  SmallVector<const CallExpr *, 1> Calls = {};

  /// Tells it from other requests with the same target and selection. Zero for
  /// a plain gradient.
  unsigned variant() const {
    return TheKind | IsDiagonal << 3 | IsVectorMode << 4 | (Order - 1) << 5;
  }
};

/// What \p Call asks for, if it calls one of clad's requests.
std::optional<Request::Kind> kindOfRequest(const CallExpr *Call);

/// The function that \p E, a request's first argument, is sure to name, or
/// null.
const FunctionDecl *requestedFunction(const Expr *E);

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
  FoundRequest &findOrAdd(FoundRequest Wanted);

  Sema &S;
};

/// Checks \p Found against its target's definition. Errors have been reported
/// if there is no result.
std::optional<Request> resolve(Program &P, const FoundRequest &Found);

} // namespace cuclad

#endif
