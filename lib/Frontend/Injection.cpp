//===- Injection.cpp - Handing text back to the running compile -----------===//
//
// Clang has no hook between the last declaration and the end of the file, so a
// pragma is appended to the main file to make one.
//
//===----------------------------------------------------------------------===//

#include "Frontend/Injection.h"

#include "Frontend/KnownFunctions.h"

#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Lexer.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "clang/Sema/Lookup.h"
#include "clang/Sema/Sema.h"

#include <set>

using namespace clang;

/// The blank line ends any that a backslash continues.
static constexpr const char *Gap = "\n\n";
/// The typedefs make the parser finish the declaration before them. They are
/// valid in any scope, so a brace that the user left open adds no errors.
static constexpr const char *Ending = R"(typedef int __cuclad_end;
#ifdef CLAD_INCLUDE_LAST
#pragma cuclad_forget
#endif
#ifdef CLAD_INCLUDE_LAST
#include CLAD_INCLUDE_LAST
#endif
typedef int __cuclad_last;
#pragma cuclad_generate

)";

static bool isAtFileScope(CompilerInstance &Compiler) {
  return Compiler.getSema().CurContext->isTranslationUnit();
}

static void forEachWord(Preprocessor &PP, const std::string &Text,
                        llvm::function_ref<void(StringRef)> Visit) {
  Lexer Words(SourceLocation(), PP.getLangOpts(), Text.data(), Text.data(),
              Text.data() + Text.size());
  Token Next;
  for (Words.LexFromRawLexer(Next); Next.isNot(tok::eof);
       Words.LexFromRawLexer(Next))
    if (Next.is(tok::raw_identifier))
      Visit(Next.getRawIdentifier());
}

std::vector<std::string> cuclad::usersMacrosIn(Preprocessor &PP,
                                               const std::string &Text) {
  const SourceManager &Sources = PP.getSourceManager();
  std::set<std::string> Found;
  forEachWord(PP, Text, [&](StringRef Word) {
    const MacroInfo *Macro = PP.getMacroInfo(PP.getIdentifierInfo(Word));
    if (Macro && !Macro->isBuiltinMacro() && !Word.starts_with("CLAD_") &&
        !Sources.isInSystemHeader(Macro->getDefinitionLoc()))
      Found.insert(Word.str());
  });
  return {Found.begin(), Found.end()};
}

std::string cuclad::shieldFromNamesakes(Sema &S, const std::string &Text) {
  std::set<StringRef> Words;
  forEachWord(S.getPreprocessor(), Text,
              [&](StringRef Word) { Words.insert(Word); });
  std::string Declarations;
  for (const StringRef Word : Words) {
    const DeclarationName Name = &S.Context.Idents.get(Word);
    const DeclContextLookupResult Global =
        S.Context.getTranslationUnitDecl()->lookup(Name);
    if (llvm::none_of(Global, [](const NamedDecl *D) {
          return isa<FunctionDecl>(D) && isToolchain(D);
        }))
      continue;
    LookupResult Visible(S, Name, {}, Sema::LookupOrdinaryName);
    Visible.suppressDiagnostics();
    S.LookupName(Visible, S.TUScope);
    if (llvm::any_of(Visible, [&](const NamedDecl *D) {
          return !isToolchain(D) && !llvm::is_contained(Global, D);
        }))
      Declarations += "using ::" + Word.str() + ";\n";
  }
  return Declarations;
}

static void undefine(Preprocessor &PP, ArrayRef<std::string> Names,
                     SourceLocation Loc) {
  for (const std::string &Name : Names)
    PP.appendMacroDirective(PP.getIdentifierInfo(Name),
                            new (PP.getPreprocessorAllocator())
                                UndefMacroDirective(Loc));
}

/// Makes \p Text depend on no macros. There may be none left, as under
/// --save-temps, and the user's may have the names of our variables.
static std::string shieldFromMacros(Preprocessor &PP, const std::string &Text,
                                    SourceLocation Loc) {
  std::string Shielded;
  const char *Copied = Text.data();
  forEachWord(PP, Text, [&](StringRef Word) {
    bool TakesArgument = Word == "__launch_bounds__";
    if (!TakesArgument &&
        !llvm::is_contained(
            {"__global__", "__device__", "__host__", "__shared__"}, Word))
      return;
    StringRef Argument(
        Word.end(),
        TakesArgument ? std::strchr(Word.end(), ')') + 1 - Word.end() : 0);
    Shielded.append(Copied, Word.begin());
    Shielded += ("__attribute__((" + Word.trim('_') + Argument + "))").str();
    Copied = Argument.end();
  });
  Shielded += Copied;
  // CUDA's macros choose the default stream, for the run time's members too.
  std::vector<std::string> Macros = cuclad::usersMacrosIn(PP, Shielded);
  forEachWord(PP, Shielded, [&](StringRef Word) {
    if (PP.isMacroDefined(Word) && !Word.starts_with("__") &&
        !Word.starts_with("cuda") && !Word.starts_with("CLAD_"))
      Macros.push_back(Word.str());
  });
  undefine(PP, Macros, Loc);
  return Shielded;
}

