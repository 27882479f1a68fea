//===- LowerRuntime.cpp - Allocations, copies and launches ----------------===//

#include "Frontend/Lowering.h"
#include "Frontend/Rules.h"
#include "IR/Errors.h"
#include "IR/Runtime.h"

#include "clang/AST/Attr.h"

namespace cuclad {

/// A pullback takes each scalar as a parameter, and those are limited in size.
static constexpr uint64_t MaxArgumentScalars = 256;

Value *Lowering::hostAllocation(MemoryCall Call, ArrayRef<Value *> Arguments) {
  return B.memoryCall(Call, Arguments, Ctx.pointerTo(Ctx.Void)).result();
}

void Lowering::release(MemoryCall Call, Value *Pointer) {
  B.memoryCall(Call, B.cast(Pointer, Ctx.pointerTo(Ctx.Void)));
}

/// Out-parameters become results, so that their variables can leave memory.
Value *Lowering::allocation(const CallExpr *E, MemoryCall Call) {
  SmallVector<Value *> Outputs = {value(E->getArg(0))};
  if (Value *Typed = stripPointerCasts(Outputs[0]);
      Typed->Ty->isPointer() && Typed->Ty->Element->isPointer())
    Outputs[0] = Typed;
  if (Call == MemoryCall::CudaMallocPitch)
    Outputs.push_back(value(E->getArg(1)));
  SmallVector<Value *> Operands;
  for (const Expr *Argument : llvm::drop_begin(E->arguments(), Outputs.size()))
    if (!isa<CXXDefaultArgExpr>(Argument))
      Operands.push_back(value(Argument));

  Op &Alloc = B.memoryCall(Call, Operands, typeOf(E));
  Alloc.PointerIndex = 1;
  B.store(
      Outputs[0],
      Ctx.addResult(Alloc, Ctx.pointerTo(Outputs[0]->Ty->Element->Element)));
  if (Outputs.size() > 1)
    B.store(Outputs[1], Ctx.addResult(Alloc, Ctx.Size));
  return Alloc.result();
}

Value *Lowering::symbolAddress(const Expr *E) {
  Value *Address = value(E);
  Op *Global = baseOf(Address)->from(Opcode::Global);
  if (!Global || !Global->Sym->isOnDevice()) {
    unsupported(E, ErrorId::CudaCall,
                "a device variable that is not named directly",
                "pass the variable itself, not a pointer to it");
    return Ctx.undefined(Ctx.pointerTo(Ctx.Char));
  }
  // The address depends on the current device.
  Global->Effects = Effect::Reads;
  return B.cast(Global->result(), Ctx.pointerTo(Ctx.Char));
}

/// A copy to or from a symbol is a plain copy at the symbol's address.
Value *Lowering::symbolCopy(const CallExpr *E, StringRef Name) {
  unsigned Symbol = Name.contains("From");
  SmallVector<Value *> Operands;
  for (auto [I, Argument] : llvm::enumerate(E->arguments()))
    Operands.push_back(I == Symbol ? symbolAddress(Argument) : value(Argument));
  Operands[Symbol] = B.cast(B.offset(Operands[Symbol], Operands[3]),
                            Ctx.pointerTo(Ctx.Void, Symbol));
  Operands.erase(Operands.begin() + 3);
  return B
      .memoryCall(Name.ends_with("Async") ? MemoryCall::CudaMemcpyAsync
                                          : MemoryCall::CudaMemcpy,
                  Operands, typeOf(E))
      .result();
}

Value *Lowering::fieldOf(Value *Object, StringRef Name) {
  const std::vector<Field> &Fields = Object->Ty->Element->Fields;
  return B.member(Object, llvm::find_if(Fields, [&](const Field &Candidate) {
                            return Candidate.Name == Name;
                          }) - Fields.begin());
}

/// The 3D calls take structures, which are spread into scalars here.
Value *Lowering::volumeCall(const CallExpr *E, StringRef Name) {
  SmallVector<Value *> Given = arguments(E), Operands;
  auto Get = [&](Value *Object, StringRef Field) {
    return B.load(fieldOf(Object, Field));
  };
  auto AddExtent = [&](Value *Extent) {
    for (StringRef Field : {"width", "height", "depth"})
      Operands.push_back(Get(Extent, Field));
  };
  auto AddVolume = [&](Value *Volume, Value *Position) {
    Value *Start = Get(Volume, "ptr"), *Pitch = Get(Volume, "pitch"),
          *Height = Get(Volume, "ysize");
    if (Position) {
      Value *Row = B.binary(Opcode::Add, Get(Position, "y"),
                            B.binary(Opcode::Mul, Get(Position, "z"), Height));
      Value *Bytes = B.binary(Opcode::Add, Get(Position, "x"),
                              B.binary(Opcode::Mul, Row, Pitch));
      Start = B.cast(B.offset(B.cast(Start, Ctx.pointerTo(Ctx.Char)), Bytes),
                     Start->Ty);
    }
    Operands.append({Start, Pitch, Height});
  };

  if (Name == "cudaMalloc3D") {
    AddExtent(Given[1]);
    Op &Alloc = B.memoryCall(
        MemoryCall::CudaMallocPitch,
        {Operands[0], B.binary(Opcode::Mul, Operands[1], Operands[2])},
        typeOf(E));
    Alloc.PointerIndex = 1;
    B.store(fieldOf(Given[0], "ptr"),
            Ctx.addResult(Alloc, Ctx.pointerTo(Ctx.Void)));
    B.store(fieldOf(Given[0], "pitch"), Ctx.addResult(Alloc, Ctx.Size));
    B.store(fieldOf(Given[0], "xsize"), Operands[0]);
    B.store(fieldOf(Given[0], "ysize"), Operands[1]);
    return Alloc.result();
  }
  bool Copies = Name.contains("cpy");
  if (Copies) {
    for (StringRef Field : {"srcArray", "dstArray"}) {
      Moved Inside(
          *this,
          *B.createIf(B.cast(Get(Given[0], Field), Ctx.Bool)).Regions[0]);
      B.unsupported(ErrorId::CudaCall, "a copy that may involve a CUDA array",
                    "copy between pitched pointers, and leave 'srcArray' and "
                    "'dstArray' null");
    }
    AddVolume(fieldOf(Given[0], "dstPtr"), fieldOf(Given[0], "dstPos"));
    AddVolume(fieldOf(Given[0], "srcPtr"), fieldOf(Given[0], "srcPos"));
    AddExtent(fieldOf(Given[0], "extent"));
    Operands.push_back(Get(Given[0], "kind"));
  } else {
    AddVolume(Given[0], nullptr);
    Operands.push_back(Given[1]);
    AddExtent(Given[2]);
  }
  if (Name.ends_with("Async"))
    Operands.push_back(Given.back());
  return B.memoryCall(memoryCallNamed(Name), Operands, typeOf(E)).result();
}

/// Returns the status if \p E has one.
Value *Lowering::launch(
    const CallExpr *E, const Expr *Kernel, ArrayRef<Value *> Configuration,
    llvm::function_ref<Value *(unsigned, const Parameter &)> Argument) {
  const Expr *Pointer = Kernel->IgnoreParens();
  while (Pointer->getType()->isVoidPointerType() && isa<CastExpr>(Pointer))
    Pointer = cast<CastExpr>(Pointer)->getSubExpr()->IgnoreParens();
  Kernel = Kernel->IgnoreParenCasts();
  if (const auto *Address = dyn_cast<UnaryOperator>(Kernel);
      Address && Address->getOpcode() == UO_AddrOf)
    Kernel = Address->getSubExpr()->IgnoreParenCasts();
  const auto *Called =
      dyn_cast_or_null<FunctionDecl>(Kernel->getReferencedDeclOfCallee());
  const char *ByPointer = "a launch through a pointer to a kernel",
             *ByName = "launch the kernel by its name";
  if (!Called && !Pointer->getType()->isFunctionPointerType())
    return unsupported(E, ErrorId::FunctionPointer, ByPointer, ByName);
  const Type *Status = E->getType()->isVoidType() ? nullptr : typeOf(E);

  SmallVector<Value *> Operands;
  auto AddScalars = [&](Value *Object) {
    B.forEachScalar(Object, [&](ArrayRef<Value *> At) {
      Operands.push_back(B.load(At[0]));
    });
  };
  AddScalars(Configuration[0]);
  AddScalars(Configuration[1]);
  Operands.push_back(Configuration[2]);
  // `<<<>>>` passes the stream as `void *`.
  Value *Stream = Configuration[3];
  if (Op *Cast = Stream->from(Opcode::Cast))
    Stream = Cast->operand(0);
  Operands.push_back(
      Stream->Ty->TheKind == Type::Handle
          ? Stream
          : B.cast(Stream, Ctx.namedType(Type::Handle, "cudaStream_t", 8)));
  std::vector<Parameter> Parameters;
  if (Called)
    Parameters = P.callee(Called)->Parameters;
  else
    for (QualType T : Pointer->getType()
                          ->getPointeeType()
                          ->castAs<FunctionProtoType>()
                          ->param_types())
      Parameters.push_back(P.parameter("", T));
  if (Called && hasRule(P, Called)) {
    for (auto [I, Param] : llvm::enumerate(Parameters))
      Operands.push_back(Argument(I, Param));
    return emitCall(P.launcher(Called), Operands, Status);
  }
  for (auto [I, Param] : llvm::enumerate(Parameters)) {
    if (Param.How == Passing::Copy &&
        Param.Ty->Element->countScalars() > MaxArgumentScalars) {
      return unsupported(E, ErrorId::TooManyArguments,
                         "a launch with an argument of more than " +
                             std::to_string(MaxArgumentScalars) + " scalars",
                         "pass the numbers in a buffer");
    }
    Value *V = B.cast(Argument(I, Param), Param.Ty);
    if (Param.How == Passing::Copy)
      AddScalars(V);
    else
      Operands.push_back(V);
  }
  // resolveIndirectCalls makes it a launch, if inlining shows the kernel.
  if (!Called)
    Operands.insert(Operands.begin(), value(Pointer));
  Op &Launch = Called ? B.create(Opcode::Launch, Operands, Status)
                      : B.unsupported(ErrorId::FunctionPointer, ByPointer,
                                      ByName, Operands, Status);
  Launch.Target = Called ? P.callee(Called) : nullptr;
  return Status ? Launch.result() : nullptr;
}

Value *Lowering::launchThroughRuntime(const CallExpr *E) {
  SmallVector<Value *> Configuration;
  for (unsigned I : {1, 2, 4, 5})
    Configuration.push_back(value(E->getArg(I)));
  Value *Slots = value(E->getArg(3));
  return launch(
      E, E->getArg(0), Configuration, [&](unsigned I, const Parameter &Param) {
        Value *Slot = B.load(B.offset(Slots, Ctx.constant(Ctx.Int, I)));
        return Param.How == Passing::Copy
                   ? Slot
                   : B.load(B.cast(Slot, Ctx.pointerTo(Param.Ty)));
      });
}

/// For a call that gives up something other than memory, or that may take it
/// back. None for other calls.
static MemoryCall specialRelease(StringRef Name) {
  Name.consume_back("_v2");
  if (MemoryCall Call = memoryCallNamed(Name);
      hasTrait(Call, MemoryTrait::Special))
    return Call;
  auto Is = [&](std::initializer_list<StringRef> Names) {
    return llvm::is_contained(Names, Name);
  };
  if (Is({"cudaIpcCloseMemHandle",
          "cudaDestroyExternalMemory",
          "cudaDestroyExternalSemaphore",
          "cudaLibraryUnload",
          "cuMemFree",
          "cuMemFreeAsync",
          "cuMemFreeHost",
          "cuMemAddressFree",
          "cuIpcCloseMemHandle",
          "cuDestroyExternalMemory",
          "cuDestroyExternalSemaphore",
          "cuArrayDestroy",
          "cuMipmappedArrayDestroy",
          "cuTexObjectDestroy",
          "cuSurfObjectDestroy",
          "cuStreamDestroy",
          "cuEventDestroy",
          "cuModuleUnload",
          "cuLibraryUnload",
          "cudaMemPoolDestroy",
          "cuMemPoolDestroy"}))
    return MemoryCall::OtherRelease;
  return MemoryCall::None;
}

Lowering::Lowered Lowering::runtimeCall(const CallExpr *E, StringRef Name) {
  Name.consume_front("__builtin_");
  Name.consume_back("_ptds");
  Name.consume_back("_ptsz");
  auto Is = [&](std::initializer_list<StringRef> Names) {
    return llvm::is_contained(Names, Name);
  };
  bool Plain = E->getNumArgs() == 1, IsArray = Name.ends_with("[]");
  MemoryCall Call = memoryCallNamed(Name);

  if (Is({"malloc", "calloc"}))
    return hostAllocation(Call, arguments(E));
  if (Is({"operator new", "operator_new", "operator new[]"}) && Plain)
    return hostAllocation(IsArray ? MemoryCall::NewArray : MemoryCall::New,
                          arguments(E));
  if (Is({"free", "operator delete", "operator_delete", "operator delete[]"}) &&
      !E->getArg(E->getNumArgs() - 1)->getType()->isEnumeralType()) {
    release(Call == MemoryCall::Free ? Call
            : IsArray                ? MemoryCall::DeleteArray
                                     : MemoryCall::Delete,
            value(E->getArg(0)));
    return nullptr;
  }
  if (Is({"memcpy", "memmove", "memset"})) {
    SmallVector<Value *> Operands = arguments(E);
    B.memoryCall(Call, Operands);
    return Operands[0];
  }

  if (MemoryCall Special = specialRelease(Name); Special != MemoryCall::None) {
    Op &Release = B.memoryCall(Special, arguments(E), typeOf(E));
    if (Release.is(MemoryCall::Map, MemoryCall::Unmap,
                   MemoryCall::OtherRelease))
      Release.FunctionName = E->getDirectCallee()->getNameAsString();
    return Release.result();
  }
  if (Name == "cudaLaunchKernel")
    return launchThroughRuntime(E);
  if (Name == "cudaGetSymbolAddress") {
    Value *Out = value(E->getArg(0));
    B.store(Out, symbolAddress(E->getArg(1)));
    return Ctx.constant(typeOf(E), 0);
  }
  // The run time takes only such mapped memory as has one address everywhere.
  if (Name == "cudaHostGetDevicePointer") {
    SmallVector<Value *> Given = arguments(E);
    Value *Out = stripPointerCasts(Given[0]);
    if (!Out->Ty->Element->isPointer())
      Out = Given[0];
    B.store(Out, B.cast(stripPointerCasts(Given[1]), Out->Ty->Element));
    return B.runtime(RuntimeCall::MappingStatus, Given[1], typeOf(E)).result();
  }
  if (Is({"cudaGraphLaunch", "cudaStreamBeginCapture", "cudaDeviceReset",
          "cudaLaunchHostFunc", "cudaStreamAddCallback", "cuCtxDestroy_v2",
          "cuDevicePrimaryCtxReset_v2", "cuCtxDisablePeerAccess"}))
    return unsupported(E, ErrorId::CudaCall, "'" + Name.str() + "'",
                       "use plain launches and copies, or make this call "
                       "outside the differentiated function");

  StringRef Spelling = Name;
  Name.consume_back("Async");
  if (Is({"cudaMemcpyToSymbol", "cudaMemcpyFromSymbol"}))
    return symbolCopy(E, Spelling);
  if (Is({"cudaMalloc3D", "cudaMemcpy3D", "cudaMemset3D"}))
    return volumeCall(E, Spelling);
  if (!hasTrait(Call, MemoryTrait::Cuda))
    return std::nullopt;
  return opcodeOf(Call) == Opcode::Alloc
             ? allocation(E, Call)
             : B.memoryCall(Call, arguments(E), typeOf(E)).result();
}

} // namespace cuclad
