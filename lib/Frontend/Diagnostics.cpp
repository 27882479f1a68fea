//===- Diagnostics.cpp - Errors and remarks through Clang -----------------===//

#include "Frontend/Diagnostics.h"

#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/Support/Path.h"

using namespace cuclad;
using clang::DiagnosticsEngine;
using clang::SourceLocation;

static SourceLocation decode(Location Where) {
  return SourceLocation::getFromRawEncoding(Where.Raw);
}

static void say(clang::ASTContext &AST, DiagnosticsEngine::Level Level,
                SourceLocation Loc, StringRef Message) {
  DiagnosticsEngine &Engine = AST.getDiagnostics();
  Engine.Report(Loc, Engine.getCustomDiagID(Level, "%0")) << Message;
}

void cuclad::reportError(clang::ASTContext &AST, SourceLocation Loc,
                         StringRef Message) {
  say(AST, DiagnosticsEngine::Error, Loc, Message);
}

void Diagnostics::report(const Problem &P) {
  // One complaint about a library's insides is enough.
  const Callee *Library = P.Where.Library;
  if (!Said.emplace(P.Where.Raw, Library ? "" : P.Message).second)
    return;
  reportError(AST, decode(P.Where),
              P.Message + (Library ? ", inside '" + Library->Name + "'" : ""));
  for (const CallSite *Site = P.Where.InlinedAt; Site;
       Site = Site->Where.InlinedAt) {
    const char *How = !Site->Where.InlinedAt ? "whose gradient is requested"
                      : Site->IsLaunch       ? "launched"
                                             : "called";
    say(AST, DiagnosticsEngine::Note, decode(Site->Where),
        (Site->IsLaunch ? "in kernel '" : "in '") + Site->Callee + "', " + How +
            " here");
  }
  say(AST, DiagnosticsEngine::Note, decode(P.Where), P.Advice);
}

void Diagnostics::warn(const Problem &P) {
  if (AST.getDiagnostics().getIgnoreAllWarnings() ||
      !Said.emplace(P.Where.Raw, P.Message).second)
    return;
  say(AST, DiagnosticsEngine::Warning, decode(P.Where), P.Message);
  say(AST, DiagnosticsEngine::Note, decode(P.Where), P.Advice);
}

std::string Diagnostics::describe(Location Where) {
  clang::PresumedLoc Place =
      AST.getSourceManager().getPresumedLoc(decode(Where));
  if (Place.isInvalid())
    return "";
  return llvm::sys::path::filename(Place.getFilename()).str() + ":" +
         std::to_string(Place.getLine());
}

void Diagnostics::remark(Location Where, bool Missed, StringRef Message) {
  if ((Missed ? ShowsMissed : ShowsPassed) &&
      Said.emplace(Where.Raw, Message).second)
    say(AST, DiagnosticsEngine::Remark, decode(Where),
        Message.str() + (Missed ? " [-Rpass-missed=clad]" : " [-Rpass=clad]"));
}
