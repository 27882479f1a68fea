// Builds IR that calls into the simulator and reads its registers.

#ifndef CUCLAD_SIMULATOR_JIT_BUILDER_H
#define CUCLAD_SIMULATOR_JIT_BUILDER_H

#include "Device/Kernel.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

#include <type_traits>

namespace cuclad::sim {

/// Calls to this function stand for their own source line until inlining has
/// shown which line of the user's that is.
constexpr llvm::StringLiteral SiteMarker = "cuclad.site";

/// Marks the simulator's own loads, which need no check.
constexpr llvm::StringLiteral TrustedLoad = "cuclad.trusted";

class Builder : public llvm::IRBuilder<> {
public:
  explicit Builder(llvm::Instruction *Before) : IRBuilder(Before) {}
  explicit Builder(llvm::BasicBlock *AtEnd) : IRBuilder(AtEnd) {}

  /// The code is compiled in the process that runs it, so addresses are known.
  llvm::Value *address(const void *Object) {
    return CreateIntToPtr(getInt64(reinterpret_cast<uintptr_t>(Object)),
                          getPtrTy());
  }

  /// Each argument is a value or a number, and is converted to the type of
  /// its parameter.
  template <class Result, class... Parameters, class... Arguments>
  llvm::Value *call(Result (*Hook)(Parameters...), Arguments... Values) {
    auto *Type = llvm::FunctionType::get(typeOf<Result>(),
                                         {typeOf<Parameters>()...}, false);
    return CreateCall(Type, address(reinterpret_cast<const void *>(Hook)),
                      {coerce(Values, typeOf<Parameters>())...});
  }

  llvm::Value *site() {
    return CreateCall(GetInsertBlock()->getModule()->getOrInsertFunction(
        SiteMarker, getInt32Ty()));
  }

  llvm::Value *threadRegister(size_t Offset, llvm::Type *Type) {
    return loadFixed(loadFixed(address(&RunningThread), 0, getPtrTy()), Offset,
                     Type);
  }

  llvm::Value *blockRegister(size_t Offset, llvm::Type *Type) {
    return loadFixed(
        threadRegister(offsetof(ThreadRegisters, Block), getPtrTy()), Offset,
        Type);
  }

  llvm::Value *sharedBase() {
    return blockRegister(offsetof(BlockRegisters, Shared), getPtrTy());
  }

  /// Converts between pointers and integers of any size, without a sign.
  llvm::Value *coerce(llvm::Value *Value, llvm::Type *To) {
    llvm::Type *From = Value->getType();
    if (From->isPointerTy() && To->isPointerTy())
      return CreateAddrSpaceCast(Value, To);
    if (From->isIntegerTy() && To->isIntegerTy())
      return CreateZExtOrTrunc(Value, To);
    return CreateBitOrPointerCast(Value, To);
  }

  llvm::Value *coerce(uint64_t Number, llvm::Type *To) {
    return coerce(getInt64(Number), To);
  }

private:
  template <class T> llvm::Type *typeOf() {
    if constexpr (std::is_void_v<T>)
      return getVoidTy();
    else if constexpr (std::is_pointer_v<T>)
      return getPtrTy();
    else if constexpr (std::is_floating_point_v<T>)
      return std::is_same_v<T, float> ? getFloatTy() : getDoubleTy();
    else
      return getIntNTy(8 * sizeof(T));
  }

  /// Whenever a thread runs, its registers hold the same values.
  llvm::Value *loadFixed(llvm::Value *Base, size_t Offset, llvm::Type *Type) {
    llvm::LoadInst *Load =
        CreateLoad(Type, CreatePtrAdd(Base, getInt64(Offset)));
    llvm::MDNode *Empty = llvm::MDNode::get(getContext(), {});
    Load->setMetadata(llvm::LLVMContext::MD_invariant_load, Empty);
    Load->setMetadata(TrustedLoad, Empty);
    return Load;
  }
};

} // namespace cuclad::sim

#endif
