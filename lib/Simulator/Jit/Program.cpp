#include "Jit/Program.h"

#include "Image.h"
#include "Jit/Compile.h"
#include "Jit/Passes.h"
#include "Machine/Devices.h"
#include "Machine/Memory.h"
#include "Support/Report.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <cstring>

using namespace llvm;

namespace cuclad::sim {

/// Returns the qualified name, with no parameters.
static std::string readableName(const std::string &Symbol) {
  ItaniumPartialDemangler Demangler;
  if (Demangler.partialDemangle(Symbol.c_str()) || !Demangler.isFunction())
    return demangle(Symbol);
  char *Text = Demangler.getFunctionName(nullptr, nullptr);
  std::string Name = Text;
  std::free(Text);
  return Name;
}

Module &Program::source() {
  if (Source)
    return *Source;
  ImageHeader Header;
  std::memcpy(&Header, Image, sizeof(Header));
  if (Header.Magic != ImageHeader::ExpectedMagic)
    fail("an object file holds code for a GPU; rebuild it with cuclad++ --cpu");
  const StringRef Bitcode(static_cast<const char *>(Image) + sizeof(Header),
                          Header.BitcodeBytes);
  auto Parsed = parseBitcodeFile({Bitcode, "device code"}, jitContext());
  if (!Parsed)
    fail("cannot read device code: " + toString(Parsed.takeError()));
  Source = Parsed->release();

  for (GlobalVariable &Variable : make_early_inc_range(Source->globals()))
    if (Variable.getName().starts_with("llvm."))
      Variable.eraseFromParent();
  for (const Function &Body : *Source) {
    StringRef Target = Body.getFnAttribute("target-cpu").getValueAsString();
    if (Target.consume_front("sm_") && !Target.consumeInteger(10, Architecture))
      break;
  }
  return *Source;
}

static bool isShared(const GlobalValue &Symbol) {
  return Symbol.getAddressSpace() == SharedSpace;
}

Program::Instance &Program::instance(int Device) {
  auto [Entry, IsNew] = Instances.try_emplace(Device);
  if (!IsNew)
    return Entry->second;
  size_t ConstantBytes = 0;
  for (const GlobalVariable &Variable : source().globals()) {
    const std::string Symbol = Variable.getName().str();
    const bool IsLiteral = Variable.isConstant() && !Exposed.count(Symbol) &&
                           !Variable.isExternallyInitialized();
    if (IsLiteral || Variable.isDeclaration() || isShared(Variable))
      continue;
    const size_t Size =
        source().getDataLayout().getTypeAllocSize(Variable.getValueType());
    Allocation *Storage =
        allocate(MemoryKind::Variable, Device, std::max<size_t>(Size, 1));
    if (!Storage)
      fail(concat("no memory for variable '", demangle(Symbol), "'"));
    Storage->Label = demangle(Symbol);
    Storage->IsConstant = Variable.getAddressSpace() == ConstantSpace;
    ConstantBytes += Storage->IsConstant ? Size : 0;
    Entry->second.Variables[Symbol] = Storage;
  }
  if (ConstantBytes > limits::ConstantBytes)
    fail(concat("a file uses ", ConstantBytes,
                " bytes of constant memory, and the limit is ",
                limits::ConstantBytes));
  initializeVariables(Entry->second);
  return Entry->second;
}

// An initial value may point at functions and at other variables, so it is
// compiled like code.
void Program::initializeVariables(Instance &Loaded) {
  SmallVector<Constant *> Values;
  SmallVector<Allocation *> Targets;
  for (auto &[Symbol, Storage] : Loaded.Variables) {
    Constant *Value = Source->getNamedGlobal(Symbol)->getInitializer();
    if (!Value->isNullValue() && !isa<UndefValue>(Value)) {
      Values.push_back(Value);
      Targets.push_back(Storage);
    }
  }
  if (Values.empty())
    return;
  Constant *All = ConstantStruct::getAnon(Values, /*Packed=*/true);
  auto *Holder = cast<GlobalVariable>(
      Source->getOrInsertGlobal("cuclad.initial", All->getType()));
  Holder->setInitializer(All);
  Kernel Needs;
  const char *Bytes =
      static_cast<const char *>(compileFrom(*Holder, Loaded, Needs));
  Holder->eraseFromParent();
  if (Needs.StaticSharedBytes != 0)
    fail("unsupported variable that points at a function with __shared__ data");
  for (Allocation *Storage : Targets) {
    std::memcpy(Storage->Data, Bytes, Storage->Size);
    Bytes += Storage->Size;
  }
}

/// Returns what \p Root refers to, directly or not. It does not look inside
/// what \p IsOpaque accepts.
static SetVector<const Constant *>
reachableFrom(const GlobalValue &Root,
              function_ref<bool(const GlobalValue &)> IsOpaque) {
  SetVector<const Constant *> Found;
  auto AddOperands = [&](const User &Holder) {
    for (const Value *Operand : Holder.operands())
      if (isa<Constant>(Operand) && !isa<ConstantData>(Operand))
        Found.insert(cast<Constant>(Operand));
  };
  Found.insert(&Root);
  for (size_t I = 0; I < Found.size(); ++I) {
    const auto *Symbol = dyn_cast<GlobalValue>(Found[I]);
    if (Symbol && IsOpaque(*Symbol))
      continue;
    if (const auto *Body = dyn_cast<Function>(Found[I]))
      for (const Instruction &Inst : instructions(*Body))
        AddOperands(Inst);
    else
      AddOperands(*Found[I]);
  }
  return Found;
}

void *Program::compileFrom(const GlobalValue &Root, const Instance &Loaded,
                           Kernel &Result) {
  auto IsElsewhere = [&](const GlobalValue &Symbol) {
    const auto *Body = dyn_cast<Function>(&Symbol);
    return Body ? hasHostVersion(*Body)
                : Loaded.Variables.count(Symbol.getName().str()) != 0;
  };
  const SetVector<const Constant *> Needed = reachableFrom(Root, IsElsewhere);
  ValueToValueMapTy Clones;
  std::unique_ptr<Module> Code =
      CloneModule(*Source, Clones, [&](const GlobalValue *Symbol) {
        return Needed.contains(Symbol) && !IsElsewhere(*Symbol);
      });

  Type *Int64 = Type::getInt64Ty(Code->getContext());
  for (GlobalValue &Symbol : make_early_inc_range(Code->global_values())) {
    if (!Symbol.isDeclaration()) {
      Symbol.setLinkage(GlobalValue::InternalLinkage);
      if (auto *Object = dyn_cast<GlobalObject>(&Symbol))
        Object->setComdat(nullptr);
      continue;
    }
    auto Storage = Loaded.Variables.find(Symbol.getName().str());
    // threadIdx and its kin are weak: only their members are ever used.
    if (Storage != Loaded.Variables.end() || Symbol.hasExternalWeakLinkage()) {
      const void *Address = Storage == Loaded.Variables.end()
                                ? static_cast<const void *>(&Loaded)
                                : Storage->second->Base;
      Symbol.replaceAllUsesWith(ConstantExpr::getIntToPtr(
          ConstantInt::get(Int64, reinterpret_cast<uintptr_t>(Address)),
          Symbol.getType()));
    }
    Symbol.removeDeadConstantUsers();
    if (Symbol.use_empty())
      Symbol.eraseFromParent();
    else if (isa<GlobalVariable>(Symbol) && !isShared(Symbol))
      fail(concat("device variable '", demangle(Symbol.getName()),
                  "' is not defined in the file that uses it"));
  }
  Result.Architecture = Architecture;
  return compile(std::move(Code), Root.getName().str(), Result);
}

/// LLVM 19 keeps the bound in a table of the module's, not in an attribute.
static unsigned annotatedLaunchBound(const Function &Body) {
  if (const NamedMDNode *Rows =
          Body.getParent()->getNamedMetadata("nvvm.annotations"))
    for (const MDNode *Row : Rows->operands())
      if (Row->getNumOperands() == 3 &&
          mdconst::dyn_extract_or_null<Function>(Row->getOperand(0)) == &Body &&
          Row->getOperand(1).equalsStr("maxntidx"))
        return std::min<unsigned>(
            mdconst::extract<ConstantInt>(Row->getOperand(2))->getZExtValue(),
            limits::ThreadsPerBlock);
  return limits::ThreadsPerBlock;
}

static unsigned launchBound(const Function &Body) {
  unsigned Threads = 1;
  const Attribute Bound = Body.getFnAttribute("nvvm.maxntid");
  if (!Bound.isValid())
    return annotatedLaunchBound(Body);
  for (const StringRef Text : split(Bound.getValueAsString(), ','))
    if (unsigned Extent = 0; !Text.getAsInteger(10, Extent))
      Threads *= Extent;
  return std::min(Threads, limits::ThreadsPerBlock);
}

/// For a GPU these limits stop the compile, in a tool that --cpu does not run.
static void requireWithin(const Kernel &Code, const char *What, size_t Bytes,
                          size_t Limit) {
  if (Bytes > Limit)
    fail(concat("kernel '", Code.Name, "' uses ", Bytes, " bytes of ", What,
                ", and the limit is ", Limit));
}

Kernel *Program::kernel(const std::string &Symbol, int Device) {
  Instance &Loaded = instance(Device);
  if (auto Found = Loaded.Kernels.find(Symbol); Found != Loaded.Kernels.end())
    return &Found->second;
  const Function *Body = source().getFunction(Symbol);
  if (!Body || Body->isDeclaration())
    return nullptr;

  Kernel &Code = Loaded.Kernels[Symbol];
  Code.Name = readableName(Symbol);
  Code.MaxThreads = launchBound(*Body);
  Code.Entry =
      reinterpret_cast<decltype(Code.Entry)>(compileFrom(*Body, Loaded, Code));
  requireWithin(Code, "static shared memory", Code.StaticSharedBytes,
                limits::SharedPerBlock);
  requireWithin(Code, "local memory", Code.LocalBytes, limits::LocalBytes);
  requireWithin(Code, "parameters", Code.ArgumentBytes, limits::ArgumentBytes);
  Code.MaxDynamicSharedBytes = limits::SharedPerBlock - Code.StaticSharedBytes;
  return &Code;
}

Allocation *Program::variable(const std::string &Symbol, int Device) {
  const Instance &Loaded = instance(Device);
  auto Found = Loaded.Variables.find(Symbol);
  return Found == Loaded.Variables.end() ? nullptr : Found->second;
}

} // namespace cuclad::sim
