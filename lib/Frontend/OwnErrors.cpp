//===- OwnErrors.cpp - Errors in generated text ---------------------------===//

#include "Frontend/OwnErrors.h"

#include "Frontend/Injection.h"
#include "IR/Errors.h"

#include "clang/Basic/SourceManager.h"
#include "clang/Sema/Sema.h"

using namespace clang;
using cuclad::OwnErrors;

OwnErrors::OwnErrors(Sema &S, std::vector<Part> Parts)
    : S(S), Parts(std::move(Parts)), Client(S.Diags.getClient()),
      OwnedClient(S.Diags.takeClient()) {
  S.Diags.setClient(this, /*ShouldOwnClient=*/false);
  // Nothing could be reported after a fatal error.
  S.Diags.setFatalsAsError(true);
  S.Diags.setErrorLimit(0);
}

/// Where the generated text is to blame for an error at \p Loc, if it is.
SourceLocation OwnErrors::placeInText(SourceLocation Loc) const {
  const SourceManager &Sources = S.getSourceManager();
  auto FileOf = [&](SourceLocation At) {
    return At.isValid() ? Sources.getBufferName(Sources.getFileLoc(At)) : "";
  };
  // The text may also misuse a template of the run time.
  if (FileOf(Loc).contains("/Runtime/") && !S.CodeSynthesisContexts.empty())
    Loc = S.CodeSynthesisContexts.front().PointOfInstantiation;
  return FileOf(Loc) == GeneratedFile ? Sources.getFileLoc(Loc)
                                      : SourceLocation();
}

void OwnErrors::HandleDiagnostic(DiagnosticsEngine::Level Level,
                                 const Diagnostic &Info) {
  const SourceLocation Loc = Level >= DiagnosticsEngine::Error
                                 ? placeInText(Info.getLocation())
                                 : SourceLocation();
  if (Level != DiagnosticsEngine::Note)
    IsHolding = Loc.isValid();
  if (!IsHolding)
    return Client->HandleDiagnostic(Level, Info);
  if (Loc.isInvalid())
    return;

  const auto [File, Offset] = S.getSourceManager().getDecomposedLoc(Loc);
  const StringRef Text = S.getSourceManager().getBufferData(File);
  const StringRef Before = Text.take_front(Offset);
  Part *Blamed = &Parts.front();
  for (Part &Each : Parts)
    if (Before.contains("namespace " + Each.Space))
      Blamed = &Each;
  if (!Blamed->Fault.empty())
    return;
  SmallString<128> Message;
  Info.FormatDiagnostic(Message);
  Blamed->Fault =
      (Message + ", in '" +
       Text.drop_front(Before.rfind('\n') + 1).split('\n').first.trim() + "'")
          .str();
}

void OwnErrors::report() {
  S.Diags.setClient(Client, OwnedClient.release() != nullptr);
  auto Say = [&](DiagnosticsEngine::Level Level, const Part &At,
                 StringRef Message) {
    S.Diags.Report(SourceLocation::getFromRawEncoding(At.Request.Raw),
                   S.Diags.getCustomDiagID(Level, "%0"))
        << Message;
  };
  for (const Part &Each : Parts) {
    if (Each.Fault.empty())
      continue;
    Say(DiagnosticsEngine::Error, Each,
        withId("the code generated for this request does not compile; this is "
               "a bug in cuclad, so please report it",
               ErrorId::Internal));
    Say(DiagnosticsEngine::Note, Each, "Clang says: " + Each.Fault);
  }
}
