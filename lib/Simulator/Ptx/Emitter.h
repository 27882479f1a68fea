// What the rules for PTX instructions share: types, modifiers and registers.

#ifndef CUCLAD_SIMULATOR_PTX_EMITTER_H
#define CUCLAD_SIMULATOR_PTX_EMITTER_H

#include "Jit/Builder.h"
#include "Ptx/Parser.h"

#include "llvm/ADT/StringMap.h"

namespace cuclad::sim::ptx {

struct Type {
  enum Kind : uint8_t { Unsigned, Signed, Float, BFloat };

  Kind What = Unsigned;
  /// The width of one lane.
  unsigned Bits = 32;
  /// Two for f16x2 and bf16x2.
  unsigned Lanes = 1;

  bool isReal() const { return What == Float || What == BFloat; }
  bool isSigned() const { return What == Signed; }
  unsigned width() const { return Bits * Lanes; }
};

constexpr Type Pred = {Type::Unsigned, 1};
constexpr Type U32 = {Type::Unsigned, 32};
constexpr Type U64 = {Type::Unsigned, 64};

/// Translates one instruction at a time. Every register is a 64-bit variable,
/// and values travel as integers of their type's width.
class Emitter : public Builder {
public:
  explicit Emitter(llvm::BasicBlock *Entry) : Builder(Entry), Scopes(1) {}

  void declare(llvm::StringRef Name);
  llvm::Value *get(llvm::StringRef Name, Type As);
  void set(llvm::StringRef Name, llvm::Value *Value, bool Signed = false);
  void emit(const Statement &Next);

  /// \name The current instruction
  /// @{
  llvm::StringRef opcode() const { return Words.front(); }
  bool has(llvm::StringRef Modifier) const;
  /// Returns the position in \p Choices of the first modifier that is there,
  /// or -1.
  int which(std::initializer_list<llvm::StringRef> Choices) const;
  /// The types come in the opcode's order: the destination's is first.
  Type type(size_t Index = 0) const;
  Type lastType() const { return Types.empty() ? U32 : Types.back(); }
  size_t typeCount() const { return Types.size(); }
  size_t operandCount() const { return Current->Operands.size(); }
  const Operand &operand(size_t Index);
  /// Packs a vector operand, and write() unpacks one.
  llvm::Value *read(size_t Index, Type As);
  void write(llvm::Value *Value, bool Signed = false);
  /// Writes the `p` of a destination `d|p`, if there is one.
  void writeWithPredicate(llvm::Value *Value, llvm::Value *Predicate);
  /// @}

  /// Returns null for a register that the simulator lacks.
  llvm::Value *specialRegister(llvm::StringRef Name);

  /// The flag that add.cc and addc pass along.
  static constexpr llvm::StringLiteral Carry = "<carry>";

private:
  llvm::Value *findRegister(llvm::StringRef Name) const;
  llvm::Value *immediate(llvm::StringRef Text, Type As);
  llvm::BasicBlock *label(llvm::StringRef Name);
  llvm::BasicBlock *newBlock();
  void emitInstruction();

  std::vector<llvm::StringMap<llvm::Value *>> Scopes;
  llvm::StringMap<llvm::BasicBlock *> Labels;
  const Statement *Current = nullptr;
  llvm::SmallVector<llvm::StringRef> Words;
  llvm::SmallVector<Type> Types;
  /// An operand of the current instruction that could not be understood.
  std::string BadOperand;
};

/// \name Rules
/// Each returns false, having emitted nothing of effect, for an instruction
/// that is not its own.
/// @{
bool emitInteger(Emitter &E);
bool emitReal(Emitter &E);
bool emitMemory(Emitter &E);
bool emitCollective(Emitter &E);
/// @}

/// Adds two values of a real type, lane by lane.
llvm::Value *addReals(Emitter &E, llvm::Value *A, llvm::Value *B, Type T);

/// Compares by the instruction's modifier, or returns null if it has none.
llvm::Value *compareIntegers(Emitter &E, llvm::Value *A, llvm::Value *B,
                             bool Signed);

} // namespace cuclad::sim::ptx

#endif
