#include "Jit/Compile.h"

#include "Jit/Passes.h"
#include "Machine/Memory.h"
#include "Ptx/Lower.h"
#include "Support/Options.h"
#include "Support/Report.h"

#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

namespace cuclad::sim {

static void require(Error Problem) {
  if (Problem)
    fail("cannot compile device code: " + toString(std::move(Problem)));
}

template <class T> static T require(Expected<T> Value) {
  require(Value.takeError());
  return std::move(*Value);
}

namespace {
struct Engine {
  Engine();

  LLVMContext Context;
  std::unique_ptr<TargetMachine> Host;
  std::unique_ptr<orc::LLJIT> Jit;
  unsigned Modules = 0;
};

/// A row of the table that addLiteralTable() builds.
struct Literal {
  void *Address;
  uint64_t Size;
};
} // namespace

Engine::Engine() {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  orc::JITTargetMachineBuilder Target =
      require(orc::JITTargetMachineBuilder::detectHost());
  Target.setRelocationModel(Reloc::PIC_).setCodeModel(CodeModel::Small);
  // With a hook at each access, better code would not repay its compile time.
  Target.setCodeGenOptLevel(options().watchesAccesses()
                                ? CodeGenOptLevel::None
                                : CodeGenOptLevel::Less);
  Host = require(Target.createTargetMachine());
  Jit = require(orc::LLJITBuilder()
                    .setJITTargetMachineBuilder(Target)
                    .setPlatformSetUp(orc::setUpInactivePlatform)
                    .create());
}

static Engine &engine() {
  static auto *Instance = new Engine;
  return *Instance;
}

LLVMContext &jitContext() { return engine().Context; }

static void runPasses(Module &Code, StringRef Pipeline) {
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
  PassBuilder Passes(engine().Host.get());
  Passes.registerModuleAnalyses(Modules);
  Passes.registerCGSCCAnalyses(Components);
  Passes.registerFunctionAnalyses(Functions);
  Passes.registerLoopAnalyses(Loops);
  Passes.crossRegisterProxies(Loops, Functions, Components, Modules);
  ModulePassManager Manager;
  require(Passes.parsePassPipeline(Manager, Pipeline));
  Manager.run(Code, Modules);
}

static size_t localBytes(const Module &Code) {
  size_t Bytes = 0;
  for (const Function &Body : Code) {
    size_t Frame = 0;
    for (const Instruction &Inst : instructions(Body))
      if (const auto *Local = dyn_cast<AllocaInst>(&Inst))
        Frame += Local->getAllocationSize(Code.getDataLayout())
                     .value_or(TypeSize::getZero());
    Bytes = std::max(Bytes, Frame);
  }
  return Bytes;
}

/// Lists the module's constants, so that checking mode knows their addresses.
static size_t addLiteralTable(Module &Code, const std::string &Name) {
  Type *Int64 = Type::getInt64Ty(Code.getContext());
  SmallVector<Constant *> Words;
  for (GlobalVariable &Variable : Code.globals()) {
    const uint64_t Size =
        Code.getDataLayout().getTypeAllocSize(Variable.getValueType());
    if (Variable.isDeclaration() || Size == 0)
      continue;
    // The linker would otherwise let strings share their tails.
    Variable.setUnnamedAddr(GlobalValue::UnnamedAddr::None);
    Words.push_back(ConstantExpr::getPtrToInt(&Variable, Int64));
    Words.push_back(ConstantInt::get(Int64, Size));
  }
  if (Words.empty())
    return 0;
  ArrayType *Table = ArrayType::get(Int64, Words.size());
  auto *Variable = cast<GlobalVariable>(Code.getOrInsertGlobal(Name, Table));
  Variable->setInitializer(ConstantArray::get(Table, Words));
  return Words.size() / 2;
}

static void translate(Module &Code, Kernel &Result) {
  bindLibraries(Code, Result.Architecture);
  ptx::lower(Code);
  placeSharedVariables(Code, Result);
  // Nothing here may add, drop or move an access to memory that threads share:
  // the checks must see those of the source.
  runPasses(Code, "function(sroa),always-inline,globaldce,"
                  "cgscc(inline,function(sroa,instsimplify)),globaldce");
  Result.LocalBytes = localBytes(Code);
  instrument(Code);
  StripDebugInfo(Code);
  placeLocalVariables(Code);
  runPasses(Code, options().watchesAccesses()
                      ? "function(early-cse,simplifycfg,adce),globaldce"
                      : "default<O1>");
}

void *compile(std::unique_ptr<Module> Code, const std::string &Root,
              Kernel &Result) {
  Engine &Shared = engine();
  const std::string Exported = concat("cuclad.", Shared.Modules++);
  retarget(*Code, *Shared.Host);
  if (Function *Body = Code->getFunction(Root)) {
    addEntry(*Body, Exported, Result);
  } else {
    GlobalValue *Data = Code->getNamedValue(Root);
    Data->setLinkage(GlobalValue::ExternalLinkage);
    Data->setName(Exported);
  }
  translate(*Code, Result);
  const std::string TableName = Exported + ".literals";
  const size_t Literals =
      options().Check ? addLiteralTable(*Code, TableName) : 0;

  std::string Problems;
  raw_string_ostream Stream(Problems);
  if (verifyModule(*Code, &Stream))
    fail("cannot compile device code: " + Problems);
  require(Shared.Jit->addObjectFile(
      require(orc::SimpleCompiler(*Shared.Host)(*Code))));

  if (Literals != 0) {
    const auto *Table =
        require(Shared.Jit->lookup(TableName)).toPtr<const Literal *>();
    for (const Literal &Row : ArrayRef(Table, Literals))
      adopt(MemoryKind::Literal, 0, Row.Address, Row.Size);
  }
  return require(Shared.Jit->lookup(Exported)).toPtr<void *>();
}

} // namespace cuclad::sim
