//===- Parser.cpp - From text to the IR -----------------------------------===//

#include "IR/Parser.h"

#include "IR/Reader.h"
#include "IR/Verifier.h"

#include "llvm/ADT/DenseSet.h"

using namespace cuclad;

namespace {

class Parser : public Reader {
public:
  using Reader::Reader;
  void parse(AttributeHook Hook);

private:
  const Token &name(char Sigil, StringRef Noun);
  void endLine();
  void declareNames();
  void declareType(const Token &Name);
  void typeDefinition();
  void global();
  void callee();
  void function(AttributeHook Hook);
  std::vector<Parameter> parameters(Function &F);
  void body(Function &F);
  void define(const Token &Name, Value *V);
  Value *operand();
  Opcode opcode();
  void operation(Region &R);
  void region(Region &R);

  llvm::StringMap<Value *> Values;
  /// Records whose fields have been read.
  llvm::DenseSet<const Type *> Complete;
  SmallVector<Function *> Bodies;
  unsigned Depth = 0;
};

} // namespace

const Token &Parser::name(char Sigil, StringRef Noun) {
  if (!peek().isName(Sigil) || peek().Text.size() == 1)
    expected("'" + llvm::Twine(Sigil) + "' and the name of " + Noun);
  return take();
}

void Parser::endLine() {
  if (!skipLineEnds() && !atEnd() && !at("}"))
    expected("the end of the line");
}

void Parser::declareType(const Token &Name) {
  NamedType Read;
  Read.Name = Name.contents();
  expect(":");
  read(Read.TheKind);
  if (Read.isPointer() || Read.isArray())
    fail(Name, "pointers and arrays need no declaration: write 'T*' or 'T[4]'");
  attributes(Read);
  Read.Namer = [Text = Read.Name] { return Text; };
  if (!Read.Description.empty())
    Read.Describer = [Text = Read.Description] { return Text; };
  Types[Name.Text] = &Ctx.newNamedType(Read);
}

/// A first pass, so that a name may be used before its definition.
void Parser::declareNames() {
  while (!atEnd()) {
    const StringRef Keyword = take().Text;
    const bool IsCallee = Keyword == "callee" || Keyword == "kernel";
    if (!((IsCallee || Keyword == "global") && peek().isName('@')) &&
        !(Keyword == "type" && peek().isName('!')))
      continue;
    const Token &Name = take();
    if (Types.contains(Name.Text) || Symbols.contains(Name.Text) ||
        Callees.contains(Name.Text))
      fail(Name, "'" + Name.Text + "' is defined twice");
    if (IsCallee)
      M.Callees.insert(Callees[Name.Text] = &M.newCallee());
    else if (Keyword == "global")
      M.Globals.insert(Symbols[Name.Text] = Ctx.newSymbol({}));
    else
      declareType(Name);
  }
  Position = 0;
}

void Parser::typeDefinition() {
  Type *Ty = Types.lookup(name('!', "a type").Text);
  // The first pass has read the heading.
  NamedType Again;
  expect(":");
  read(Again.TheKind);
  attributes(Again);
  if (Ty && accept("{")) {
    for (skipLineEnds(); !accept("}") && !Error; endLine()) {
      const Token &Name = peek();
      if (Name.TheKind != Token::Word && Name.TheKind != Token::String)
        return expected("the name of a field");
      Field &Part =
          Ty->Fields.emplace_back(Field{take().contents(), Ctx.Void, 0});
      expect(":");
      read(Part.Ty);
      attributes(Part);
      if (const Type *Inner = Part.Ty->innermost();
          Inner->isRecord() && !Complete.contains(Inner))
        fail(Name, "'" + Inner->describe() +
                       "' must be defined before a record that contains it");
    }
  }
  Complete.insert(Ty);
}

void Parser::global() {
  const Token &Name = name('@', "a global");
  if (Symbol *Sym = Symbols.lookup(Name.Text)) {
    Sym->Name = Name.contents();
    expect(":");
    read(Sym->Ty);
    attributes(*Sym);
  }
}

void Parser::define(const Token &Name, Value *V) {
  V->Name = Name.contents();
  if (!Values.try_emplace(Name.Text, V).second)
    fail(Name, "'" + Name.Text + "' is defined twice");
}

std::vector<Parameter> Parser::parameters(Function &F) {
  std::vector<Parameter> All;
  Values.clear();
  Labels.clear();
  list("(", ")", [&] {
    const Token &Name = name('%', "a parameter");
    expect(":");
    const Type *Ty = type();
    Parameter &P = All.emplace_back(Parameter{Name.contents(), Ty});
    attributes(P);
    if (P.How != Passing::Scalar && !P.Ty->isPointer())
      fail(Name, "only a pointer can stand for a reference or an object");
    define(Name, F.addParam({P.Name, Ty, P.How}));
  });
  return All;
}

