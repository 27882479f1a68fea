//===- NvccView.h - The preprocessor's part in an export --------*- C++ -*-===//

#ifndef CUCLAD_EXPORT_NVCCVIEW_H
#define CUCLAD_EXPORT_NVCCVIEW_H

#include "clang/Lex/PPCallbacks.h"
#include "llvm/ADT/DenseMap.h"

#include <set>

namespace clang {
class MacroInfo;
class Preprocessor;
} // namespace clang

namespace cuclad {

/// Shows the user's files the macros by which they would know nvcc, so that the
/// code that is differentiated is the code that nvcc will compile. System
/// headers must know Clang for what it is. It also notes what was read.
class NvccView final : public clang::PPCallbacks {
public:
  /// \p PP owns the result.
  static const NvccView &attachTo(clang::Preprocessor &PP);
  explicit NvccView(clang::Preprocessor &PP) : PP(PP) {}

  std::set<std::string> Files;
  /// The name by which one of the user's files included a file.
  llvm::DenseMap<const clang::FileEntry *, std::string> Spellings;
  /// The user's code used the value of `__CUDA_ARCH__`.
  bool ReadsArchitecture = false;

private:
  void FileChanged(clang::SourceLocation Loc, FileChangeReason Reason,
                   clang::SrcMgr::CharacteristicKind Kind,
                   clang::FileID) override;
  void InclusionDirective(clang::SourceLocation Hash, const clang::Token &,
                          llvm::StringRef Name, bool, clang::CharSourceRange,
                          clang::OptionalFileEntryRef File, llvm::StringRef,
                          llvm::StringRef, const clang::Module *, bool,
                          clang::SrcMgr::CharacteristicKind) override;
  void MacroExpands(const clang::Token &Name, const clang::MacroDefinition &,
                    clang::SourceRange, const clang::MacroArgs *) override;

  clang::Preprocessor &PP;
  /// The macros that are undefined until a system header ends.
  llvm::SmallVector<std::pair<clang::IdentifierInfo *, clang::MacroInfo *>>
      Withheld;
};

} // namespace cuclad

#endif
