//===- OwnErrors.h - Errors in generated text -------------------*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_OWNERRORS_H
#define CUCLAD_FRONTEND_OWNERRORS_H

#include "IR/IR.h"

#include "clang/Basic/Diagnostic.h"

namespace clang {
class Sema;
} // namespace clang

namespace cuclad {

/// While it lives, it holds back Clang's errors in generated text, which the
/// user can neither see nor mend.
class OwnErrors final : public clang::DiagnosticConsumer {
public:
  /// The text of one request starts by opening the namespace Space.
  struct Part {
    std::string Space;
    Location Request;
    /// Clang's first error there.
    std::string Fault = {};
  };

  OwnErrors(clang::Sema &S, std::vector<Part> Parts);
  /// Steps aside, and reports one error for each request whose text has any.
  void report();

private:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level Level,
                        const clang::Diagnostic &Info) override;
  clang::SourceLocation placeInText(clang::SourceLocation Loc) const;

  clang::Sema &S;
  std::vector<Part> Parts;
  clang::DiagnosticConsumer *Client;
  std::unique_ptr<clang::DiagnosticConsumer> OwnedClient;
  /// The last error was held back, and so are its notes.
  bool IsHolding = false;
};

} // namespace cuclad

#endif
