//===- Lower.cpp - From operations to calls of the run time ---------------===//

#include "Lower/Lower.h"

#include "Lower/Speller.h"
#include "Normalize/Passes.h"

using namespace cuclad;

std::string Speller::expand(StringRef Row, const Op &O) {
  auto Field = [&](StringRef Key) -> std::string {
    if (unsigned First = 0; !Key.consumeInteger(10, First))
      return holesFrom(First, O);
    if (Key == "type" || Key == "result")
      return escapePattern(
          (Key == "type" ? O.ElementType : O.result()->Ty)->spell());
    if (Key == "function")
      return O.FunctionName;
    if (Key == "capacity")
      return std::to_string(O.Capacity);
    if (Key == "reversed")
      return O.IsReversed ? "true" : "false";
    if (Key == "where")
      return literal(Source.describe(O.Where));
    if (Key == "message" || Key == "name")
      return literal(Key == "name" ? O.operand(0)->Name : O.Message);
    assert((Key == "run" || Key == "calls") && "a row has an unknown field");
    UsesRun = true;
    UsesCalls |= Key == "calls";
    return "_" + Key.str();
  };
  std::string Pattern;
  while (!Row.empty()) {
    auto [Plain, Rest] = Row.split('{');
    auto [Key, After] = Rest.split('}');
    Pattern += Plain.str() + (Key.empty() ? "" : Field(Key));
    Row = After;
  }
  return Pattern;
}

void Speller::setClass(Op &O, StringRef Row) {
  O.result()->Ty =
      Ctx.pointerTo(Ctx.namedType(Type::Record, expand(Row, O), 1));
}

void Speller::replace(Op &O, std::string Pattern, const Holes &Filled) {
  O.Code = Opcode::Verbatim;
  O.Pattern = std::move(Pattern);
  while (!O.operands().empty())
    O.removeOperand(O.operands().size() - 1);
  for (Value *V : Filled.Operands)
    O.addOperand(V);
}

/// `clad::shfl_xor_pullback` for `__shfl_xor_sync`.
void Speller::shufflePullback(Op &O) {
  StringRef Kind = O.FunctionName;
  Kind.consume_front("__");
  Kind.consume_back("_sync");
  O.Pattern = "clad::" + Kind.str() + "_pullback<$4>($0, $1, $2, $3)";
}

void Speller::lanesAdd(Op &O) {
  SmallVector<std::string> Runs;
  for (auto [I, V] : llvm::enumerate(O.operands()))
    if (V->Ty->isPointer())
      Runs.push_back(expand("clad::words<{type}>(", O) + hole(I));
    else
      Runs.back() += ", " + hole(I);
  O.Pattern = std::string("clad::lanes_add<clad::Lanes::") +
              (O.is(RuntimeCall::LanesAddAgreeing)    ? "Agree"
               : O.is(RuntimeCall::LanesAddDiffering) ? "Differ"
                                                      : "Anywhere") +
              ">(" + llvm::join(Runs, "), ") + "))";
}

void Speller::handOver(Op &O) {
  SmallVector<std::string> Pointers, Arguments;
  for (auto [I, How] : llvm::enumerate(F.Passings))
    Arguments.push_back(How == Passing::Scalar ? hole(I)
                        : How == Passing::Reference
                            ? hole(I, '@')
                            : "clad::moved(" + hole(I, '@') + ")");
  for (size_t I = F.Params.size(); I < O.operands().size(); I += 3)
    Pointers.push_back("{" + hole(I) + ", " + hole(I + 1) +
                       (O.operand(I + 2)->equals(1) ? ", true}" : "}"));
  O.Pattern = expand("if ({run}.outside.shareMemory(", O) + "{" +
              list(Pointers) + "}))\nreturn " + O.FunctionName + "(" +
              list(Arguments) + ")";
}

void Speller::runtimeCall(Op &O) {
  switch (O.Calls) {
  case RuntimeCall::None:
    return;
#define SPELLING(Name, Row)                                                    \
  case RuntimeCall::Name:                                                      \
    O.Pattern = expand(Row, O);                                                \
    return;
#define OBJECT(Name, Class, Row)                                               \
  case RuntimeCall::Name:                                                      \
    O.Pattern = expand(Row, O);                                                \
    return setClass(O, Class);
#define METHOD(Name, Method)                                                   \
  case RuntimeCall::Name:                                                      \
    return Method(O);
#include "Lower/Spellings.def"
  }
}

void Speller::spell(Op &O) {
  switch (O.Code) {
  case Opcode::Alloc:
  case Opcode::Free:
  case Opcode::Copy:
  case Opcode::Fill:
  case Opcode::ShadowOf:
    O.Pattern = memoryCall(O);
    return;
  case Opcode::Loop:
    if (O.IsParallel && Where == Side::Host)
      shareOut(O);
    return;
  case Opcode::Guard:
    O.Pattern = expand("#0watch($1, {run})", O);
    return;
  case Opcode::Push:
    O.Pattern = isInSharedLoop(O) ? "_clad_lane.push($1)" : "#0push($1)";
    return;
  case Opcode::Pop:
    O.Pattern = expand(isInSharedLoop(O) ? "_clad_lane.pop<{result}>()"
                                         : "#0pop<{result}>()",
                       O);
    return;
  case Opcode::CopyAdjoint:
    return copyAdjoint(O);
  case Opcode::LaunchPullback:
    return launchPullback(O);
  case Opcode::CallPullback:
    return callPullback(O);
  default:
    return runtimeCall(O);
  }
}

void Speller::spellAll() {
  SmallVector<Op *> Launches = collect(*F.Body, Opcode::RecordLaunch);
  for (Op *Launch : Launches)
    recordLaunch(*Launch);
  // Launches of one shape share their `dim3`.
  if (!Launches.empty()) {
    simplify(F);
    removeDeadCode(F);
  }
  for (Op *O : collect(*F.Body, [](Op &) { return true; }))
    spell(*O);

  for (Value *Param : F.Params)
    if (Param->Ty == Ctx.KernelContext)
      Param->Ty = Ctx.namedType(Type::Handle, "clad::KernelContext", 0);
  Builder End(Ctx, F.Body->yield());
  if (UsesLanes)
    End.atStart(*F.Body).verbatim("clad::SharedTape _clad_lanes");
  if (UsesCalls)
    End.atStart(*F.Body).verbatim("clad::Calls _calls(_run)");
  if (UsesRun) {
    End.atStart(*F.Body).verbatim("clad::Run _run");
    End.verbatim("_run.finish()");
  }
}

void cuclad::lowerToRuntime(Function &F, Side Where, Reporter &Source) {
  Speller(F, Where, Source).spellAll();
}
