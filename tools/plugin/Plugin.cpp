//===- Plugin.cpp - The entry point that Clang loads ----------------------===//

#include "AD/Rules/MathRules.h"
#include "Driver/Generator.h"
#include "Export/Export.h"
#include "Frontend/Chevrons.h"
#include "Frontend/Diagnostics.h"
#include "Frontend/Injection.h"
#include "Frontend/LoweredProgram.h"
#include "Frontend/OwnErrors.h"
#include "Frontend/Requests.h"
#include "Frontend/Rules.h"
#include "IR/Errors.h"

#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "clang/Sema/Sema.h"
#include "llvm/ADT/StringSwitch.h"

namespace cuclad {
namespace {

struct PluginOptions {
  GeneratorOptions Generation;
  bool Dumps = false, WritesFile = false;
  /// The file through which cuclad-gen and the plugin talk.
  std::string ExportPath;
};

class Consumer final : public ASTConsumer {
public:
  Consumer(CompilerInstance &Compiler, const PluginOptions &Options)
      : Compiler(Compiler), Options(Options) {
    Preprocessor &PP = Compiler.getPreprocessor();
    if (Compiler.getLangOpts().CUDA)
      acceptSplitChevrons(PP);
    // nvcc is to see what cuclad-gen has seen.
    if (Options.ExportPath.empty())
      PP.setPredefines(PP.getPredefines() + "#define __CLAD__ 1\n");
    else
      Exported.emplace(Compiler, Options.ExportPath);
    // `#pragma clad checkpoint loop` asks for what cannot change a result.
    PP.AddPragmaHandler("clad", new EmptyPragmaHandler("checkpoint"));
    injectAtEnd(Compiler, Exported ? Exported->requests() : "",
                [this](const std::vector<std::string> &Forgotten) {
                  return generate(Forgotten);
                });
  }

  // These run before code generation sees the declaration.
  bool HandleTopLevelDecl(DeclGroupRef Group) override {
    for (Decl *D : Group)
      search(D);
    return true;
  }
  void HandleInlineFunctionDefinition(FunctionDecl *D) override { search(D); }
  void HandleCXXStaticMemberVarInstantiation(VarDecl *D) override { search(D); }

  void HandleTranslationUnit(ASTContext &AST) override {
    if (Faults)
      Faults->report();
    if (!Finder || AST.getDiagnostics().hasErrorOccurred())
      return;
    for (const FoundRequest &Late : llvm::drop_begin(Finder->Found, Answered))
      reportError(AST, Late.Call->getBeginLoc(), ErrorId::LateRequest,
                  "this request was found too late to be answered; instantiate "
                  "its template explicitly");
  }

private:
  void search(Decl *D) {
    // CUDA's own headers come first, and are long.
    const auto *Space = dyn_cast<NamespaceDecl>(D);
    bool IsPrecompiled =
        !Compiler.getPreprocessorOpts().ImplicitPCHInclude.empty();
    if (!Finder && (IsPrecompiled || (Space && Space->getName() == "clad")))
      Finder.emplace(Compiler.getSema());
    if (Finder)
      Finder->search(D);
  }

  void searchPrecompiled();

  std::string generate(ArrayRef<std::string> Forgotten);
  void show(const std::string &Text);