namespace {

/// Undefines the user's `N` or `Real`, for the sake of the libraries' rules.
/// The macros of the libraries themselves all have an underscore.
class ForgetPragma final : public PragmaHandler {
public:
  explicit ForgetPragma(CompilerInstance &Compiler)
      : PragmaHandler("cuclad_forget"), Compiler(Compiler) {}

  void HandlePragma(Preprocessor &PP, PragmaIntroducer Introducer,
                    Token &) override {
    if (!isAtFileScope(Compiler))
      return undefine(PP, {"CLAD_INCLUDE_LAST"}, Introducer.Loc);
    std::string Words;
    for (const auto &Macro : PP.macros())
      if (!Macro.first->getName().contains('_'))
        Words.append(Macro.first->getName()).push_back(' ');
    Forgotten = cuclad::usersMacrosIn(PP, Words);
    undefine(PP, Forgotten, Introducer.Loc);
  }

  CompilerInstance &Compiler;
  std::vector<std::string> Forgotten;
};

class GeneratePragma final : public PragmaHandler {
public:
  GeneratePragma(cuclad::TextSource Generate, const ForgetPragma &Earlier,
                 SourceLocation UsersEnd)
      : PragmaHandler("cuclad_generate"), Generate(std::move(Generate)),
        Earlier(Earlier), UsersEnd(UsersEnd) {}

  void HandlePragma(Preprocessor &PP, PragmaIntroducer Introducer,
                    Token &Next) override {
    while (Next.isNot(tok::eod))
      PP.LexUnexpandedToken(Next);
    if (!isAtFileScope(Earlier.Compiler))
      return endFile(PP);
    std::string Text = Generate(Earlier.Forgotten);
    if (Text.empty())
      return;
    Text = shieldFromMacros(PP, Text, Introducer.Loc);
    FileID File = PP.getSourceManager().createFileID(
        llvm::MemoryBuffer::getMemBufferCopy(Text, cuclad::GeneratedFile),
        SrcMgr::C_System, 0, 0, Introducer.Loc);
    PP.EnterSourceFile(File, nullptr, Introducer.Loc);
  }

private:
  /// So that a missing brace is reported on a line that the user has.
  void endFile(Preprocessor &PP) const {
    Token End;
    End.startToken();
    End.setKind(tok::eof);
    End.setLocation(UsersEnd);
    PP.EnterToken(End, /*IsReinject=*/true);
  }

  cuclad::TextSource Generate;
  const ForgetPragma &Earlier;
  SourceLocation UsersEnd;
};

} // namespace

void cuclad::injectAtEnd(CompilerInstance &Compiler,
                         const std::string &Appended, TextSource Generate) {
  SourceManager &Sources = Compiler.getSourceManager();
  FileID Main = Sources.getMainFileID();
  OptionalFileEntryRef File = Sources.getFileEntryRefForID(Main);
  if (!File)
    return;
  // Without an ID, Clang names static kernels after the file that they stand
  // in, and ours is not on disk. Clang 19's driver gives none with -fgpu-rdc.
  LangOptions &Language = Compiler.getLangOpts();
  if (Language.GPURelocatableDeviceCode && Language.CUID.empty()) {
    Language.CUID = File->getFileEntry().tryGetRealPathName().str();
    for (const auto &Macro : Compiler.getPreprocessorOpts().Macros)
      if (!StringRef(Macro.first).starts_with("_"))
        Language.CUID += ' ' + Macro.first;
  }
  const std::string Users = Sources.getBufferData(Main).str();
  Sources.overrideFileContents(
      *File, llvm::MemoryBuffer::getMemBufferCopy(
                 Users + Gap + Appended + Ending, File->getName()));
  Sources.setMainFileID(Sources.createFileID(*File, {}, SrcMgr::C_User));
  auto *Forget = new ForgetPragma(Compiler);
  Compiler.getPreprocessor().AddPragmaHandler(Forget);
  // Clang puts the end of a file before its last line break.
  StringRef Lines = Users;
  Lines.consume_back("\n");
  Lines.consume_back("\r");
  Compiler.getPreprocessor().AddPragmaHandler(
      new GeneratePragma(std::move(Generate), *Forget,
                         Sources.getLocForStartOfFile(Sources.getMainFileID())
                             .getLocWithOffset(Lines.size())));
}
