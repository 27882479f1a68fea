//===- IR.h - The structured IR ---------------------------------*- C++ -*-===//
//
// Nested single-exit regions of operations on SSA scalars. Opcodes.def lists
// the operations.
//
// A *pattern* is C++ text with holes: `$N` is operand N, `@N` the object that
// it points to, `#N` that object followed by `.` or `->`, and `%N` the variable
// that receives result N. A doubled sign stands for itself. Until lib/Lower,
// only the user's own calls and expressions are patterns.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_IR_IR_H
#define CUCLAD_IR_IR_H

#include "IR/Type.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallBitVector.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/simple_ilist.h"
#include "llvm/Support/Allocator.h"

#include <deque>
#include <optional>

namespace cuclad {

using llvm::ArrayRef;
using llvm::DenseMap;
using llvm::SmallVector;
using llvm::StringRef;

class Callee;
class Context;
class Op;
struct CallSite;
struct Footprint;
struct Function;
struct Region;
struct Rule;
/// In Errors.h, so that a new error does not rebuild every file.
enum class ErrorId : uint8_t;

struct Location {
  /// An encoded source location, which only the front end can read.
  uint64_t Raw = 0;
  const CallSite *InlinedAt = nullptr;
  /// The library's function that is called there, if this is inside it.
  const Callee *Library = nullptr;
};

struct CallSite {
  Location Where;
  std::string Callee;
  bool IsLaunch = false;
};

enum class Side { Host, Device };

enum class Opcode {
#define OPCODE(Name, Effect) Name,
#include "IR/Opcodes.def"
};

/// IR/Runtime.h defines these two, so that a new one rebuilds little.
enum class RuntimeCall;
enum class MemoryCall;

/// What an Atomic, or a Barrier that votes, does with the threads' values.
enum class Combiner { Other, Add, Sub, And, CompareAndSwap };

/// As a loop's Unrolling, `#pragma unroll` without a count.
constexpr unsigned UnrollFully = ~0U;

/// What an operation does besides giving results, weakest first.
enum class Effect {
  Pure,
  /// Needs other threads to take part, and touches no memory.
  Collective,
  /// Reads, or writes, only memory that its operands lead to.
  Reads,
  Writes,
  /// Must happen exactly once.
  Opaque
};

/// Three consecutive values each: x, y and z.
enum BuiltinVariable { ThreadIdx = 0, BlockIdx = 3, BlockDim = 6, GridDim = 9 };

/// The operands of a Launch. Its arguments are flattened to scalars, and are
/// followed by the addresses of the device variables that the host touches.
enum LaunchOperand {
  LaunchGrid = 0,
  LaunchBlock = 3,
  LaunchSharedBytes = 6,
  LaunchStream = 7,
  LaunchArguments = 8
};

/// Who else may touch an adjoint at the same time.
enum class Sharing {
  Nobody,
  /// All threads, at one address that the kernel's arguments determine.
  Grid,
  /// Probably the rest of the warp, at the same address.
  Warp,
  /// All blocks, at the same few addresses. A third operand says how many.
  Table,
  Anyone,
  /// Anyone, unless the address turns out to be in local memory.
  Unknown
};

enum class Space { Host, Device, Constant, Shared, DynamicShared };

/// The shared memory that a kernel may declare statically, less the scratch of
/// clad::block_add.
constexpr uint64_t MaxStaticShared = 47 << 10;

/// A variable with static storage.
struct Symbol {
  /// For shared memory a bare name, as the generated kernel declares its own.
  std::string Name;
  const Type *Ty = nullptr;
  Space Where = Space::Host;
  bool IsConst = false;
  uint64_t Alignment = 0;
  /// A reference, or a name that the linker may give to another variable.
  bool MayBeAlias = false;
  Resource Names = Resource::None;

