#include "Device/Hooks.h"
#include "Jit/Builder.h"
#include "Jit/Passes.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace cuclad::sim {

/// libdevice's own code runs for every other function. These are the common
/// ones, which are not worth compiling anew at each start.
static constexpr StringLiteral HostMath[] = {
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh",
    "cbrt", "cos",   "cosh", "erf",   "erfc", "exp",   "exp10",
    "exp2", "expm1", "fmod", "hypot", "log",  "log10", "log1p",
    "log2", "pow",   "sin",  "sinh",  "tan",  "tanh",  "tgamma"};

bool hasHostVersion(const Function &Callee) {
  StringRef Name = Callee.getName();
  if (!Name.consume_front("__nv_"))
    return false;
  if (Callee.getReturnType()->isFloatTy())
    Name.consume_back("f");
  return is_contained(HostMath, Name);
}

/// libdevice asks this function how it is being compiled.
static void answerReflection(Module &Code, int Architecture) {
  for (const char *Name : {"__nvvm_reflect", "llvm.nvvm.reflect"}) {
    Function *Reflect = Code.getFunction(Name);
    if (!Reflect)
      continue;
    for (User *Use : make_early_inc_range(Reflect->users())) {
      auto *Call = cast<CallInst>(Use);
      StringRef Question;
      getConstantStringInfo(Call->getArgOperand(0), Question);
      const int Answer = Question == "__CUDA_ARCH"
                             ? 10 * Architecture
                             : Question.starts_with("__CUDA_PREC_");
      Call->replaceAllUsesWith(ConstantInt::get(Call->getType(), Answer));
      Call->eraseFromParent();
    }
  }
}

static void defineExternal(Function &Callee) {
  const StringRef Name = Callee.getName();
  const size_t Count = Callee.arg_size();
  Callee.setLinkage(GlobalValue::InternalLinkage);
  Callee.setAttributes({});
  Callee.addFnAttr(Attribute::AlwaysInline);
  Callee.setSubprogram(nullptr);
  Builder B(BasicBlock::Create(Callee.getContext(), "", &Callee));
  auto Arg = [&](unsigned Index) { return Callee.getArg(Index); };

  Value *Result = nullptr;
  if (Name == "vprintf" && Count == 2)
    Result = B.call(hooks::print, Arg(0), Arg(1));
  else if (Name == "malloc" && Count == 1)
    Result = B.call(hooks::heapAllocate, Arg(0), B.site());
  else if (Name == "free" && Count == 1)
    B.call(hooks::heapFree, Arg(0), B.site());
  else if (Name == "__assertfail" && Count >= 3)
    B.call(hooks::assertionFailed, Arg(0), Arg(1), Arg(2));
  else
    B.call(hooks::unsupported,
           B.CreateGlobalString("function '" + demangle(Name) + "'"), B.site());

  if (Callee.getReturnType()->isVoidTy())
    B.CreateRetVoid();
  else
    B.CreateRet(Result ? Result : PoisonValue::get(Callee.getReturnType()));
}

void bindLibraries(Module &Code, int Architecture) {
  answerReflection(Code, Architecture);
  SmallVector<Function *> Math;
  SmallVector<Function *> Missing;
  for (Function &Callee : Code)
    if (Callee.isDeclaration() && !Callee.isIntrinsic())
      (hasHostVersion(Callee) ? Math : Missing).push_back(&Callee);

  for (Function *Callee : Missing)
    defineExternal(*Callee);
  for (Function *Callee : Math) {
    const std::string Name =
        Callee->getName().drop_front(strlen("__nv_")).str();
    // Clang's own wrapper may have that name.
    if (GlobalValue *Wrapper = Code.getNamedValue(Name))
      Wrapper->setName(Name + ".device");
    Callee->setName(Name);
    Callee->setDSOLocal(false);
    Callee->setAttributes({});
    Callee->setDoesNotAccessMemory();
    Callee->setDoesNotThrow();
    Callee->setWillReturn();
  }
}

} // namespace cuclad::sim
