//===- Diagnostics.cpp - Errors and remarks through Clang -----------------===//

#include "Frontend/Diagnostics.h"

#include "IR/Errors.h"

#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/ADT/MapVector.h"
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

void cuclad::reportError(clang::ASTContext &AST, SourceLocation Loc, ErrorId Id,
                         StringRef Message) {
  say(AST, DiagnosticsEngine::Error, Loc, withId(Message, Id));
}

/// Whether \p P is about code of a library's, which the user cannot change.
static bool isLibrarys(const Problem &P) {
  return P.Where.Library &&
         llvm::is_contained({ErrorId::NoDefinition, ErrorId::UnknownGlobals,
                             ErrorId::InlineAssembly, ErrorId::FunctionPointer,
                             ErrorId::VirtualCall, ErrorId::Jump,
                             ErrorId::UnsupportedCpp},
                            P.Id);
}

/// Whether one change mends every place that has the message of \p P, as a rule
/// does for all calls of its function.
static bool hasOneFix(const Problem &P) {
  return llvm::is_contained(
      {ErrorId::NoDefinition, ErrorId::UnknownGlobals, ErrorId::MissingAdjoint,
       ErrorId::NumberType, ErrorId::ReadBack, ErrorId::RuleSignature,
       ErrorId::UnusedRule, ErrorId::RuleGlobal, ErrorId::RuleThreadSafety,
       ErrorId::HalfPrecisionSum},
      P.Id);
}

void Diagnostics::report(ArrayRef<Problem> Problems) {
  std::set<StringRef> Mended;
  // By the class or the namespace of the library's function.
  llvm::MapVector<std::string, SmallVector<const Problem *>,
                  std::map<std::string, unsigned>>
      Libraries;
  for (const Problem &P : Problems) {
    // Many chains of calls may lead to one place.
    if (!Said.emplace(P.Where.Raw, P.Where.Library ? "" : P.Message).second)
      continue;
    if (isLibrarys(P)) {
      const std::string Name = P.Where.Library->qualifiedName();
      Libraries[Name.substr(0, Name.rfind("::"))].push_back(&P);
    } else if (!hasOneFix(P) || Mended.insert(P.Message).second) {
      reportOwn(P);
    }
  }
  for (const auto &[Scope, Inside] : Libraries)
    reportLibrary(Inside);
}

void Diagnostics::reportOwn(const Problem &P) {
  const Callee *Library = P.Where.Library;
  reportError(AST, decode(P.Where), P.Id,
              P.Message + (Library
                               ? ", inside '" + Library->qualifiedName() + "'"
                               : ""));
  noteCallers(P.Where);
  note(P.Where, P.Advice);
}

void Diagnostics::reportLibrary(ArrayRef<const Problem *> Inside) {
  const Problem &First = *Inside.front();
  std::set<std::string> Named = {First.Where.Library->qualifiedName()};
  reportError(AST, decode(First.Where), ErrorId::LibraryFunction,
              "cannot differentiate the library function '" + *Named.begin() +
                  "'");
  noteCallers(First.Where);
  note(First.Where, "inside it: " + First.Message);
  for (const Problem *Other : Inside)
    if (auto [Name, IsNew] =
            Named.insert(Other->Where.Library->qualifiedName());
        IsNew)
      note(Other->Where, "the same goes for '" + *Name + "'");
  note(First.Where, "do without it; or call it from a function of your own, "
                    "and give that a rule or mark it CLAD_NONDIFFERENTIABLE");
}

void Diagnostics::note(Location Where, StringRef Message) {
  say(AST, DiagnosticsEngine::Note, decode(Where), Message);
}

void Diagnostics::noteCallers(Location Where) {
  for (const CallSite *Site = Where.InlinedAt; Site;
       Site = Site->Where.InlinedAt) {
    const char *How = !Site->Where.InlinedAt ? "whose gradient is requested"
                      : Site->IsLaunch       ? "launched"
                                             : "called";
    note(Site->Where, (Site->IsLaunch ? "in kernel '" : "in '") + Site->Callee +
                          "', " + How + " here");
  }
}

void Diagnostics::warn(const Problem &P) {
  if (AST.getDiagnostics().getIgnoreAllWarnings() ||
      !Said.emplace(P.Where.Raw, P.Message).second)
    return;
  say(AST, DiagnosticsEngine::Warning, decode(P.Where),
      withId(P.Message, P.Id));
  note(P.Where, P.Advice);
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
