#include "Device/Hooks.h"
#include "Jit/Builder.h"
#include "Jit/Passes.h"
#include "Machine/Devices.h"
#include "Support/Locations.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace cuclad::sim {

/// Other threads run inside a barrier's call, so promises about who else
/// touches memory no longer hold.
template <class FunctionOrCall>
static void dropPromises(FunctionOrCall &Target, size_t Parameters) {
  Target.setCallingConv(CallingConv::C);
  Target.removeFnAttr(Attribute::Memory);
  for (unsigned I = 0; I < Parameters; ++I)
    Target.removeParamAttr(I, Attribute::NoAlias);
}

static void retargetInstruction(Instruction &Inst) {
  if (auto *Call = dyn_cast<CallInst>(&Inst)) {
    const Function *Callee = Call->getCalledFunction();
    if (!Callee || !Callee->isDeclaration())
      dropPromises(*Call, Call->arg_size());
  }
  // A GPU saturates where x86 gives the smallest integer.
  if (isa<FPToSIInst, FPToUIInst>(Inst)) {
    Inst.replaceAllUsesWith(Builder(&Inst).CreateIntrinsic(
        Inst.getType(),
        isa<FPToSIInst>(Inst) ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat,
        {Inst.getOperand(0)}));
    Inst.eraseFromParent();
  }
}

void retarget(Module &Code, const TargetMachine &Host) {
#if LLVM_VERSION_MAJOR >= 21
  Code.setTargetTriple(Host.getTargetTriple());
#else
  Code.setTargetTriple(Host.getTargetTriple().str());
#endif
  Code.setDataLayout(Host.createDataLayout());
  for (Function &Body : Code) {
    if (Body.isDeclaration())
      continue;
    dropPromises(Body, Body.arg_size());
    for (const char *Name : {"target-cpu", "target-features", "frame-pointer"})
      Body.removeFnAttr(Name);
    Body.removeFnAttr(Attribute::OptimizeNone);
    Body.removeFnAttr(Attribute::NoInline);
    // Without probes a large frame could step over a fiber's guard.
    Body.addFnAttr("probe-stack", "inline-asm");
    // Once inlined, a header's instructions know the user's line.
    const DISubprogram *Source = Body.getSubprogram();
    if (Source ? isLibraryFile(Source->getFilename())
               : !Body.getName().starts_with("__"))
      Body.addFnAttr(Attribute::AlwaysInline);
    for (Instruction &Inst : make_early_inc_range(instructions(Body)))
      retargetInstruction(Inst);
  }
}

