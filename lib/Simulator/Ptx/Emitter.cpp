#include "Ptx/Emitter.h"

#include "Device/Hooks.h"
#include "Machine/Devices.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace cuclad::sim::ptx {

static std::optional<Type> parseType(StringRef Word) {
  // The names of NVVM's intrinsics spell types in their own way.
  Word = StringSwitch<StringRef>(Word)
             .Case("h", "f16")
             .Case("f", "f32")
             .Case("d", "f64")
             .Case("us", "u16")
             .Case("i", "s32")
             .Case("i32", "s32")
             .Case("ui", "u32")
             .Case("ll", "s64")
             .Case("i64", "s64")
             .Case("ull", "u64")
             .Case("pred", "b1")
             .Case("i16", "s16")
             .Default(Word);
  Type Result;
  if (Word.consume_front("bf"))
    Result.What = Type::BFloat;
  else if (Word.consume_front("f"))
    Result.What = Type::Float;
  else if (Word.consume_front("s"))
    Result.What = Type::Signed;
  else if (!Word.consume_front("u") && !Word.consume_front("b"))
    return std::nullopt;
  Result.Lanes = Word.consume_back("x2") ? 2 : 1;
  if (Word.getAsInteger(10, Result.Bits))
    return std::nullopt;
  return Result;
}

bool Emitter::has(StringRef Modifier) const {
  return is_contained(drop_begin(Words), Modifier);
}

int Emitter::which(std::initializer_list<StringRef> Choices) const {
  for (const StringRef Word : drop_begin(Words))
    if (const auto *Found = find(Choices, Word); Found != Choices.end())
      return Found - Choices.begin();
  return -1;
}

Type Emitter::type(size_t Index) const {
  return Index < Types.size() ? Types[Index] : lastType();
}

const Operand &Emitter::operand(size_t Index) {
  static const Operand Missing = {"<missing>"};
  return Index < operandCount() ? Current->Operands[Index] : Missing;
}

void Emitter::declare(StringRef Name) {
  BasicBlock &Entry = GetInsertBlock()->getParent()->getEntryBlock();
  IRBuilder<> AtEntry(&Entry, Entry.begin());
  Value *Register = AtEntry.CreateAlloca(getInt64Ty());
  AtEntry.CreateStore(getInt64(0), Register);
  Scopes.back()[Name] = Register;
}

Value *Emitter::findRegister(StringRef Name) const {
  for (const StringMap<Value *> &Scope : reverse(Scopes))
    if (Value *Register = Scope.lookup(Name))
      return Register;
  return nullptr;
}

Value *Emitter::immediate(StringRef Text, Type As) {
  const bool Negative = Text.consume_front("-");
  uint64_t Bits = 0;
  double Real = 0;
  if (Text.consume_front_insensitive("0f")) {
    if (Text.getAsInteger(16, Bits))
      return nullptr;
    if (As.Bits != 64)
      return getInt64(Bits ^ (uint64_t{Negative} << 31));
    Real = bit_cast<float>(static_cast<uint32_t>(Bits));
  } else if (Text.consume_front_insensitive("0d")) {
    if (Text.getAsInteger(16, Bits))
      return nullptr;
    Real = bit_cast<double>(Bits);
  } else if (!Text.rtrim("U").getAsInteger(0, Bits)) {
    if (!As.isReal() || As.Bits == 16)
      return getInt64(Negative ? -Bits : Bits);
    Real = static_cast<double>(Bits);
  } else if (Text.getAsDouble(Real)) {
    return nullptr;
  }
  Real = Negative ? -Real : Real;
  return getInt64(As.Bits == 64 ? bit_cast<uint64_t>(Real)
                                : bit_cast<uint32_t>(static_cast<float>(Real)));
}

Value *Emitter::specialRegister(StringRef Name) {
  auto [Base, Axis] = Name.split('.');
  const size_t Along = Axis.empty() ? 0 : StringRef("xyz").find(Axis);
  if (Along == StringRef::npos)
    return nullptr;
  const size_t Step = Along * sizeof(uint32_t);
  const int InBlock =
      StringSwitch<int>(Base)
          .Case("ctaid", offsetof(BlockRegisters, Index))
          .Case("ntid", offsetof(BlockRegisters, Size))
          .Case("nctaid", offsetof(BlockRegisters, GridSize))
          .Case("smid", offsetof(BlockRegisters, Multiprocessor))
          .Case("dynamic_smem_size",
                offsetof(BlockRegisters, DynamicSharedBytes))
          .Case("total_smem_size", offsetof(BlockRegisters, TotalSharedBytes))
          .Case("envreg1", offsetof(BlockRegisters, WorkspaceHigh))
          .Case("envreg2", offsetof(BlockRegisters, WorkspaceLow))
          .Default(-1);
  if (InBlock >= 0)
    return blockRegister(InBlock + Step, getInt32Ty());
  if (Base == "tid")
    return threadRegister(offsetof(ThreadRegisters, Index) + Step,
                          getInt32Ty());
  if (is_contained({"clock", "clock64", "globaltimer"}, Base))
    return call(hooks::nanoseconds);
  if (Base.starts_with("reserved_smem_offset_"))
    return coerce(sharedBase(), getInt64Ty());

  Value *Rank = threadRegister(offsetof(ThreadRegisters, Rank), getInt32Ty());
  Value *Lane = CreateURem(Rank, getInt32(limits::WarpSize));
  Value *Own = CreateShl(getInt32(1), Lane);
  Value *Below = CreateSub(Own, getInt32(1));
  return StringSwitch<Value *>(Base)
      .Case("laneid", Lane)
      .Case("warpid", CreateUDiv(Rank, getInt32(limits::WarpSize)))
      .Case("lanemask_eq", Own)
      .Case("lanemask_lt", Below)
      .Case("lanemask_le", CreateOr(Below, Own))
      .Case("lanemask_ge", CreateNot(Below))
      .Case("lanemask_gt", CreateNot(CreateOr(Below, Own)))
      .Case("warpsize", getInt32(limits::WarpSize))
      .Case("WARP_SZ", getInt32(limits::WarpSize))
      .Case("nwarpid",
            getInt32(limits::ThreadsPerMultiprocessor / limits::WarpSize))
      .Case("nsmid", getInt32(limits::Multiprocessors))
      .Default(nullptr);
}

