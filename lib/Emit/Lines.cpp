//===- Lines.cpp - Indented text that wraps -------------------------------===//

#include "Emit/Lines.h"

#include "llvm/ADT/STLExtras.h"

using namespace cuclad;
using llvm::StringRef;

static constexpr size_t Width = 100, MinRoom = 40;

void Lines::addIndented(const Lines &Inner) {
  for (const Line &Each : Inner.All)
    All.push_back({Each.Depth + 1, Each.Text});
}

void Lines::addAfter(const std::string &Prefix, const Lines &Inner) {
  llvm::append_range(All, Inner.All);
  All[All.size() - Inner.All.size()].Text.insert(0, Prefix);
}

bool Lines::isOneIf() const {
  return !empty() && StringRef(All[0].Text).starts_with("if (") &&
         llvm::all_of(llvm::drop_begin(All), [](const Line &Each) {
           return Each.Depth || StringRef(Each.Text).starts_with("}");
         });
}

/// The least nested space after a comma or an operator, or zero.
static size_t findBreak(StringRef Text, size_t Room) {
  size_t Best = 0;
  int Depth = 0, BestCost = 0;
  for (size_t I = 1; I < Text.size() && (I <= Room || !Best); ++I) {
    char C = Text[I - 1];
    if (C == '"')
      for (; I < Text.size() && Text[I] != '"'; ++I)
        I += Text[I] == '\\';
    if (C == '"')
      ++I;
    Depth +=
        int(StringRef("([{").contains(C)) - int(StringRef(")]}").contains(C));
    if (I >= Text.size() || Text[I] != ' ' || I < Room / 3 ||
        !StringRef(",+-*/&|?:;").contains(C))
      continue;
    int Cost = 2 * Depth + int(C == '*' || C == '/');
    if (!Best || Cost <= BestCost) {
      Best = I;
      BestCost = Cost;
    }
  }
  return Best;
}

static void wrap(StringRef Text, size_t Indent, std::string &Out) {
  auto Room = [&] { return std::max(Width, Indent + MinRoom) - Indent; };
  if (Text.size() <= Room() || Text.starts_with("//")) {
    Out.append(Text.empty() ? 0 : Indent, ' ');
    for (char C : Text)
      if (C != '\n' || Out.back() != '(')
        Out += C == '\n' ? ' ' : C;
    Out += '\n';
    return;
  }
  for (size_t Continued = Indent + 4; !Text.empty(); Indent = Continued) {
    StringRef Part = Text.split('\n').first;
    if (size_t At = Part.size() > Room() ? findBreak(Part, Room()) : 0)
      Part = Part.take_front(At);
    Out.append(Indent, ' ').append(Part).push_back('\n');
    Text = Text.substr(Part.size() + 1);
  }
}

std::string Lines::str() const {
  std::string Out;
  for (const Line &Each : All)
    wrap(Each.Text, size_t(2) * Each.Depth, Out);
  return Out;
}
