//===- Printer.cpp - From the IR to its text ------------------------------===//

#include "IR/Printer.h"

#include "IR/Lexer.h"
#include "IR/Writer.h"

using namespace cuclad;

namespace {

class Printer {
public:
  Printer(Context &Ctx, const PrintHooks &Hooks) : W(Ctx), Hooks(Hooks) {}

  void global(const Symbol &Sym);
  void callee(Callee &Target);
  void function(Function &F);
  /// All that has been printed, after the types that it needs.
  std::string withTypes();

  std::string Out;

private:
  void type(const Type &Ty);
  void parameters(ArrayRef<Parameter> All, ArrayRef<Value *> Values);
  void definitions(ArrayRef<Value *> Values);
  void operation(Op &O, unsigned Depth);
  void region(Region &R, unsigned Depth);

  Writer W;
  const PrintHooks &Hooks;
  llvm::DenseSet<const Type *> Declared;
  std::string LastPlace;
};

} // namespace

void Printer::type(const Type &Ty) {
  if (!W.Types.contains(&Ty) || !Declared.insert(&Ty).second)
    return;
  // The parser wants a record's parts first, so that none can contain itself.
  for (const Field &Part : Ty.Fields) {
    W.write(Part.Ty);
    type(*Part.Ty->innermost());
  }
  const std::string Label = W.write(&Ty);
  NamedType Own{Ty, Ty.spell(), Ty.describe()}, Usual;
  if (Own.Description == Own.Name)
    Own.Description.clear();
  Usual.Name = Token{Token::Name, Label, 0}.contents();
  Out += "type " + Label + ": " + W.write(Ty.TheKind);
  Out += W.attributes(Own, Usual);
  if (!Ty.Fields.empty()) {
    Out += " {\n";
    for (const Field &Part : Ty.Fields) {
      Out += "  " + spellName(Part.Name) + ": " + W.write(Part.Ty);
      Out += W.attributes(Part) + "\n";
    }
    Out += "}";
  }
  Out += "\n";
}

std::string Printer::withTypes() {
  const std::string Rest = std::exchange(Out, "");
  // Each may mention more.
  for (size_t I = 0; I < W.Types.size(); ++I)
    type(*W.Types[I]);
  return StringRef(Out + Rest).ltrim('\n').str();
}

void Printer::global(const Symbol &Sym) {
  Out += "global " + W.write(&Sym) + ": " + W.write(Sym.Ty);
  Out += W.attributes(Sym) + "\n";
}

/// \p Values are those of the body, if there is one.
void Printer::parameters(ArrayRef<Parameter> All, ArrayRef<Value *> Values) {
  NameTable Unused('%');
  Out += "(";
  for (auto [I, P] : llvm::enumerate(All)) {
    const Parameter Usual{Values.empty() ? P.Name : Values[I]->Name,
                          Values.empty() ? P.Ty : Values[I]->Ty};
    Out += I ? ", " : "";
    Out += Values.empty() ? Unused.of(&P, P.Name) : W.value(Values[I]);
    Out += ": " + W.write(Usual.Ty);
    Out += W.attributes(P, Usual);
  }
  Out += ")";
}

void Printer::callee(Callee &Target) {
  const PlainCallee Whole(Target);
  if (Whole.Body)
    W.enter(*Whole.Body);
  Out += (Whole.IsKernel ? "\nkernel " : "\ncallee ") + W.write(&Target);
  parameters(Whole.Parameters,
             Whole.Body ? Whole.Body->Params : ArrayRef<Value *>());
  Out += W.attributes(Whole);
  if (Whole.Body)
    region(*Whole.Body->Body, 0);
  Out += "\n";
}

void Printer::function(Function &F) {
  W.enter(F);
  SmallVector<Parameter> All;
  for (auto [V, How] : llvm::zip(F.Params, F.Passings))
    All.push_back({V->Name, V->Ty, How});
  Out += "\nfunction @" + spellName(F.Name);
  parameters(All, F.Params);
  if (Hooks.Attributes)
    Out += Hooks.Attributes(F, W);
  region(*F.Body, 0);
  Out += "\n";
}

void Printer::definitions(ArrayRef<Value *> Values) {
  for (auto [I, V] : llvm::enumerate(Values)) {
    Out += (I ? ", " : "") + W.value(V);
    Out += ": " + W.write(V->Ty);
  }
}

void Printer::operation(Op &O, unsigned Depth) {
  Out.append(2 * Depth, ' ');
  if (const std::string Label = W.labelOf(O); !Label.empty())
    Out += Label + " ";
  definitions(O.Results);
  Out += (O.Results.empty() ? "" : " = ") + nameOf(O.Code).str();
  OpAttributes Usual;
  Usual.Effects = defaultEffectOf(O.Code);
  // These two come before the operands, and so not among the attributes.
  Usual.Target = O.Target;
  Usual.Sym = O.Sym;
  if (O.Target)
    Out += " " + W.write(O.Target);
  if (O.Sym)
    Out += " " + W.write(O.Sym);
  for (auto [I, V] : llvm::enumerate(O.operands()))
    Out += (I ? ", " : " ") + W.value(V);
  if (!O.Args.empty()) {
    Out += " as ";
    definitions(O.Args);
  }
  Out += W.attributes<OpAttributes>(O, Usual);
  if (Hooks.Place && O.Regions.empty())
    if (std::string Place = Hooks.Place(O.Where); Place != LastPlace)
      Out += "  // " + spellName(LastPlace = std::move(Place));
  for (Region *R : O.Regions)
    region(*R, Depth);
  Out += "\n";
}

void Printer::region(Region &R, unsigned Depth) {
  Out += " {\n";
  for (Op &O : R.Ops)
    if (&O != &R.yield() || !O.operands().empty())
      operation(O, Depth + 1);
  Out.append(2 * Depth, ' ') += "}";
}

std::string cuclad::printModule(const Module &M, const PrintHooks &Hooks) {
  Printer P(M.Ctx, Hooks);
  if (!M.Globals.empty())
    P.Out += "\n";
  for (const Symbol *Sym : M.Globals)
    P.global(*Sym);
  for (Callee *Target : M.Callees)
    P.callee(*Target);
  for (Function *F : M.Functions)
    P.function(*F);
  return P.withTypes();
}

std::string cuclad::dump(Function &F) {
  const PrintHooks None;
  Printer P(*F.Ctx, None);
  P.function(F);
  return P.Out;
}
