//===- Lexer.cpp - The tokens of the IR's text ----------------------------===//

#include "IR/Lexer.h"

#include "IR/IR.h"

#include "llvm/ADT/StringExtras.h"

using namespace cuclad;

static bool isWordPart(char C) { return llvm::isAlnum(C) || C == '_'; }

std::string cuclad::spellName(StringRef Name) {
  return !Name.empty() && !llvm::isDigit(Name[0]) &&
                 llvm::all_of(Name, isWordPart)
             ? Name.str()
             : quote(Name);
}

/// The reverse of quote(). What follows the closing quote is ignored.
static std::string unquote(StringRef Literal) {
  std::string Text;
  for (size_t I = 1; Literal[I] != '"'; ++I) {
    unsigned Code = 0;
    if (Literal[I] != '\\') {
      Text += Literal[I];
    } else if (!Literal.substr(I + 1, 3).getAsInteger(8, Code)) {
      Text += char(Code);
      I += 3;
    } else {
      Text += Literal[++I] == 'n' ? '\n' : Literal[I];
    }
  }
  return Text;
}

std::string Token::contents() const {
  StringRef Own = Text.drop_front(TheKind == Name);
  if (Own.starts_with("\""))
    return unquote(Own);
  return Own.empty() || llvm::isDigit(Own[0]) ? "" : Own.split('.').first.str();
}

/// Drops the string that \p Text starts with. Returns whether it is closed.
static bool skipString(StringRef &Text) {
  size_t I = 1;
  for (; I < Text.size() && Text[I] != '"'; ++I)
    I += Text[I] == '\\';
  Text = Text.substr(I);
  return Text.consume_front("\"");
}

/// Drops the token that \p Text starts with, unless it is an open string.
static std::optional<Token::Kind> skipToken(StringRef &Text) {
  auto IsNamePart = [](char C) { return isWordPart(C) || C == '.'; };
  if (Text[0] == '"')
    return skipString(Text) ? std::optional(Token::String) : std::nullopt;
  if (StringRef("%@!^").contains(Text[0])) {
    Text = Text.drop_front();
    if (Text.starts_with("\"") && !skipString(Text))
      return std::nullopt;
    Text = Text.drop_while(IsNamePart);
    return Token::Name;
  }
  if (llvm::isDigit(Text[0]) || Text[0] == '-') {
    Text = Text.drop_while(
        [&](char C) { return IsNamePart(C) || C == '-' || C == '+'; });
    return Token::Number;
  }
  const bool IsWord = isWordPart(Text[0]);
  Text = IsWord ? Text.drop_while(isWordPart) : Text.drop_front();
  return IsWord ? Token::Word : Token::Sign;
}

Lexer::Lexer(StringRef Text, unsigned FirstLine) {
  unsigned Line = FirstLine;
  // Attributes may take several lines.
  int Depth = 0;
  for (StringRef Rest : llvm::split(Text, '\n')) {
    while (!(Rest = Rest.ltrim()).empty() && !Rest.starts_with("//")) {
      const StringRef Start = Rest;
      const std::optional<Token::Kind> Kind = skipToken(Rest);
      if (!Kind) {
        fail({Token::String, Start, Line}, "this string has no end");
        break;
      }
      const StringRef Own = Start.drop_back(Rest.size());
      Tokens.push_back({*Kind, Own, Line});
      Depth += int(Own == "<" || Own == "(") - int(Own == ">" || Own == ")");
    }
    if (Depth <= 0)
      Tokens.push_back({Token::LineEnd, "", Line});
    ++Line;
  }
  Tokens.push_back({Token::End, "", Line - 1 - Text.ends_with("\n")});
}

const Token &Lexer::peek(size_t Ahead) const {
  return Error || Position + Ahead >= Tokens.size() ? Tokens.back()
                                                    : Tokens[Position + Ahead];
}

const Token &Lexer::take() {
  const Token &Next = peek();
  Position += !atEnd();
  return Next;
}

bool Lexer::accept(StringRef Text) {
  const bool IsThere = at(Text);
  Position += IsThere;
  return IsThere;
}

void Lexer::expect(StringRef Text) {
  if (!accept(Text))
    expected("'" + Text + "'");
}

bool Lexer::skipLineEnds() {
  const size_t Before = Position;
  while (peek().TheKind == Token::LineEnd)
    take();
  return Position != Before;
}

void Lexer::fail(const Token &At, const llvm::Twine &Message) {
  if (!Error)
    Error = {At.Line, Message.str()};
}

void Lexer::expected(const llvm::Twine &What) {
  const Token &Next = peek();
  fail(Next, "expected " + What + ", found " +
                 (atEnd()             ? "the end of the text"
                  : Next.Text.empty() ? "the end of the line"
                                      : "'" + Next.Text.str() + "'"));
}
