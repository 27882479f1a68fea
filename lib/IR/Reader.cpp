//===- Reader.cpp - Attributes from text ----------------------------------===//

#include "IR/Reader.h"

using namespace cuclad;

std::string cuclad::suggest(StringRef Name, ArrayRef<StringRef> Known) {
  auto Distance = [&](StringRef Each) {
    return Name.edit_distance_insensitive(Each);
  };
  const StringRef *Best =
      llvm::min_element(Known, [&](StringRef A, StringRef B) {
        return Distance(A) < Distance(B);
      });
  return Best != Known.end() && Distance(*Best) <= Name.size() / 3 + 1
             ? "; did you mean '" + Best->str() + "'?"
             : "";
}

void Reader::unknown(const Token &Name, StringRef Noun,
                     ArrayRef<StringRef> Known) {
  constexpr size_t MaxListed = 8;
  if (Name.TheKind != Token::Word && Name.TheKind != Token::Name) {
    Position -= Name.TheKind != Token::End;
    return expected(
        "the name of " +
        llvm::Twine(StringRef("aeiou").contains(Noun[0]) ? "an " : "a ") +
        Noun);
  }
  std::string Advice = suggest(Name.Text, Known);
  if (Advice.empty() && !Known.empty() && Known.size() <= MaxListed)
    Advice = "; there are " + llvm::join(Known, ", ");
  fail(Name, "unknown " + Noun + " '" + Name.Text + "'" + Advice);
}

template <class T> T *Reader::lookUp(llvm::StringMap<T *> &In, StringRef Noun) {
  const Token &Name = take();
  T *Found = In.lookup(Name.Text);
  if (!Found) {
    SmallVector<StringRef> Known(In.keys());
    llvm::sort(Known);
    unknown(Name, Noun, Known);
  }
  return Found;
}

void Reader::list(StringRef Open, StringRef Close,
                  llvm::function_ref<void()> Each) {
  expect(Open);
  if (accept(Close))
    return;
  do
    Each();
  while (accept(","));
  expect(Close);
}

void Reader::read(bool &Into) {
  Into = accept("true");
  if (!Into && !accept("false"))
    expected("'true' or 'false'");
}

void Reader::read(std::string &Into) {
  if (peek().TheKind == Token::String)
    Into = take().contents();
  else
    expected("a string");
}

void Reader::read(StringRef &Into) {
  std::string Text;
  read(Text);
  Into = M.save(std::move(Text));
}

void Reader::read(llvm::SmallBitVector &Into) {
  SmallVector<bool> Bits;
  read(Bits);
  Into.clear();
  for (const bool Bit : Bits)
    Into.push_back(Bit);
}

void Reader::read(const Type *&Into) { Into = type(); }

void Reader::read(const Symbol *&Into) { Into = lookUp(Symbols, "global"); }

void Reader::read(Callee *&Into) { Into = lookUp(Callees, "callee"); }

void Reader::read(const Rule *&Into) {
  Rule &Made = M.newRule();
  read(Made);
  Into = &Made;
}

void Reader::read(Op *&Into) {
  Into = accept("erased") ? &Ctx.newOp(Opcode::Yield, {})
                          : lookUp(Labels, "label");
}

const Type *Reader::type() {
  const Type *Ty = nullptr;
  for (auto [Name, Builtin] : builtinTypes(Ctx))
    if (!Ty && accept(Name))
      Ty = Builtin;
  if (!Ty)
    Ty = lookUp(Types, "type");
  while (Ty) {
    const bool Const = accept("const"), Volatile = accept("volatile");
    if (Const || Volatile || at("*")) {
      expect("*");
      Ty = Ctx.pointerTo(Ty, Const, Volatile);
    } else if (accept("[")) {
      uint64_t Count = 0;
      read(Count);
      expect("]");
      Ty = Ctx.arrayOf(Ty, Count);
    } else {
      return Ty;
    }
  }
  return Ctx.Void;
}

Value *Reader::literal() {
  if (at("true") || at("false"))
    return Ctx.boolean(take().Text == "true");
  if (accept("undefined")) {
    expect(":");
    return Ctx.undefined(type());
  }
  if (peek().TheKind != Token::Number && !at("inf") && !at("nan")) {
    expected("a value");
    return Ctx.undefined(Ctx.Int);
  }
  const Token &Number = take();
  int64_t Integer = 0;
  const bool IsInteger = !Number.Text.getAsInteger(10, Integer);
  const Type *Ty = accept(":") ? type() : IsInteger ? Ctx.Int : Ctx.Double;
  const std::string Digits = Number.Text.str();
  char *End = nullptr;
  const long double Real = std::strtold(Digits.c_str(), &End);
  if (Ty->isReal() && !*End)
    return Ctx.real(Ty, Real);
  if (IsInteger && Ty->Size && !Ty->isAggregate() && !Ty->isVoid())
    return Ctx.constant(Ty, Integer);
  fail(Number, "'" + Digits + "' is no value of type '" + Ty->describe() + "'");
  return Ctx.undefined(Ty);
}