Value *Emitter::get(StringRef Name, Type As) {
  if (Name.consume_front("!"))
    return CreateNot(get(Name, As));
  Value *Result = findRegister(Name);
  if (Result)
    Result = CreateLoad(getInt64Ty(), Result);
  else if (Name.starts_with("%") || Name == "WARP_SZ")
    Result = specialRegister(Name.ltrim('%'));
  else
    Result = immediate(Name, As);
  if (!Result) {
    BadOperand = Name;
    Result = getInt64(0);
  }
  return CreateZExtOrTrunc(Result, getIntNTy(As.width()));
}

void Emitter::set(StringRef Name, Value *Value, bool Signed) {
  if (llvm::Value *Register = findRegister(Name))
    CreateStore(CreateIntCast(Value, getInt64Ty(), Signed), Register);
  else if (Name != "_")
    BadOperand = Name;
}

Value *Emitter::read(size_t Index, Type As) {
  const Operand &Parts = operand(Index);
  if (Parts.size() == 1)
    return get(Parts.front(), As);
  const unsigned Bits = std::max<unsigned>(As.width() / Parts.size(), 1);
  Value *Packed = getIntN(As.width(), 0);
  for (auto [I, Part] : enumerate(Parts))
    Packed = CreateOr(
        Packed,
        CreateShl(coerce(get(Part, {Type::Unsigned, Bits}), Packed->getType()),
                  I * Bits));
  return Packed;
}

void Emitter::write(Value *Value, bool Signed) {
  const Operand &Parts = operand(0);
  const unsigned Bits = std::max<unsigned>(
      Value->getType()->getIntegerBitWidth() / Parts.size(), 1);
  for (auto [I, Part] : enumerate(Parts))
    set(Part, CreateTrunc(CreateLShr(Value, I * Bits), getIntNTy(Bits)),
        Signed);
}

void Emitter::writeWithPredicate(Value *Value, llvm::Value *Predicate) {
  set(operand(0).front(), Value);
  if (operand(0).size() > 1)
    set(operand(0)[1], Predicate);
}

BasicBlock *Emitter::newBlock() {
  return BasicBlock::Create(getContext(), "", GetInsertBlock()->getParent());
}

BasicBlock *Emitter::label(StringRef Name) {
  BasicBlock *&Block = Labels[Name];
  if (!Block)
    Block = newBlock();
  return Block;
}

void Emitter::emitInstruction() {
  Words.clear();
  Types.clear();
  BadOperand.clear();
  StringRef(Current->Name).split(Words, '.');
  for (StringRef &Word : drop_begin(Words)) {
    Word.consume_back("::cta");
    if (const std::optional<Type> Parsed = parseType(Word))
      Types.push_back(*Parsed);
  }

  if (opcode() == "bra") {
    CreateBr(label(operand(0).front()));
    SetInsertPoint(newBlock());
    return;
  }
  const bool FitsRegisters = all_of(Types, [](Type T) {
    return T.isReal() ? is_contained({16U, 32U, 64U}, T.Bits) && T.width() <= 64
                      : T.Lanes == 1 && T.Bits >= 1 && T.Bits <= 64;
  });
  const bool Known =
      FitsRegisters && (emitMemory(*this) || emitCollective(*this) ||
                        emitReal(*this) || emitInteger(*this));
  if (Known && BadOperand.empty())
    return;
  const std::string What =
      Known ? "operand '" + BadOperand + "' of PTX instruction '"
            : "PTX instruction '";
  call(hooks::unsupported, CreateGlobalString(What + Current->Name + "'"),
       site());
}

void Emitter::emit(const Statement &Next) {
  Current = &Next;
  switch (Next.What) {
  case Statement::OpenScope:
    Scopes.emplace_back();
    return;
  case Statement::CloseScope:
    if (Scopes.size() > 1)
      Scopes.pop_back();
    return;
  case Statement::Registers:
    for (const std::string &Name : Next.Operands.front())
      declare(Name);
    return;
  case Statement::Label:
    // Nested scopes may use one name twice.
    if (!label(Next.Name)->empty())
      Labels.erase(Next.Name);
    CreateBr(label(Next.Name));
    SetInsertPoint(label(Next.Name));
    return;
  case Statement::Instruction:
    break;
  }
  if (Next.Guard.empty()) {
    emitInstruction();
    return;
  }
  BadOperand.clear();
  Value *Guard = get(Next.Guard, Pred);
  if (!BadOperand.empty())
    call(hooks::unsupported,
         CreateGlobalString("PTX predicate '" + BadOperand + "'"), site());
  BasicBlock *Then = newBlock();
  BasicBlock *After = newBlock();
  CreateCondBr(Guard, Then, After);
  SetInsertPoint(Then);
  emitInstruction();
  CreateBr(After);
  SetInsertPoint(After);
}

} // namespace cuclad::sim::ptx