  bool isShared() const {
    return Where == Space::Shared || Where == Space::DynamicShared;
  }
  bool isOnDevice() const {
    return Where == Space::Device || Where == Space::Constant;
  }
};

/// How C++ passes a parameter. All but Scalar are pointers in the IR.
enum class Passing { Scalar, Reference, RValueReference, Copy, Result };

struct Parameter {
  std::string Name;
  const Type *Ty;
  Passing How = Passing::Scalar;
  Resource Names = Resource::None;
  /// The body indexes this pointer, or casts it, as down to a derived class.
  bool Strays = false;
  bool IsThis = false;
};

/// Ways in which a call may pass numbers on, that no pointer or result shows.
enum Channel : unsigned {
  /// It reads a real's bits.
  ThroughBits = 1,
  /// It keeps data behind a handle, such as a texture or a descriptor.
  ThroughHandles = 2,
  /// It writes numbers to a file or a string, or reads them from one.
  WritesOut = 4,
  ReadsBack = 8,
  /// It changes a CUDA array, which a texture may lie over.
  WritesArrays = 16,
  /// It takes bits for a real.
  FromBits = 32
};

/// Something that can be called. The front end lowers its body on demand.
class Callee {
public:
  virtual ~Callee() = default;
  /// Null if there is no definition to see.
  virtual Function *body() = 0;
  /// The pattern of a call; for a kernel, its name.
  virtual std::string pattern() = 0;
  /// Tells it from its namesakes, alike in the host's and the device's compile.
  virtual std::string identity() { return Name; }
  /// For a virtual call, which has no body: one that tests the object's class
  /// and calls the override, if this translation unit has any.
  virtual Callee *dispatcher() { return nullptr; }

  /// For messages: `a::C::f`, and the `clad::custom_derivatives::a::C::f` to
  /// which its rules add their suffixes.
  virtual std::string qualifiedName() const { return Name; }
  virtual std::string ruleName() const {
    return "clad::custom_derivatives::" + Name;
  }

  /// For messages.
  std::string Name;
  /// The result's address if it is an object, then `this`, then the rest.
  std::vector<Parameter> Parameters;
  /// Null unless it has a rule in `clad::custom_derivatives`, or one that
  /// another file generates.
  const Rule *Custom = nullptr;
  /// The most threads in a block, if the kernel says.
  unsigned LaunchBound = 0;
  /// The inliner works these four out, if there is a body.
  Effect Effects = Effect::Opaque;
  const Footprint *Touches = nullptr;
  /// The static variables that it or its callees mention, and may write.
  llvm::SetVector<const Symbol *> Globals, WrittenGlobals;
  /// It leads to code of the user's that cannot be seen.
  bool CallsUnknown = false;
  /// And neither a rule nor a mark says what that code does to derivatives.
  bool MayUseAnyGlobal = false;
  /// It or a callee is recursive.
  bool Recurses = false;
  /// It or a callee trades numbers with other processes, which count on its
  /// being reversed.
  bool Communicates = false;
  /// Each Channel of its own, and once it is summarised, of its callees.
  unsigned Channels = 0;
  /// Likewise, the unseen system libraries that it may give numbers to, and
  /// those that it may get numbers from.
  llvm::SetVector<StringRef> GivesTo, GetsFrom;
  bool IsKernel = false;
  bool IsSystem = false;
  /// Its name, or its template's, may stand for other functions too.
  bool IsOverloaded = false;
  /// Prints, checks or aborts: nothing that it is given comes back.
  bool IsSink = false;
  bool IsNonDifferentiable = false;
  /// A standard map's search for an entry of reals, by a key of reals.
  bool IsLookup = false;
  /// Operand 0 is the function pointer.
  bool IsIndirect = false;
  bool IsAssembly = false;
  bool IsConstructor = false;
  bool IsDestructor = false;
};

struct Value {
  enum Kind { Constant, Undefined, Param, Arg, Result };

  Kind TheKind = Result;
  const Type *Ty = nullptr;
  /// The operation of a Result or an Arg.
  Op *Def = nullptr;
  /// The position among the results, the Args or the parameters.
  unsigned Index = 0;
  /// The user's name, or one derived from it. Need not be unique.
  std::string Name;
  /// One entry for each use. Not kept for constants.
  SmallVector<Op *, 2> Users;
  int64_t Int = 0;
  long double Real = 0;