void Parser::body(Function &F) {
  region(*F.Body);
  Bodies.push_back(&F);
}

void Parser::callee() {
  const bool IsKernel = take().Text == "kernel";
  const Token &Name = name('@', "a callee");
  PlainCallee *Target = Callees.lookup(Name.Text);
  if (!Target)
    return;
  Target->Name = Name.contents();
  Target->IsKernel = IsKernel;
  Function &F = Ctx.newFunction(Target->Name, {Name.Line});
  Target->Parameters = parameters(F);
  attributes(*Target);
  if (at("{"))
    body(*(Target->Body = &F));
}

void Parser::function(AttributeHook Hook) {
  const Token &Name = name('@', "a function");
  Function &F = Ctx.newFunction(Name.contents(), {Name.Line});
  M.Functions.push_back(&F);
  parameters(F);
  Hook(F, *this);
  body(F);
}

Value *Parser::operand() {
  if (!peek().isName('%'))
    return literal();
  const Token &Name = take();
  if (Value *Known = Values.lookup(Name.Text))
    return Known;
  fail(Name, "'" + Name.Text + "' is not defined before this use");
  return Ctx.undefined(Ctx.Int);
}

Opcode Parser::opcode() {
  static constexpr StringRef Names[] = {
#define OPCODE(Name, ...) #Name,
#include "IR/Opcodes.def"
  };
  const Token &Name = take();
  const StringRef *Found = llvm::find(Names, Name.Text);
  if (Found != std::end(Names))
    return static_cast<Opcode>(Found - Names);
  unknown(Name, "operation", Names);
  return Opcode::Comment;
}

/// ^label %result: type = Opcode @target %operand as %arg: type <...> {...}
void Parser::operation(Region &R) {
  auto Definitions = [&] {
    SmallVector<std::pair<const Token *, const Type *>> Found;
    do {
      const Token &Name = name('%', "a value");
      expect(":");
      Found.emplace_back(&Name, type());
    } while (accept(","));
    return Found;
  };
  const Token &First = peek();
  const Token *Label = First.isName('^') ? &take() : nullptr;
  decltype(Definitions()) Results;
  if (peek().isName('%')) {
    Results = Definitions();
    expect("=");
  }
  const Opcode Code = opcode();
  Op &O = Code == Opcode::Yield ? R.yield() : Ctx.newOp(Code, {});
  O.Where = {First.Line};
  if (Code != Opcode::Yield)
    O.moveBefore(R.yield());
  if (Label && !Labels.try_emplace(Label->Text, &O).second)
    fail(*Label, "'" + Label->Text + "' is defined twice");

  while (peek().isName('@'))
    if (Symbols.contains(peek().Text) || O.is(Opcode::Global))
      read(O.Sym);
    else
      read(O.Target);
  if (!peek().Text.empty() && peek().TheKind != Token::Sign && !at("as"))
    do
      O.addOperand(operand());
    while (accept(","));
  if (accept("as"))
    for (auto [Name, Ty] : Definitions())
      define(*Name, Ctx.addArg(O, Ty));
  attributes<OpAttributes>(O);
  while (at("{"))
    region(Ctx.addRegion(O));
  for (auto [Name, Ty] : Results)
    define(*Name, Ctx.addResult(O, Ty));

  endLine();
  if (Code == Opcode::Yield && !at("}"))
    expected("'}' after a Yield");
}

void Parser::region(Region &R) {
  // All passes recurse as deep.
  constexpr unsigned MaxDepth = 2000;
  if (++Depth > MaxDepth)
    fail(peek(),
         "regions are nested more than " + llvm::Twine(MaxDepth) + " deep");
  expect("{");
  skipLineEnds();
  while (!at("}") && !atEnd())
    operation(R);
  expect("}");
  --Depth;
}

void Parser::parse(AttributeHook Hook) {
  declareNames();
  for (skipLineEnds(); !atEnd(); endLine()) {
    if (accept("type"))
      typeDefinition();
    else if (accept("global"))
      global();
    else if (at("callee") || at("kernel"))
      callee();
    else if (accept("function"))
      function(Hook);
    else
      expected("'type', 'global', 'callee', 'kernel' or 'function'");
  }
  for (Function *F : Bodies)
    if (std::optional<Fault> Found = Error ? std::nullopt : findMisshapen(*F))
      Error = {unsigned(Found->At->Where.Raw), Found->Message};
}

std::optional<SyntaxError> cuclad::parseModule(Module &Into, StringRef Text,
                                               unsigned FirstLine,
                                               AttributeHook Hook) {
  Parser P(Into, Text, FirstLine);
  P.parse(Hook);
  return P.Error;
}
