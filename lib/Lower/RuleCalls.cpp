//===- RuleCalls.cpp - Calls of a rule's functions as C++ -----------------===//

#include "IR/Rule.h"
#include "Lower/Lower.h"
#include "Lower/Speller.h"

using namespace cuclad;

void Speller::beginCall(Op &O) {
  Holes Hole;
  SmallVector<std::string> Buffers;
  for (ArrayRef<Value *> Each = O.operands(); !Each.empty();
       Each = Each.drop_front(BufferOperand::Count)) {
    auto Has = [&](BufferOperand::Kind Part) { return !Each[Part]->equals(0); };
    std::string Text = "clad::Operand(" + Hole(Each[BufferOperand::Primal]);
    if (Has(BufferOperand::Shadow))
      Text += ", " + Hole(Each[BufferOperand::Shadow]);
    Text += Has(BufferOperand::MayChange) ? ").mayChange()" : ")";
    if (Value *Whole = Each[BufferOperand::Variable];
        Has(BufferOperand::Variable))
      Text += ".within(" + Hole(Whole) + ", " +
              std::to_string(Whole->Ty->Element->Size) + ")";
    if (Has(BufferOperand::IsWorkspace))
      Text += ".workspace()";
    if (Has(BufferOperand::NeedsAdjoint))
      Text += ".needsAdjoint()";
    Buffers.push_back(Text);
  }
  setClass(O, "clad::Call");
  replace(O,
          expand("{calls}.begin({where}, {message}, {reversed},\n", O) + "{" +
              list(Buffers) + "})",
          Hole);
}

/// A rule takes `this` as a pointer, and other objects as the function does.
static char signFor(const Parameter &Param) {
  return Param.How == Passing::Scalar || Param.IsThis ? '$' : '@';
}

/// A call of \p Name with the record and the user's arguments.
static std::string invoke(StringRef Name, const Op &O, Holes &Hole) {
  SmallVector<std::string> Arguments = {Hole(O.operands().back(), '@')};
  for (unsigned I = firstRuleArgument(*O.Target); I + 1 < O.operands().size();
       ++I)
    Arguments.push_back(Hole(O.operand(I), signFor(O.Target->Parameters[I])));
  return escapePattern(Name) + "(" + list(Arguments) + ")";
}

void Speller::callEffects(Op &O) {
  Holes Hole;
  std::string Pattern = invoke(O.Target->Custom->Effects, O, Hole);
  replace(O, Pattern, Hole);
}

void Speller::callForward(Op &O) {
  Holes Hole{llvm::to_vector_of<Value *>(O.operands().drop_back())};
  std::string Pattern = invoke(O.Target->Custom->Forward, O, Hole);
  if (firstRuleArgument(*O.Target))
    Pattern = "::new ((void *)$0) auto(" + Pattern + ")";
  replace(O, Pattern, Hole);
}

void Speller::callLaunch(Op &O) {
  O.Pattern = hole(O.operands().size() - 1, '#') + "launched(" +
              O.Target->pattern() + ")";
}

void Speller::callPullback(Op &O) {
  const Rule &Given = *O.Target->Custom;
  ArrayRef<Parameter> Parameters = O.Target->Parameters;
  bool Launches = Given.launchesPullback();
  // An imported pullback takes the IR's own operands.
  std::string Signs;
  if (!Given.IsImported) {
    unsigned First = firstRuleArgument(*O.Target);
    Signs.append(Given.TakesCall, '@');
    for (const Parameter &Param : Parameters.drop_front(First))
      Signs += signFor(Param);
    if (First && !Launches && Given.hasAdjointFor(Parameters[0].Ty))
      Signs += '@';
  }
  Signs.resize(O.operands().size(), '$');
  if (Given.State)
    Signs.back() = '@';
  SmallVector<std::string> Holes;
  for (auto [I, Sign] : llvm::enumerate(Signs))
    Holes.push_back(hole(I, Sign));

  ArrayRef<std::string> Arguments = Holes;
  O.Pattern = escapePattern(Given.IsImported ? sidedName(O.FunctionName, Where)
                                             : O.FunctionName);
  if (Launches) {
    ArrayRef<std::string> Sizes = Arguments.take_back(LaunchArguments);
    Arguments = Arguments.drop_back(LaunchArguments);
    O.Pattern += "<<<dim3(" + list(Sizes.slice(LaunchGrid, 3)) + "), dim3(" +
                 list(Sizes.slice(LaunchBlock, 3)) + "), " +
                 list(Sizes.take_back(2)) + ">>>";
  }
  O.Pattern += "(" + list(Arguments) + ")";
}

std::string cuclad::declareImported(const Op &Call, Side Where) {
  SmallVector<std::string> Types;
  for (Value *V : Call.operands())
    Types.push_back(V->Ty->spell());
  return std::string("extern \"C\" ") +
         (Where == Side::Host ? "" : "__device__ ") + "void " +
         sidedName(Call.FunctionName, Where) + "(" + list(Types) + ");\n";
}