static void moveToShared(GlobalVariable &Variable, size_t Offset) {
  convertUsersOfConstantsToInstructions({&Variable});
  DenseMap<Function *, Value *> Addresses;
  for (Use &Reference : make_early_inc_range(Variable.uses())) {
    auto *Inst = dyn_cast<Instruction>(Reference.getUser());
    if (!Inst)
      continue;
    Value *&Address = Addresses[Inst->getFunction()];
    if (!Address) {
      Builder B(
          &*Inst->getFunction()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      Address = B.coerce(B.CreatePtrAdd(B.sharedBase(), B.getInt64(Offset)),
                         Variable.getType());
    }
    Reference.set(Address);
  }
}

/// The offset from \p Start on at which a variable may lie.
static size_t firstPlace(size_t Start, Align Declared) {
  const size_t Offset = alignTo(Start, Declared);
  return options().LeastAlignment && Declared < hooks::WidestAccess
             ? Offset | Declared.value()
             : Offset;
}

void placeLocalVariables(Module &Code) {
  const Align Widest(hooks::WidestAccess);
  for (Function &Body : Code)
    for (Instruction &Inst : make_early_inc_range(instructions(Body))) {
      auto *Local = dyn_cast<AllocaInst>(&Inst);
      if (!Local || Local->getAlign() >= Widest)
        continue;
      const size_t Offset = firstPlace(0, Local->getAlign());
      const std::optional<TypeSize> Size =
          Local->getAllocationSize(Code.getDataLayout());
      Local->setAlignment(Widest);
      if (Offset == 0 || !Size)
        continue;
      Builder B(Local);
      AllocaInst *Padded = B.CreateAlloca(
          ArrayType::get(B.getInt8Ty(), Offset + Size->getFixedValue()));
      Padded->setAlignment(Widest);
      for (User *Marker : make_early_inc_range(Local->users()))
        if (cast<Instruction>(Marker)->isLifetimeStartOrEnd())
          Marker->replaceUsesOfWith(Local, Padded);
      Local->replaceAllUsesWith(B.CreatePtrAdd(Padded, B.getInt64(Offset)));
      Local->eraseFromParent();
    }
}

void placeSharedVariables(Module &Code, Kernel &Result) {
  // The gaps catch an index that runs a little past its array.
  const size_t Gap = options().Check ? 256 : 0;
  const DataLayout &Layout = Code.getDataLayout();
  SmallVector<GlobalVariable *> Dynamic;
  Align DynamicAlignment(16);
  size_t End = limits::ReservedShared + Gap;
  for (GlobalVariable &Variable : Code.globals()) {
    if (Variable.getAddressSpace() != SharedSpace)
      continue;
    const Align Alignment = Variable.getAlign().valueOrOne();
    if (Variable.isDeclaration()) {
      Dynamic.push_back(&Variable);
      DynamicAlignment = std::max(DynamicAlignment, Alignment);
      continue;
    }
    const ByteRange Range = {firstPlace(End, Alignment),
                             Layout.getTypeAllocSize(Variable.getValueType())};
    moveToShared(Variable, Range.Offset);
    Result.SharedVariables.push_back(Range);
    Result.StaticSharedBytes += Range.Size;
    End = Range.Offset + Range.Size + Gap;
  }
  Result.DynamicSharedOffset = alignTo(End, DynamicAlignment);
  for (GlobalVariable *Variable : Dynamic)
    moveToShared(*Variable, Result.DynamicSharedOffset);
}

void addEntry(Function &Body, const std::string &Name, Kernel &Result) {
  Module &Code = *Body.getParent();
  LLVMContext &Context = Code.getContext();
  const DataLayout &Layout = Code.getDataLayout();
  Function *Entry = Function::Create(
      FunctionType::get(Type::getVoidTy(Context),
                        {PointerType::getUnqual(Context)}, false),
      GlobalValue::ExternalLinkage, Name, Code);
  Entry->addFnAttr("probe-stack", "inline-asm");
  Builder B(BasicBlock::Create(Context, "", Entry));

  SmallVector<Value *> Arguments;
  for (const Argument &Parameter : Body.args()) {
    Type *Passed = Parameter.hasByValAttr() ? Parameter.getParamByValType()
                                            : Parameter.getType();
    const Align Alignment =
        Parameter.hasByValAttr()
            ? Parameter.getParamAlign().value_or(Layout.getABITypeAlign(Passed))
            : Layout.getABITypeAlign(Passed);
    const ByteRange Range = {alignTo(Result.ArgumentBytes, Alignment),
                             Layout.getTypeAllocSize(Passed)};
    Result.Parameters.push_back(Range);
    Result.ArgumentBytes = Range.Offset + Range.Size;

    Value *Packed = B.CreatePtrAdd(Entry->getArg(0), B.getInt64(Range.Offset));
    AllocaInst *Copy = B.CreateAlloca(Passed);
    Copy->setAlignment(Alignment);
    B.CreateMemCpy(Copy, Alignment, Packed, Align(1), Range.Size);
    Arguments.push_back(Parameter.hasByValAttr()
                            ? static_cast<Value *>(Copy)
                            : B.CreateAlignedLoad(Passed, Copy, Alignment));
  }
  B.CreateCall(&Body, Arguments)
      ->setAttributes(Body.getAttributes().removeFnAttributes(Context));
  B.CreateRetVoid();
}

} // namespace cuclad::sim
