#include "Ptx/Lower.h"

#include "Device/Hooks.h"
#include "Ptx/Emitter.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace cuclad::sim::ptx {

namespace {
/// An intrinsic, by its name after "llvm.nvvm.", and the PTX that it stands
/// for. Results are numbered first, and then arguments.
struct Spelling {
  const char *Pattern;
  const char *Assembly;
};
} // namespace

// clang-format off
static constexpr Spelling Spellings[] = {
    {R"(read\.ptx\.sreg\.lanemask\.(..))", R"(mov.u32 $0, %lanemask_\1)"},
    {R"(read\.ptx\.sreg\.(.*))", R"(mov.u64 $0, %\1)"},
    {R"(barrier\.cta\.(sync.*)\.all)", R"(barrier.\1 $0)"},
    {R"(barrier\.cta\.(sync.*)\.count)", R"(barrier.\1 $0, $1)"},
    {R"(barrier\.cta\.(red.*)\.all)", R"(barrier.\1 $0, $1, $2)"},
    {R"(barrier\.cta\.(red.*)\.count)", R"(barrier.\1 $0, $1, $2, $3)"},
    {R"(bar\.warp\.sync)", "bar.warp.sync $0"},
    {R"(shfl\.(sync\..*32)p)", R"(shfl.\1 $0|$1, $3, $4, $5, $2)"},
    {R"(shfl\.(sync\..*))", R"(shfl.\1 $0, $2, $3, $4, $1)"},
    {R"(match\.all\.sync\.(.*)p)", R"(match.all.sync.\1 $0|$1, $3, $2)"},
    {R"((vote\..*\.sync|match\.any\.sync.*))", R"(\1 $0, $2, $1)"},
    {R"(redux\.sync\.u(min|max))", R"(redux.sync.\1.u32 $0, $1, $2)"},
    {R"(redux\.sync\.(add|min|max|and|or|xor))", R"(redux.sync.\1.s32 $0, $1, $2)"},
    {R"(activemask)", "activemask.b32 $0"},
    {R"((membar\..*|nanosleep))", R"(\1)"},
    {R"((isspacep\.[a-z]*))", R"(\1 $0, $1)"},
    {R"(atomic\.cas\.gen\.i\.[a-z]*\.([^.]*).*)", R"(atom.cas.\1 $0, [$1], $2, $3)"},
    {R"(atomic\.([a-z]*)\.gen\..\.[a-z]*\.([^.]*).*)", R"(atom.\1.\2 $0, [$1], $2)"},
    {R"(cp\.async\.(c.)\.shared\.global\.([0-9]*))", R"(cp.async.\1.shared.global [$0], [$1], \2)"},
    {R"(cp\.async\.(c.)\.shared\.global\.([0-9]*)\.s)", R"(cp.async.\1.shared.global [$0], [$1], \2, $2)"},
    {R"(cp\.async\.(commit|wait)\.(group|all))", R"(cp.async.\1_\2)"},
    {R"(prmt)", "prmt.b32 $0, $1, $2, $3"},
    {R"(fns)", "fns.b32 $0, $1, $2, $3"},
    {R"(mulhi\.(.*))", R"(mul.hi.\1 $0, $1, $2)"},
    {R"(mul24\.(.*))", R"(mul24.lo.\1 $0, $1, $2)"},
    {R"(lohi\.i2d)", "mov.b64 $0, {$1, $2}"},
    {R"(d2i\.lo)", "mov.b64 {$0, _}, $1"},
    {R"(d2i\.hi)", "mov.b64 {_, $0}, $1"},
    {R"((d|f|u?i|u?ll)2(d|f|h|u?i|u?ll)\.(r.).*)", R"(cvt.\3.\2.\1 $0, $1)"},
    {R"(floor.*\.(f|d))", R"(cvt.rmi.\1.\1 $0, $1)"},
    {R"(ceil.*\.(f|d))", R"(cvt.rpi.\1.\1 $0, $1)"},
    {R"(trunc.*\.(f|d))", R"(cvt.rzi.\1.\1 $0, $1)"},
    {R"(round.*\.(f|d))", R"(cvt.rni.\1.\1 $0, $1)"},
    {R"(saturate.*\.(f|d))", R"(cvt.sat.\1.\1 $0, $1)"},
    {R"(f(abs\..*))", R"(\1 $0, $1)"},
    {R"(f((min|max)(\.ftz)?\.(f|d)))", R"(\1 $0, $1, $2)"},
    {R"(((rcp|sqrt|rsqrt|sin|cos|ex2|lg2)\..*))", R"(\1 $0, $1)"},
    {R"(((add|mul|div)\..*))", R"(\1 $0, $1, $2)"},
    {R"(((fma|sad)\..*))", R"(\1 $0, $1, $2, $3)"},
    // LLVM 19 has these too.
    {R"(barrier0)", "bar.sync 0"},
    {R"(barrier0\.(and|or))", R"(bar.red.\1.pred $0, 0, $1)"},
    {R"(barrier0\.popc)", "bar.red.popc.u32 $0, 0, $1"},
    {R"((bar\.sync|barrier\.n))", "bar.sync $0"},
    {R"(barrier)", "bar.sync $0, $1"},
    {R"(barrier\.sync)", "barrier.sync $0"},
    {R"(barrier\.sync\.cnt)", "barrier.sync $0, $1"},
    {R"(bitcast\.(f2i|i2f))", "mov.b32 $0, $1"},
    {R"(bitcast\.(d2ll|ll2d))", "mov.b64 $0, $1"},
    {R"(atomic\.load\.(inc|dec)\.32.*)", R"(atom.\1.u32 $0, [$1], $2)"},
};
// clang-format on

