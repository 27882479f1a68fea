//===- Chevrons.cpp - Launches that are written with spaces ---------------===//
//
// A file that has one is read from a copy, in which the spaces have moved
// behind the chevrons. Everything else keeps its line and column.
//
//===----------------------------------------------------------------------===//

#include "Frontend/Chevrons.h"

#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Lexer.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace clang;

/// Where the three \p Sign that start at \p At end, or zero if there are fewer.
static size_t endOfThree(StringRef Text, size_t At, char Sign) {
  for (int Count = 0; Count < 3; ++Count, ++At) {
    At = Text.find_first_not_of(" \t", At);
    if (At == StringRef::npos || Text[At] != Sign)
      return 0;
  }
  return At;
}

static std::string joinChevrons(StringRef Text, const LangOptions &Language) {
  std::string Joined = Text.str();
  size_t Done = 0;
  auto Join = [&](size_t At, size_t End) {
    Joined.replace(At, End - At,
                   std::string(3, Text[At]) + std::string(End - At - 3, ' '));
    Done = End;
  };
  Lexer Tokens({}, Language, Text.begin(), Text.begin(), Text.end());
  bool IsInLaunch = false, FollowsOperator = false;
  for (Token Next; Tokens.LexFromRawLexer(Next), Next.isNot(tok::eof);) {
    size_t At = Tokens.getBufferLocation() - Text.begin() - Next.getLength();
    if (size_t End = At < Done ? 0 : endOfThree(Text, At, '<');
        End && !FollowsOperator) {
      Join(At, End);
      IsInLaunch = true;
    }
    // A template's arguments may end in the same way, but no call follows.
    if (size_t End = At < Done ? 0 : endOfThree(Text, At, '>');
        End && IsInLaunch && Text.drop_front(End).ltrim().starts_with("(")) {
      Join(At, End);
      IsInLaunch = false;
    }
    IsInLaunch &= Next.isNot(tok::semi);
    FollowsOperator =
        Next.is(tok::raw_identifier) && Next.getRawIdentifier() == "operator";
  }
  return Joined;
}

static void mend(Preprocessor &PP, OptionalFileEntryRef File) {
  SourceManager &Sources = PP.getSourceManager();
  std::optional<llvm::MemoryBufferRef> Buffer =
      File ? Sources.getMemoryBufferForFileOrNone(*File) : std::nullopt;
  StringRef Text = Buffer ? Buffer->getBuffer() : "";
  if (!Text.contains("<< <") && !Text.contains("< <<") &&
      !Text.contains(">> >") && !Text.contains("< < <"))
    return;
  if (std::string Joined = joinChevrons(Text, PP.getLangOpts()); Joined != Text)
    Sources.overrideFileContents(
        *File, llvm::MemoryBuffer::getMemBufferCopy(Joined, File->getName()));
}

namespace {

class IncludeMender final : public PPCallbacks {
public:
  explicit IncludeMender(Preprocessor &PP) : PP(PP) {}

  void InclusionDirective(SourceLocation, const Token &, StringRef, bool,
                          CharSourceRange, OptionalFileEntryRef File, StringRef,
                          StringRef, const Module *, bool,
                          SrcMgr::CharacteristicKind Kind) override {
    if (!SrcMgr::isSystem(Kind) && File && Seen.insert(*File).second)
      mend(PP, File);
  }

private:
  Preprocessor &PP;
  llvm::DenseSet<FileEntryRef> Seen;
};

} // namespace

void cuclad::acceptSplitChevrons(Preprocessor &PP) {
  SourceManager &Sources = PP.getSourceManager();
  mend(PP, Sources.getFileEntryRefForID(Sources.getMainFileID()));
  PP.addPPCallbacks(std::make_unique<IncludeMender>(PP));
}