  bool isConstant() const { return TheKind == Constant; }
  bool isUndefined() const { return TheKind == Undefined; }
  bool isLiteral() const { return isConstant() || isUndefined(); }
  bool equals(int64_t N) const {
    return isConstant() && (Ty->isReal() ? Real == N : Int == N);
  }
  /// The operation that gives this result, if it is a \p Code.
  Op *from(Opcode Code) const;
  Op *producer() const { return TheKind == Result ? Def : nullptr; }
  /// Null for literals and parameters, which are available everywhere.
  Region *region() const;
  void replaceWith(Value *New);
};

using SymbolList = SmallVector<const Symbol *, 0>;

/// What an operation carries besides operands, results and regions.
struct OpAttributes {
  Opcode Code = Opcode::Yield;
  Effect Effects = Effect::Pure;
  Location Where;
#define ATTRIBUTE(Type, Name, Default) Type Name = Default;
#include "IR/Attributes.def"

  /// Whether two pure operations give equal results for equal operands.
  bool computesSame(const OpAttributes &Other) const {
    return Code == Other.Code && Calls == Other.Calls && Sym == Other.Sym &&
           Coordinate == Other.Coordinate && FieldIndex == Other.FieldIndex &&
           ElementType == Other.ElementType &&
           FunctionName == Other.FunctionName && Pattern == Other.Pattern;
  }
};

/// What every walk reads. It comes before the many attributes, so that a step
/// through a function too large for the cache touches few lines of it.
struct OpLinks {
  Region *Parent = nullptr;
  SmallVector<Region *, 0> Regions;
  /// Program order, set by number(). Nested operations lie in [First, Last].
  unsigned First = 0, Last = 0;
  SmallVector<Value *, 1> Results;

protected:
  SmallVector<Value *, 3> Operands;
};

class alignas(64) Op : public llvm::ilist_node<Op>,
                       public OpLinks,
                       public OpAttributes {
public:
  SmallVector<Value *, 0> Args;

  bool is(Opcode C) const { return Code == C; }
  bool is(RuntimeCall C) const { return Calls == C; }
  bool is(MemoryCall C) const { return Memory == C; }
  template <class... Kinds> bool is(Kinds... Any) const {
    return (is(Any) || ...);
  }
  /// Whether it is a call of which only its effect and its operands' types are
  /// known.
  bool isBlackBox() const {
    return is(Opcode::Runtime, Opcode::Verbatim, Opcode::RecordLaunch,
              Opcode::LaunchPullback, Opcode::CopyAdjoint,
              Opcode::CallPullback);
  }
  /// Whether its regions may run more than once.
  bool repeats() const { return is(Opcode::Loop, Opcode::Recursion); }
  /// Whether it derives an address from its first operand.
  bool isAddressStep() const;

  ArrayRef<Value *> operands() const { return Operands; }
  Value *operand(unsigned I) const { return Operands[I]; }
  Value *result() const { return Results[0]; }
  Region &body() const { return *Regions.back(); }
  Op *parentOp() const;
  bool isInside(const Op &Outer) const;
  bool hasUsedResult() const;

  void addOperand(Value *V);
  void setOperand(unsigned I, Value *V);
  void removeOperand(unsigned I);
  /// Drops a result together with the yields, Arg and operands that feed it.
  void removeResult(unsigned I);
  /// Drops an Arg of a Recursion, with the operands that feed it.
  void removeArg(unsigned I);

  void moveBefore(Op &Other);
  void erase();
};

struct Region {
  Op *Owner = nullptr;
  llvm::simple_ilist<Op> Ops;

  Op &yield() { return Ops.back(); }
  bool isEmpty() { return &Ops.front() == &Ops.back(); }
  Region *parent() const { return Owner ? Owner->Parent : nullptr; }
  bool encloses(const Region *Other) const;
};

struct Function {
  Context *Ctx = nullptr;
  std::string Name;
  Location Where;
  SmallVector<Value *, 4> Params;
  SmallVector<Passing, 4> Passings;
  /// Yields the returned value, if there is one.
  Region *Body = nullptr;

  Value *addParam(const Parameter &P);
  /// Sets Op::First and Op::Last.
  void number();
};

/// Why something cannot be differentiated.
struct Problem {
  Location Where;
  ErrorId Id = {};
  std::string Message;
  std::string Advice;
};

/// What Op::Effects starts as.
Effect defaultEffectOf(Opcode Code);

/// Owns all of the IR.
class Context {
public:
  Context();
  Context(const Context &) = delete;

  const Type *Void, *Bool, *Char, *Int, *Unsigned, *Long, *Size, *Float,
      *Double;
  /// What only the run time looks into: its objects, and the last parameter of
  /// a generated kernel.
  const Type *RuntimeObject, *KernelContext;