/// Returns the empty string for an intrinsic that the simulator lacks.
static std::string spell(StringRef Name) {
  static auto *Known = new StringMap<std::string>;
  auto [Entry, IsNew] = Known->try_emplace(Name);
  if (IsNew)
    for (const Spelling &Row : Spellings) {
      const Regex Pattern(std::string("^") + Row.Pattern + "$");
      if (Pattern.match(Name)) {
        Entry->second = Pattern.sub(Row.Assembly, Name);
        break;
      }
    }
  return Entry->second;
}

static std::string operandName(size_t Index) {
  return "$" + std::to_string(Index);
}

static SmallVector<llvm::Type *> resultTypes(llvm::Type *Returned) {
  if (auto *Several = dyn_cast<StructType>(Returned))
    return SmallVector<llvm::Type *>(Several->elements());
  if (Returned->isVoidTy())
    return {};
  return {Returned};
}

static llvm::Type *bitsOf(Emitter &E, llvm::Type *Of) {
  return E.getIntNTy(E.GetInsertBlock()->getDataLayout().getTypeSizeInBits(Of));
}

static void emitBody(Emitter &E, Function &Body, const std::string &Assembly,
                     const InlineAsm::ConstraintInfoVector &Constraints) {
  const SmallVector<llvm::Type *> Results = resultTypes(Body.getReturnType());
  E.declare(Emitter::Carry);
  for (size_t I = 0; I < Results.size() + Body.arg_size(); ++I)
    E.declare(operandName(I));
  for (Argument &Input : Body.args()) {
    const size_t Index = Results.size() + Input.getArgNo();
    Value *Bits = E.coerce(&Input, bitsOf(E, Input.getType()));
    // An immediate operand is a number, whatever width the instruction wants.
    const bool IsImmediate = Index < Constraints.size() &&
                             is_contained(Constraints[Index].Codes, "n");
    E.set(operandName(Index), Bits, IsImmediate);
    for (size_t I = 0; I < Results.size() && I < Constraints.size(); ++I)
      if (Constraints[I].MatchingInput == static_cast<int>(Index))
        E.set(operandName(I), Bits);
  }

  for (const Statement &Next : parse(Assembly))
    E.emit(Next);

  SmallVector<Value *> Outputs;
  for (auto [I, Result] : enumerate(Results))
    Outputs.push_back(E.coerce(
        E.coerce(E.get(operandName(I), U64), bitsOf(E, Result)), Result));
  if (Outputs.size() > 1)
    E.CreateAggregateRet(Outputs.data(), Outputs.size());
  else if (Outputs.empty())
    E.CreateRetVoid();
  else
    E.CreateRet(Outputs.front());
}

static void emitUnsupported(Emitter &E, const Twine &What) {
  E.call(hooks::unsupported, E.CreateGlobalString(What.str()), E.site());
  E.CreateUnreachable();
}

static Function *translate(Module &Code, const CallInst &Call) {
  Function *Body = Function::Create(Call.getFunctionType(),
                                    GlobalValue::InternalLinkage, "ptx", Code);
  Body->addFnAttr(Attribute::AlwaysInline);
  Emitter E(BasicBlock::Create(Code.getContext(), "", Body));
  if (const auto *Assembly = dyn_cast<InlineAsm>(Call.getCalledOperand())) {
    emitBody(E, *Body, StringRef(Assembly->getAsmString()).str(),
             Assembly->ParseConstraints());
  } else {
    const StringRef Name = Call.getCalledOperand()->getName();
    const std::string Text = spell(Name.drop_front(strlen("llvm.nvvm.")));
    if (Name.starts_with("llvm.nvvm.ldg.") ||
        Name.starts_with("llvm.nvvm.ldu."))
      E.CreateRet(E.CreateLoad(Body->getReturnType(), Body->getArg(0)));
    else if (Text.empty())
      emitUnsupported(E, "intrinsic '" + Name + "'");
    else
      emitBody(E, *Body, Text, {});
  }
  for (BasicBlock &Block : *Body)
    if (Block.empty()) {
      E.SetInsertPoint(&Block);
      emitUnsupported(E, "branch out of an assembly statement");
    }
  return Body;
}

void lower(Module &Code) {
  SmallVector<CallInst *> Calls;
  for (Function &Caller : Code)
    for (Instruction &Inst : instructions(Caller))
      if (auto *Call = dyn_cast<CallInst>(&Inst))
        if (Call->isInlineAsm() ||
            Call->getCalledOperand()->getName().starts_with("llvm.nvvm."))
          Calls.push_back(Call);

  DenseMap<Value *, Function *> Translated;
  for (CallInst *Call : Calls) {
    Function *&Body = Translated[Call->getCalledOperand()];
    if (!Body)
      Body = translate(Code, *Call);
    Call->setCalledFunction(Body);
    Call->setAttributes({});
  }
}

} // namespace cuclad::sim::ptx