  CompilerInstance &Compiler;
  PluginOptions Options;
  std::optional<RequestFinder> Finder;
  std::optional<Export> Exported;
  std::optional<OwnErrors> Faults;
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
    reportError(Compiler.getASTContext(), {}, ErrorId::OutputFile,
                "cannot write 'Derivatives.cpp': " + Fault.message());
  else
    File << Text;
}

/// A consumer is not shown the inline functions of a precompiled header.
void Consumer::searchPrecompiled() {
  Preprocessor &PP = Compiler.getPreprocessor();
  const SourceManager &Sources = Compiler.getSourceManager();
  const MacroInfo *Ours =
      PP.getMacroInfo(PP.getIdentifierInfo("CLAD_INCLUDE_LAST"));
  if (!Ours || !Sources.isLoadedSourceLocation(Ours->getDefinitionLoc()))
    return;
  for (Decl *D : Compiler.getASTContext().getTranslationUnitDecl()->decls())
    if (D->isFromASTFile() && !Sources.isInSystemHeader(D->getLocation()))
      Finder->search(D);
}

static Request requestLinked(Program &Source, const FunctionDecl *F) {
  return requestExport(F, F->hasAttr<CUDAGlobalAttr>() ? *Source.launcher(F)
                                                       : *Source.callee(F));
}

std::string Consumer::generate(ArrayRef<std::string> Forgotten) {
  if (!Finder || Compiler.getDiagnostics().hasErrorOccurred())
    return "";
  Sema &S = Compiler.getSema();
  searchPrecompiled();
  // Requests, and the bodies that they need, may be in templates.
  do
    instantiatePending(S);
  while (S.DefineUsedVTables());
  if (Compiler.getDiagnostics().hasErrorOccurred())
    return "";

  const CodeGenOptions &Flags = Compiler.getCodeGenOpts();
  Options.Generation.Compiling =
      Compiler.getLangOpts().CUDAIsDevice ? Side::Device : Side::Host;
  Options.Generation.KernelsAreCompiled =
      !Flags.CudaGpuBinaryFileName.empty() ||
      (Exported && Compiler.getLangOpts().CUDA &&
       !Compiler.getLangOpts().CUDAIsDevice);
  Options.Generation.IsRelocatable =
      Compiler.getLangOpts().GPURelocatableDeviceCode;
  Options.Generation.IsOptimized = Flags.OptimizationLevel > 0;
  Context Ctx;
  LoweredProgram Source(S, Compiler.getASTContext(), Ctx, hasMathRule);
  if (Exported)
    Options.Generation.Hidden = &Exported->begin(Source);
  Diagnostics Reports(Source.AST,
                      Flags.OptimizationRemark.patternMatches("clad"),
                      Flags.OptimizationRemarkMissed.patternMatches("clad"));
  Generator Gradients(Ctx, Options.Generation, Reports);

  std::string Compiled, Shown;
  std::vector<OwnErrors::Part> Parts;
  auto Linked = Finder->Exported.takeVector();
  while (Answered < Finder->Found.size() || !Linked.empty()) {
    std::optional<FoundRequest> Found;
    if (Linked.empty())
      Found = Finder->Found[Answered++];
    std::optional<Request> R =
        Found ? resolve(Source, *Found)
              : requestLinked(Source, Linked.pop_back_val());
    if (!R || (Exported && Found && !Exported->accepts(*Found)))
      continue;
    Answer Made = Gradients.answer(*R);
    Reports.report(Made.Problems);
    for (const Problem &P : Made.Warnings)
      Reports.warn(P);
    Parts.push_back({Made.Space, R->Where});
    if (!Exported)
      Compiled += "namespace " + Made.Space + " {\n" +
                  shieldFromNamesakes(S, Made.Compiled) + "}\n";
    Compiled += Made.Compiled;
    if (Exported && Found)
      Exported->add(*Found, *R, Made);
    else if (Exported)
      Exported->addCode(*R, Made);
    if (Made.Problems.empty() &&
        (Options.Generation.Compiling == Side::Host ? R->OnHost : !R->OnHost))
      Shown += Made.Shown;
  }
  show(Shown);

  if (Compiler.getDiagnostics().hasErrorOccurred())
    return "";
  // An else-if ladder's reverse may nest as deep as the ladder is long.
  Compiler.getLangOpts().BracketDepth = std::numeric_limits<int>::max();
  if (Exported)
    Compiled = Exported->finish(Compiled, Forgotten);
  if (Parts.empty())
    return Compiled;
  // Inlined member functions mention private members.
  if (!Exported)
    Compiler.getLangOpts().AccessControl = false;
  Faults.emplace(S, std::move(Parts));
  return Compiled;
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
        .Case("-fno-unrolling", &Allowed.Unrolling)
        .Case("-fno-sums", &Allowed.Sums)
        .Case("-fno-rescaling", &Allowed.Rescaling)
        .Case("-fno-late-stores", &Allowed.LateStores)
        .Case("-fno-lockstep", &Allowed.Lockstep)
        .Case("-fno-outer-products", &Allowed.OuterProducts)
        .Case("-fno-lane-groups", &Allowed.LaneGroups)
        .Case("-fno-stretches", &Allowed.Stretches)
        .Case("-fno-recomputing", &Allowed.Recomputing)
        .Default(nullptr);
  }

  /// \p List is empty for all passes, or like `=inline,reverse`. Returns
  /// whether it is valid.
  bool chooseDumps(StringRef List) {
    SmallVector<StringRef> Names;
    if (List.consume_front("="))
      List.split(Names, ',');
    else if (List.empty())
      llvm::append_range(Names, passNames());
    for (const StringRef Name : Names) {
      const std::optional<Pass> Named = passNamed(Name);
      if (!Named)
        return false;
      Options.Generation.Dumped.push_back(*Named);
    }
    return !Names.empty();
  }

  bool ParseArgs(const CompilerInstance &Compiler,
                 const std::vector<std::string> &Arguments) override {
    for (StringRef Argument : Arguments) {
      StringRef Analysis = Argument;
      if (Argument == "-fdump-derived-fn")
        Options.Dumps = true;
      else if (StringRef Passes = Argument;
               Passes.consume_front("-fdump-ir") && chooseDumps(Passes))
        continue;
      else if (Argument == "-fgenerate-source-file")
        Options.WritesFile = true;
      else if (Argument.consume_front("-export="))
        Options.ExportPath = Argument;
      else if (StringRef Size = Argument;
               Size.consume_front("-finline-threshold=") &&
               !Size.getAsInteger(10, Options.Generation.InlineThreshold))
        continue;
      else if (StringRef Size = Argument;
               Size.consume_front("-fpart-size=") &&
               !Size.getAsInteger(10, Options.Generation.PartSize))
        continue;
      else if (bool *Allowed = findSwitch(Argument))
        *Allowed = false;
      // Clad's analyses have no switches here, and never change a result.
      else if (!(Analysis.consume_front("-enable-") ||
                 Analysis.consume_front("-disable-")) ||
               !llvm::is_contained({"tbr", "va", "ua"}, Analysis))
        Compiler.getDiagnostics().Report(
            Compiler.getDiagnostics().getCustomDiagID(DiagnosticsEngine::Error,
                                                      "%0"))
            << withId("the plugin 'clad' has no option '" + Argument.str() +
                          "'",
                      ErrorId::PluginOption);
    }
    return true;
  }

  PluginOptions Options;
};

} // namespace

static const FrontendPluginRegistry::Add<Action>
    Registration("clad", "differentiates C++ and CUDA");

} // namespace cuclad
