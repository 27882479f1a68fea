//===- Lexer.h - The tokens of the IR's text --------------------*- C++ -*-===//

#ifndef CUCLAD_IR_LEXER_H
#define CUCLAD_IR_LEXER_H

#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/Twine.h"

#include <optional>
#include <string>
#include <vector>

namespace cuclad {

struct Token {
  enum Kind {
    Word,
    Number,
    String,
    /// `%value`, `@callee`, `!type` or `^label`.
    Name,
    Sign,
    LineEnd,
    End
  };

  Kind TheKind;
  /// As written.
  llvm::StringRef Text;
  unsigned Line;

  bool isName(char Sigil) const { return TheKind == Name && Text[0] == Sigil; }
  /// What a String holds, or a Name without its sigil and its number.
  std::string contents() const;
};

struct SyntaxError {
  unsigned Line;
  std::string Message;
};

/// A cursor over tokens. After the first error it stays at the end, so that a
/// parser need only leave its loops there.
class Lexer {
public:
  Lexer(llvm::StringRef Text, unsigned FirstLine);

  const Token &peek(size_t Ahead = 0) const;
  const Token &take();
  bool atEnd() const { return peek().TheKind == Token::End; }
  bool at(llvm::StringRef Text) const { return peek().Text == Text; }
  bool accept(llvm::StringRef Text);
  void expect(llvm::StringRef Text);
  /// Returns whether there was any.
  bool skipLineEnds();

  void fail(const Token &At, const llvm::Twine &Message);
  /// Fails at the next token, where \p What should have been.
  void expected(const llvm::Twine &What);

  size_t Position = 0;
  std::optional<SyntaxError> Error;

private:
  std::vector<Token> Tokens;
};

/// \p Name as it follows a sigil: bare if it is an identifier, else in quotes.
std::string spellName(llvm::StringRef Name);

} // namespace cuclad

#endif
