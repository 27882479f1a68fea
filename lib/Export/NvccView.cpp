//===- NvccView.cpp - The preprocessor's part in an export ----------------===//

#include "Export/NvccView.h"

#include "clang/Lex/Preprocessor.h"

using namespace clang;
using namespace cuclad;

static constexpr std::pair<const char *, const char *> NvccMacros[] = {
    {"__NVCC__", "1"},
    {"__CUDACC_VER_MAJOR__", "(CUDA_VERSION / 1000)"},
    {"__CUDACC_VER_MINOR__", "(CUDA_VERSION % 1000 / 10)"},
    {"__CUDACC_VER_BUILD__", "0"}};

const NvccView &NvccView::attachTo(Preprocessor &PP) {
  std::string Predefines = PP.getPredefines();
  if (PP.getLangOpts().CUDA)
    for (auto [Name, Text] : NvccMacros)
      Predefines += std::string("\n#define ") + Name + " " + Text + "\n";
  PP.setPredefines(Predefines);
  auto Owned = std::make_unique<NvccView>(PP);
  const NvccView &View = *Owned;
  PP.addPPCallbacks(std::move(Owned));
  return View;
}

void NvccView::FileChanged(SourceLocation Loc, FileChangeReason Reason,
                           SrcMgr::CharacteristicKind Kind, FileID) {
  const SourceManager &Sources = PP.getSourceManager();
  if (Reason == EnterFile)
    if (OptionalFileEntryRef File =
            Sources.getFileEntryRefForID(Sources.getFileID(Loc)))
      Files.insert(File->getName().str());

  if (!SrcMgr::isSystem(Kind)) {
    for (auto [Word, Macro] : std::exchange(Withheld, {}))
      PP.appendDefMacroDirective(Word, Macro, Loc);
    return;
  }
  for (const auto &Each : NvccMacros) {
    IdentifierInfo *Word = PP.getIdentifierInfo(Each.first);
    if (MacroInfo *Macro = PP.getMacroInfo(Word)) {
      Withheld.emplace_back(Word, Macro);
      PP.appendMacroDirective(Word, new (PP.getPreprocessorAllocator())
                                        UndefMacroDirective(Loc));
    }
  }
}

void NvccView::InclusionDirective(SourceLocation Hash, const Token &,
                                  StringRef Name, bool, CharSourceRange,
                                  OptionalFileEntryRef File, StringRef,
                                  StringRef, const Module *, bool,
                                  SrcMgr::CharacteristicKind) {
  if (File && !PP.getSourceManager().isInSystemHeader(Hash) &&
      !Name.starts_with("__clang"))
    Spellings.try_emplace(&File->getFileEntry(), Name);
}

void NvccView::MacroExpands(const Token &Name, const MacroDefinition &,
                            SourceRange, const MacroArgs *) {
  const SourceManager &Sources = PP.getSourceManager();
  SourceLocation Loc = Sources.getExpansionLoc(Name.getLocation());
  // cuclad's own headers come before the main file.
  auto IsInInput = [&] {
    FileID File = Sources.getFileID(Loc);
    while (File != Sources.getMainFileID() &&
           File != PP.getPredefinesFileID() && File.isValid())
      File = Sources.getFileID(Sources.getIncludeLoc(File));
    return File == Sources.getMainFileID();
  };
  ReadsArchitecture |= Name.getIdentifierInfo()->isStr("__CUDA_ARCH__") &&
                       !Sources.isInSystemHeader(Loc) && IsInInput();
}
