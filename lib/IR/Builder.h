//===- Builder.h - Creating and copying operations --------------*- C++ -*-===//

#ifndef CUCLAD_IR_BUILDER_H
#define CUCLAD_IR_BUILDER_H

#include "IR/IR.h"

namespace cuclad {

using ValueMap = DenseMap<const Value *, Value *>;

/// Inserts operations before a given one, folding what it can on the way.
class Builder {
public:
  Builder(Context &Ctx, Op &Before)
      : Ctx(&Ctx), Before(&Before), Where(Before.Where),
        IsAdjoint(Before.IsAdjoint) {}

  Context *Ctx;
  Op *Before;
  Location Where;
  bool IsAdjoint;

  /// A builder like this one, at another place.
  Builder before(Op &O) const;
  Builder after(Op &O) const { return before(*std::next(O.getIterator())); }
  Builder atStart(Region &R) const { return before(R.Ops.front()); }
  Builder atEnd(Region &R) const { return before(R.yield()); }

  /// \p Result may be null or void.
  Op &create(Opcode Code, ArrayRef<Value *> Operands = {},
             const Type *Result = nullptr, std::string FunctionName = "");
  Value *make(Opcode Code, ArrayRef<Value *> Operands, const Type *Result);
  Value *binary(Opcode Code, Value *L, Value *R);
  Value *unary(Opcode Code, Value *V) { return make(Code, {V}, V->Ty); }
  Value *select(Value *Condition, Value *Then, Value *Else);
  Value *cast(Value *V, const Type *To);
  Value *math(std::string Name, ArrayRef<Value *> Operands, const Type *Result);
  Value *math(RuntimeCall Call, ArrayRef<Value *> Operands, const Type *Result);
  /// Only for the front end, which passes the user's C++ on, and lib/Lower.
  Op &verbatim(std::string Pattern, ArrayRef<Value *> Operands = {},
               const Type *Result = nullptr, Effect Effects = Effect::Opaque);
  Op &runtime(RuntimeCall Call, ArrayRef<Value *> Operands = {},
              const Type *Result = nullptr);
  Op &memoryCall(MemoryCall Call, ArrayRef<Value *> Operands,
                 const Type *Result = nullptr);
  Op &barrier() {
    return create(Opcode::Barrier, {}, nullptr, "__syncthreads");
  }
  Op &comment(std::string Text = "");
  /// If it stays, it is the error "cannot differentiate \p What".
  Op &unsupported(ErrorId Id, std::string What, std::string Advice,
                  ArrayRef<Value *> Operands = {},
                  const Type *Result = nullptr);

  Value *var(const Type *Ty, std::string Name = "");
  /// An object of the run time's.
  Value *var(RuntimeCall New, std::string Name,
             ArrayRef<Value *> Operands = {});
  Value *global(const Symbol *Sym);
  Value *offset(Value *Pointer, Value *Count);
  Value *member(Value *Record, unsigned Index);
  Value *decay(Value *Array);
  Value *element(Value *Array, Value *I) { return offset(decay(Array), I); }
  Value *load(Value *Address);
  void store(Value *Address, Value *V);

  Op &createIf(Value *Condition);
  Op &createLoop();
  /// Adds a variable to \p Loop that keeps its value until the caller sets the
  /// body's yield. Returns the Arg.
  Value *carry(Op &Loop, Value *Initial, std::string Name = "");
  /// Adds a result to \p If.
  Value *merge(Op &If, Value *Then, Value *Else);
  /// `for (i = From; i Compare To; i += Step)`, where i is Args[0].
  Op &createFor(Value *From, Opcode Compare, Value *To, int64_t Step,
                std::string Name);

  /// Calls \p Visit with the addresses of each scalar in objects of one type.
  void forEachScalar(ArrayRef<Value *> Objects,
                     llvm::function_ref<void(ArrayRef<Value *>)> Visit);
  /// Copy or zero an object scalar by scalar, with loops for long arrays.
  void copyObject(Value *To, Value *From);
  void zeroObject(Value *Object);
  void copyPointers(Value *To, Value *From);

  /// A copy of \p O with new operands and results, and with empty regions.
  Op &cloneShell(const Op &O, ArrayRef<Value *> Operands);
};

/// Copies operations, remembering which value became which.
class Cloner {
public:
  ValueMap Values;
  DenseMap<const Op *, Op *> Ops;
  /// Supplies values that were not copied. By default they stay as they are.
  std::function<Value *(Value *)> Outside;

  Value *map(Value *V);
  SmallVector<Value *> map(ArrayRef<Value *> Vs);
  Op &cloneShell(Op &O, Builder &B);
  Op &clone(Op &O, Builder &B);
  /// Copies all but the yield, and returns what that would have yielded.
  SmallVector<Value *> cloneInto(Region &R, Builder B);
};

Function &cloneFunction(Function &F);

/// A simpler value for the operation described, or null. May build with \p B.
Value *fold(Builder &B, Opcode Code, ArrayRef<Value *> Operands,
            const Type *Result);

/// Moves the operations of \p From, except its yield, before \p Before.
void splice(Region &From, Op &Before);

} // namespace cuclad

#endif
