//===- Export.cpp - One pass of cuclad-gen --------------------------------===//

#include "Export/Export.h"

#include "Export/Prototypes.h"
#include "Frontend/Diagnostics.h"
#include "Frontend/Injection.h"
#include "IR/Errors.h"

#include "clang/AST/ParentMapContext.h"
#include "clang/Frontend/CompilerInstance.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace json = llvm::json;

namespace cuclad {

/// The file that errors name. Its lines are the tool's functions, in order.
static constexpr StringRef CommandLine = "--function";

static void reportFileError(CompilerInstance &Compiler, llvm::Error Fault) {
  DiagnosticsEngine &Engine = Compiler.getDiagnostics();
  if (Fault)
    Engine.Report(
        Engine.getCustomDiagID(DiagnosticsEngine::Error, "cannot export: %0"))
        << withId(llvm::toString(std::move(Fault)), ErrorId::OutputFile);
}

Export::Export(CompilerInstance &Compiler, std::string Path)
    : Compiler(Compiler), View(NvccView::attachTo(Compiler.getPreprocessor())),
      Path(std::move(Path)) {
  auto File = llvm::MemoryBuffer::getFile(this->Path);
  if (!File) {
    reportFileError(Compiler,
                    llvm::createFileError(this->Path, File.getError()));
    return;
  }
  auto Rows =
      json::parse<std::vector<std::vector<std::string>>>((*File)->getBuffer());
  if (!Rows) {
    reportFileError(Compiler, Rows.takeError());
    return;
  }
  for (std::vector<std::string> &Row : *Rows) {
    Row.resize(3);
    Functions.push_back({Row[0], Row[1], Row[2]});
  }
}

std::string Export::requests() const {
  std::string Text = "#line 1 " + quote(CommandLine) + "\n";
  for (auto [I, Each] : llvm::enumerate(Functions)) {
    // A cast chooses among overloads, and has taken the address itself.
    StringRef Written = Each.Function;
    bool IsPointer = Written.starts_with("(") || Written.starts_with("&") ||
                     Written.starts_with("static_cast<");
    Text +=
        llvm::formatv("void _clad_{0}() {{ clad::gradient({1}{2}, {3}); }\n", I,
                      IsPointer ? "" : "&", Written, quote(Each.Selection));
  }
  return Text;
}

const Unnameables &Export::begin(Program &P) {
  Source = &P;
  P.Portable = &Names.emplace(P);
  return Names->Hidden;
}

bool Export::accepts(const FoundRequest &Found) {
  const FunctionDecl *F = Found.Target;
  auto Refuse = [&](StringRef Why) {
    reportError(Source->AST, Found.Call->getBeginLoc(), ErrorId::ExportName,
                ("cannot export this gradient, as " + Why).str());
    return false;
  };
  if (mentionsTag(F, [](const TagDecl *Tag) {
        const auto *Class = dyn_cast<CXXRecordDecl>(Tag);
        return Class && Class->isLambda() && Class->capture_size();
      }))
    return Refuse("each compiler lays out a lambda's captures in its own way; "
                  "pass them as parameters, or use a functor");
  for (const ParmVarDecl *Param : F->parameters())
    if (Param->getType()->isRecordType() && !isWritable(Param->getType()))
      return Refuse("the type of '" + Param->getNameAsString() +
                    "' is local or private; declare it at file scope");
  return true;
}

/// An argument for clad::detail::Wanted::is, if there is one.
std::string Export::keyOf(const FunctionDecl *Target) {
  if (Target->getOverloadedOperator() != OO_Call)
    return Names->addressOf(Target);
  QualType Class = canonicalTypeOf(cast<CXXMethodDecl>(Target)->getParent());
  return isWritable(Class)
             ? "clad::detail::Identity<" + Source->nameOf(Class) + ">()"
             : "";
}

/// The statement or declaration that \p Call is part of. nvcc keeps no finer
/// account of lines.
static SourceRange statementOf(ASTContext &AST, const CallExpr *Call) {
  DynTypedNode Node = DynTypedNode::create(*Call);
  for (;;) {
    DynTypedNodeList Parents = AST.getParents(Node);
    if (Parents.empty() || Parents[0].get<CompoundStmt>() ||
        Parents[0].get<TranslationUnitDecl>() ||
        Parents[0].get<NamespaceDecl>() || Parents[0].get<RecordDecl>())
      return Node.getSourceRange();
    Node = Parents[0];
  }
}

std::string Export::testByLines(const FoundRequest &Found) {
  const SourceManager &Sources = Compiler.getSourceManager();
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>
      Tests;
  for (const CallExpr *Call : Found.Calls) {
    CharSourceRange Range =
        Sources.getExpansionRange(statementOf(Source->AST, Call));
    Span Own{Sources.getPresumedLineNumber(Range.getBegin()),
             Sources.getPresumedLineNumber(Range.getEnd()), Found.Entry,
             Found.Selection};
    if (llvm::any_of(Spans, [&](const Span &Other) {
          return Other.Entry != Own.Entry && Other.First <= Own.Last &&
                 Own.First <= Other.Last && Other.Selection == Own.Selection;
        }))
      reportError(Source->AST, Call->getBeginLoc(), ErrorId::ExportName,
                  "cannot export this gradient, as only its line tells it from "
                  "another lambda's or local class's, and that has the same; "
                  "give each a statement of its own, outside templates");
    Spans.push_back(Own);
    Tests.insert(llvm::formatv("_wanted.isOnLines({0}, {1}, {2})", Own.First,
                               Own.Last, quote(Found.Selection)));
  }
  return llvm::join(Tests, " || ");
}

void Export::addPrototypes(const FoundRequest &Found, const Request &R) {
  for (const CallExpr *Call : Found.Calls) {
    PresumedLoc Place =
        Compiler.getSourceManager().getPresumedLoc(Call->getBeginLoc());
    if (Place.getFilename() != CommandLine ||
        Place.getLine() > Functions.size())
      continue;
    if (std::optional<Prototype> Made = makePrototype(
            *Source, View, Found, R, Functions[Place.getLine() - 1].Name,
            Call->getBeginLoc())) {
      Definitions += Made->Definition;
      Prototypes.push_back(
          json::Object{{"declaration", Made->Declaration},
                       {"definition", Made->Definition},
                       {"libraries", json::Array(Made->Libraries)},
                       {"headers", json::Array(Made->Headers)},
                       {"classes", json::Array(Made->Classes)}});
    }
  }
}

void Export::add(const FoundRequest &Found, const Request &R,
                 const Answer &Made) {
  std::string Key = keyOf(Found.Target);
  std::string Selection = quote(Found.Selection);
  std::string Test = Key.empty() ? testByLines(Found)
                                 : "_wanted.is(" + Key + ", " + Selection + ")";
  // A functor's operator may also be requested as a member function.
  if (std::string Address = Names->addressOf(Found.Target);
      !Key.empty() && !Address.empty() && Address != Key)
    Test += " ||\n      _wanted.is(" + Address + ", " + Selection + ")";
  addCode(
      R, Made,
      llvm::formatv("_wanted.variant == {0} && ({1})", Found.variant(), Test),
      !Key.empty());
  addPrototypes(Found, R);
}

void Export::addCode(const Request &R, const Answer &Made,
                     const std::string &Test, bool HasKey) {
  Gradients.push_back(json::Object{{"name", R.Target->Name},
                                   {"id", R.Entry},
                                   {"test", Test},
                                   {"hasKey", HasKey},
                                   {"kernels", Made.Kernels},
                                   {"functions", Made.Functions},
                                   {"entry", Made.Entry},
                                   {"offered", Made.Offered},
                                   {"hostUsesKernels", Made.HostUsesKernels}});
}

/// The printer may break a line inside a name.
static std::string withoutSpaces(std::string Text) {
  llvm::erase_if(Text, llvm::isSpace);
  return Text;
}

std::string Export::finish(const std::string &Compiled,
                           ArrayRef<std::string> Forgotten) {
  std::string Mentions = Compiled + Definitions, Needed;
  for (const json::Value &Each : Gradients)
    Mentions += Each.getAsObject()->getString("test").value_or("").str() + "\n";
  json::Object Declarations;
  std::string Packed = withoutSpaces(Mentions);
  for (const auto &[Name, Text] : Names->Declarations)
    if (StringRef(Packed).contains(withoutSpaces(Name))) {
      Declarations[withoutSpaces(Name)] = Text;
      Needed += Text;
    }
  std::vector<std::string> Macros =
      usersMacrosIn(Compiler.getPreprocessor(), Needed + Mentions);
  llvm::append_range(Macros, Forgotten);
  json::Value Whole =
      json::Object{{"gradients", std::move(Gradients)},
                   {"prototypes", std::move(Prototypes)},
                   {"declarations", std::move(Declarations)},
                   {"macros", Macros},
                   {"files", json::Array(View.Files)},
                   {"readsArchitecture", View.ReadsArchitecture}};
  reportFileError(Compiler, llvm::writeToOutput(Path, [&](raw_ostream &OS) {
                    OS << Whole;
                    return llvm::Error::success();
                  }));
  return Needed + Compiled + Definitions;
}

} // namespace cuclad
