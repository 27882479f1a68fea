//===- Plugin.cpp - The entry point that Clang loads ----------------------===//

#include "Driver/Generator.h"
#include "Frontend/Diagnostics.h"
#include "Frontend/Injection.h"
#include "Frontend/Requests.h"
#include "Frontend/Rules.h"

#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Sema/Sema.h"
#include "clang/Sema/SemaConsumer.h"
#include "llvm/ADT/StringSwitch.h"

namespace cuclad {
namespace {

struct PluginOptions {
  GeneratorOptions Generation;
  bool Dumps = false, WritesFile = false;
};

class Consumer final : public SemaConsumer {
public:
  Consumer(CompilerInstance &Compiler, const PluginOptions &Options)
      : Compiler(Compiler), Options(Options) {
    injectAtEnd(Compiler, [this] { return generate(); });
  }

  void InitializeSema(Sema &S) override { Finder.emplace(S); }

  // These run before code generation sees the declaration.
  bool HandleTopLevelDecl(DeclGroupRef Group) override {
    for (Decl *D : Group)
      search(D);
    return true;
  }
  void HandleInlineFunctionDefinition(FunctionDecl *D) override { search(D); }
  void HandleCXXStaticMemberVarInstantiation(VarDecl *D) override { search(D); }

  void HandleTranslationUnit(ASTContext &AST) override {
    if (AST.getDiagnostics().hasErrorOccurred())
      return;
    for (const FoundRequest &Late : llvm::drop_begin(Finder->Found, Answered))
      reportError(AST, Late.Call->getBeginLoc(),
                  "this request was found too late to be answered; instantiate "
                  "its template explicitly");
  }

private:
  void search(Decl *D) {
    // CUDA's own headers come first, and are long.
    const auto *Space = dyn_cast<NamespaceDecl>(D);
    HasHeader |= Space && Space->getName() == "clad";
    if (HasHeader)
      Finder->search(D);
  }

  std::string generate();
  void show(const std::string &Text);

  CompilerInstance &Compiler;
  PluginOptions Options;
  std::optional<RequestFinder> Finder;
  bool HasHeader = false;
  size_t Answered = 0;
};

} // namespace

void Consumer::show(const std::string &Text) {
  if (Options.Dumps)
    llvm::outs() << Text;
  if (!Options.WritesFile || Text.empty())
    return;
  std::error_code Fault;
  llvm::raw_fd_ostream File("Derivatives.cpp", Fault, llvm::sys::fs::OF_Append);
  if (Fault)
    reportError(Compiler.getASTContext(), {},
                "cannot write 'Derivatives.cpp': " + Fault.message());
  else
    File << Text;
}

std::string Consumer::generate() {
  if (!HasHeader || Compiler.getDiagnostics().hasErrorOccurred())
    return "";
  Sema &S = Compiler.getSema();
  // Requests, and the bodies that they need, may be in templates.
  do
    S.PerformPendingInstantiations(/*LocalOnly=*/false, /*AtEndOfTU=*/false);
  while (S.DefineUsedVTables());
  if (Compiler.getDiagnostics().hasErrorOccurred())
    return "";

  const CodeGenOptions &Flags = Compiler.getCodeGenOpts();
  Options.Generation.Compiling =
      Compiler.getLangOpts().CUDAIsDevice ? Side::Device : Side::Host;
  Options.Generation.KernelsAreCompiled = !Flags.CudaGpuBinaryFileName.empty();
  Context Ctx;
  Program Source(S, Compiler.getASTContext(), Ctx, hasMathRule);
  Diagnostics Reports(Source.AST,
                      Flags.OptimizationRemark.patternMatches("clad"),
                      Flags.OptimizationRemarkMissed.patternMatches("clad"));
  Generator Gradients(Ctx, Options.Generation, Reports);

  std::string Compiled, Shown;
  auto Exported = Finder->Exported.takeVector();
  while (Answered < Finder->Found.size() || !Exported.empty()) {
    std::optional<Request> R = Exported.empty() ? resolve(Source, Finder->Found[Answered++])
                                                : requestExport(Source, Exported.pop_back_val());
    if (!R)
      continue;
    Answer Made = Gradients.answer(*R);
    for (const Problem &P : Made.Problems)
      Reports.report(P);
    Compiled += Made.Compiled;
    if (Made.Problems.empty() &&
        (Options.Generation.Compiling == Side::Host ? R->OnHost : !R->OnHost))
      Shown += Made.Shown;
  }
  show(Shown);

  return Compiler.getDiagnostics().hasErrorOccurred() ? "" : Compiled;
}

namespace {

class Action final : public PluginASTAction {
  ActionType getActionType() override { return AddBeforeMainAction; }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Compiler,
                                                 StringRef) override {
    const LangOptions &Language = Compiler.getLangOpts();
    if (!Language.CPlusPlus || Language.CompilingPCH ||
        Language.isCompilingModule())
      return std::make_unique<ASTConsumer>();
    return std::make_unique<Consumer>(Compiler, Options);
  }

  bool *findSwitch(StringRef Argument) {
    Optimizations &Allowed = Options.Generation.Allowed;
    return llvm::StringSwitch<bool *>(Argument)
        .Case("-fno-ownership", &Allowed.Ownership)
        .Case("-fno-reductions", &Allowed.Reductions)
        .Case("-fno-tables", &Allowed.Tables)
        .Case("-fno-runs", &Allowed.Runs)
        .Case("-fno-tiles", &Allowed.Tiles)
        .Case("-fno-fusion", &Allowed.Fusion)
        .Case("-fno-checkpoints", &Allowed.Checkpoints)
        .Default(nullptr);
  }

  bool ParseArgs(const CompilerInstance &Compiler,
                 const std::vector<std::string> &Arguments) override {
    for (StringRef Argument : Arguments) {
      StringRef Analysis = Argument;
      if (Argument == "-fdump-derived-fn")
        Options.Dumps = true;
      else if (Argument == "-fgenerate-source-file")
        Options.WritesFile = true;
      else if (bool *Allowed = findSwitch(Argument))
        *Allowed = false;
      // Clad's analyses have no switches here, and never change a result.
      else if (!(Analysis.consume_front("-enable-") ||
                 Analysis.consume_front("-disable-")) ||
               !llvm::is_contained({"tbr", "va", "ua"}, Analysis))
        Compiler.getDiagnostics().Report(
            Compiler.getDiagnostics().getCustomDiagID(
                DiagnosticsEngine::Error,
                "the plugin 'clad' has no option '%0'"))
            << Argument;
    }
    return true;
  }

  PluginOptions Options;
};

} // namespace

static const FrontendPluginRegistry::Add<Action>
    Registration("clad", "differentiates C++ and CUDA");

} // namespace cuclad
