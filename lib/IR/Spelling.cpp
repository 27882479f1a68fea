//===- Spelling.cpp - Names, literals and patterns as text ----------------===//

#include "IR/Request.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace cuclad;

StringRef cuclad::nameOf(Opcode Code) {
  static constexpr const char *Names[] = {
#define OPCODE(Name, Effect) #Name,
#include "IR/Opcodes.def"
  };
  return Names[static_cast<int>(Code)];
}

std::string cuclad::fingerprint(StringRef Text) {
  return llvm::utohexstr(llvm::xxh3_64bits(Text) >> 24, /*LowerCase=*/true);
}

std::string cuclad::escapePattern(StringRef Text) {
  std::string Pattern;
  for (char C : Text)
    Pattern.append(StringRef("$@#%").contains(C) ? 2 : 1, C);
  return Pattern;
}

std::string cuclad::quote(StringRef Text) {
  std::string Literal = "\"";
  for (unsigned char C : Text) {
    if (C == '"' || C == '\\' || (C == '?' && Literal.back() == '?'))
      Literal += {'\\', char(C)};
    else if (C == '\n')
      Literal += "\\n";
    else if (C < ' ' || C >= 0x7f)
      Literal +=
          {'\\', char('0' + C / 64), char('0' + C / 8 % 8), char('0' + C % 8)};
    else
      Literal += char(C);
  }
  return Literal + '"';
}