  /// Arithmetic types and handles are unique by name.
  const Type *namedType(Type::Kind Kind, const std::string &Name, uint64_t Size,
                        bool Signed = false);
  const Type *pointerTo(const Type *Element, bool Const = false,
                        bool Volatile = false);
  const Type *arrayOf(const Type *Element, uint64_t Count);
  /// The type in which a value of type \p Ty has its adjoint.
  const Type *widened(const Type *Ty) const {
    return Ty->isNarrow() ? Float : Ty->isInt() ? Double : Ty;
  }
  Type &newType() { return Types.emplace_back(); }
  /// A copy of \p Model, which namedType gives from now on unless it has one.
  Type &newNamedType(const Type &Model);

  /// \p N converted to \p Ty. For a pointer, zero is null.
  Value *constant(const Type *Ty, int64_t N);
  Value *real(const Type *Ty, long double X);
  Value *boolean(bool B) { return constant(Bool, B); }
  /// \p N as an `int`, if it fits.
  Value *number(uint64_t N) { return constant(N >> 31 ? Size : Int, N); }
  Value *undefined(const Type *Ty);

  Op &newOp(Opcode Code, Location Where);
  Value *newValue(Value::Kind Kind, const Type *Ty);
  Value *addResult(Op &O, const Type *Ty);
  Value *addArg(Op &O, const Type *Ty);
  Region &addRegion(Op &O);
  Function &newFunction(std::string Name, Location Where);
  Symbol *newSymbol(Symbol S);
  const CallSite *newCallSite(CallSite Site);

private:
  Region &newRegion(Location Where);

  std::deque<Type> Types;
  std::deque<Value> Values;
  llvm::SpecificBumpPtrAllocator<Op> Ops;
  std::deque<Region> Regions;
  std::deque<Function> Functions;
  std::deque<Symbol> Symbols;
  std::deque<CallSite> CallSites;
  std::map<std::string, const Type *> Named;
  std::map<std::tuple<const Type *, Type::Kind, uint64_t>, const Type *>
      Derived;
  std::map<std::pair<const Type *, std::string>, Value *> Literals;
};

// Walk.cpp

/// Visits each operation before those inside it. \p Visit may add operations,
/// and may erase or move the one that it is given.
void walk(Region &R, llvm::function_ref<void(Op &)> Visit);
/// Whether \p O or anything inside it satisfies \p Test.
bool anyOp(Op &O, llvm::function_ref<bool(Op &)> Test);
bool anyOp(Region &R, llvm::function_ref<bool(Op &)> Test);
/// The operations that satisfy \p Test, in program order.
SmallVector<Op *> collect(Region &R, llvm::function_ref<bool(Op &)> Test);
SmallVector<Op *> collect(Region &R, Opcode Code);

// Queries.cpp

/// Visits each value that control passes on through \p O, with the Arg or the
/// result that it becomes. A Yield stands for its owner.
void forEachTransfer(Op &O, llvm::function_ref<void(Value *, Value *)> Visit);

/// The pointer that \p Address was derived from by address steps.
Value *baseOf(Value *Address);
/// \p V before any casts from one pointer type to another.
Value *stripPointerCasts(Value *V);
/// The outermost loop around \p O, or \p O itself.
const Op &momentOf(const Op &O);
/// Whether \p Later may run after \p Earlier, or is it. Needs their numbers.
bool mayFollow(const Op &Later, const Op &Earlier);
bool isDefinedInside(const Value *V, const Op &O);
/// Whether \p V may be used by an operation in \p R, as far as nesting goes.
bool isVisibleIn(const Value *V, const Region *R);
/// Whether \p O may run even where the original would not have.
bool isSpeculatable(const Op &O);
/// The comparison that holds where \p Test does not. Reals have none, for NaNs.
std::optional<Opcode> oppositeOf(const Op &Test);
SmallVector<bool> toBools(const llvm::SmallBitVector &Bits);
/// The type of the adjoint parameter for a parameter of type \p Ty.
const Type *adjointType(Context &Ctx, const Type *Ty);

// Spelling.cpp

StringRef nameOf(Opcode Code);
/// \p Text as a string literal.
std::string quote(StringRef Text);
/// \p Text as a pattern without holes.
std::string escapePattern(StringRef Text);

} // namespace cuclad

#endif
