#include "Ptx/Parser.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringRef.h"

using namespace llvm;

namespace cuclad::sim::ptx {

/// Removes comments, and LLVM's other spellings of an operand.
static std::string normalize(StringRef Rest) {
  std::string Text;
  while (!Rest.empty()) {
    if (Rest.consume_front("//")) {
      Rest = Rest.drop_until([](char C) { return C == '\n'; });
    } else if (Rest.consume_front("/*")) {
      Rest = Rest.split("*/").second;
    } else if (Rest.consume_front("${")) {
      auto [Inside, After] = Rest.split('}');
      Text += Inside == ":uid" ? "" : "$" + Inside.split(':').first.str();
      Rest = After;
    } else if (Rest.consume_front("$$")) {
      Text += '$';
    } else if (Rest.starts_with("$(") || Rest.starts_with("$|") ||
               Rest.starts_with("$)")) {
      Text += "{|}"[StringRef("(|)").find(Rest[1])];
      Rest = Rest.drop_front(2);
    } else {
      Text += Rest.front();
      Rest = Rest.drop_front();
    }
  }
  return Text;
}

static StringRef takeWord(StringRef &Rest, StringRef Punctuation) {
  const StringRef Word = Rest.take_while(
      [&](char C) { return isAlnum(C) || Punctuation.contains(C); });
  Rest = Rest.drop_front(Word.size()).ltrim();
  return Word;
}

static std::vector<Operand> parseOperands(StringRef Text) {
  std::vector<Operand> Operands;
  bool InVector = false;
  bool InAddress = false;
  if (!Text.empty())
    Operands.push_back({""});
  for (const char C : Text) {
    if (C == '{' || C == '}')
      InVector = C == '{';
    else if (C == '[' || C == ']')
      InAddress = C == '[';
    else if (C == ',' && !InVector)
      Operands.push_back({""});
    else if (C == ',' || C == '|' || (C == '+' && InAddress))
      Operands.back().emplace_back();
    else if (!isSpace(C))
      Operands.back().back() += C;
  }
  return Operands;
}

/// Parses what follows ".reg". All registers are alike here, so types go.
static Statement parseRegisters(StringRef Text) {
  for (Text = Text.ltrim(); Text.starts_with(".");)
    takeWord(Text, ".");
  Operand Names;
  for (const Operand &Declared : parseOperands(Text)) {
    auto [Name, Range] = StringRef(Declared.front()).split('<');
    unsigned Count = 0;
    if (Range.consumeInteger(10, Count))
      Names.push_back(Name.str());
    for (unsigned I = 0; I < Count; ++I)
      Names.push_back(Name.str() + std::to_string(I));
  }
  return {Statement::Registers, "", "", {Names}};
}

static Statement parseStatement(StringRef &Rest) {
  if (Rest.consume_front("{"))
    return {Statement::OpenScope, "", "", {}};
  if (Rest.consume_front("}"))
    return {Statement::CloseScope, "", "", {}};

  StringRef AfterWord = Rest;
  const StringRef Word = takeWord(AfterWord, "_$%");
  if (AfterWord.consume_front(":")) {
    Rest = AfterWord;
    return {Statement::Label, Word.str(), "", {}};
  }

  StringRef Text;
  std::tie(Text, Rest) = Rest.split(';');
  if (Text.consume_front(".reg"))
    return parseRegisters(Text);
  Statement Result;
  if (Text.consume_front("@"))
    Result.Guard = takeWord(Text, "!_$%").str();
  Result.Name = takeWord(Text, "._:").str();
  Result.Operands = parseOperands(Text.trim());
  return Result;
}

std::vector<Statement> parse(const std::string &Assembly) {
  const std::string Text = normalize(Assembly);
  std::vector<Statement> Statements;
  for (StringRef Rest = Text; !(Rest = Rest.ltrim(" \t\r\n;")).empty();)
    Statements.push_back(parseStatement(Rest));
  return Statements;
}

} // namespace cuclad::sim::ptx
