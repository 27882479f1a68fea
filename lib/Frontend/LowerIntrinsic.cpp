//===- LowerIntrinsic.cpp - Library functions that are operations ---------===//

#include "Frontend/Lowering.h"
#include "IR/Errors.h"
#include "IR/Runtime.h"

#include "clang/AST/Attr.h"
#include "clang/Basic/Builtins.h"
#include "clang/Basic/CharInfo.h"
#include "llvm/ADT/StringSwitch.h"

namespace cuclad {

static bool isOneOf(StringRef Name, std::initializer_list<StringRef> Names) {
  return llvm::is_contained(Names, Name);
}

Lowering::Lowered Lowering::compilerBuiltin(const CallExpr *E, StringRef Name) {
  switch (E->getBuiltinCallee()) {
  case clang::Builtin::BImove:
  case clang::Builtin::BImove_if_noexcept:
  case clang::Builtin::BIforward:
  case clang::Builtin::BIforward_like:
  case clang::Builtin::BIas_const:
  case clang::Builtin::BIaddressof:
  case clang::Builtin::BI__addressof:
  case clang::Builtin::BI__builtin_addressof:
  case clang::Builtin::BI__builtin_launder:
  case clang::Builtin::BI__builtin_assume_aligned:
  case clang::Builtin::BI__builtin_expect:
    return B.cast(value(E->getArg(0)), typeOf(E));
  case clang::Builtin::BI__builtin_assume:
  case clang::Builtin::BI__builtin_prefetch:
    return nullptr;
  case clang::Builtin::BI__builtin_constant_p:
  case clang::Builtin::BI__builtin_is_constant_evaluated:
    return Ctx.constant(typeOf(E), 0);
  case clang::Builtin::BIva_start:
  case clang::Builtin::BI__builtin_va_start:
    return variadic(E);
  case clang::Builtin::BIva_end:
  case clang::Builtin::BI__builtin_va_end:
    return nullptr;
  default:
    break;
  }
  if (Lowered V = specialAllocation(E, Name))
    return V;
  if (E->getDirectCallee()->hasAttr<ReturnsTwiceAttr>())
    return unsupported(E, "a function that returns twice, such as 'setjmp'");
  const auto *Method = dyn_cast<CXXMethodDecl>(E->getDirectCallee());
  if (!Method || !Name.consume_front("__fetch_builtin_"))
    return std::nullopt;
  Op &Read = B.create(Opcode::Builtin, {}, Ctx.Unsigned);
  Read.Coordinate = llvm::StringSwitch<int>(Method->getParent()->getName())
                        .EndsWith("threadIdx_t", ThreadIdx)
                        .EndsWith("blockIdx_t", BlockIdx)
                        .EndsWith("blockDim_t", BlockDim)
                        .Default(GridDim) +
                    (Name[0] - 'x');
  return Read.result();
}

Lowering::Lowered Lowering::mathFunction(const CallExpr *E, StringRef Name) {
  const FunctionDecl *Called = E->getDirectCallee();
  const DeclContext *Scope = Called->getDeclContext()->getRedeclContext();
  if (!Scope->isTranslationUnit() && !Scope->isStdNamespace())
    return std::nullopt;

  if (isOneOf(Name, {"sincos", "sincosf", "sincosl", "__sincosf", "sincospi",
                     "sincospif"})) {
    SmallVector<Value *> Values = arguments(E);
    auto [Prefix, Suffix] = Name.split("sincos");
    for (auto [Part, Out] : {std::pair("sin", 1), std::pair("cos", 2)})
      B.store(Values[Out],
              B.math((Prefix + Part + Suffix).str(), Values[0], Values[0]->Ty));
    return nullptr;
  }
  if (isOneOf(Name, {"modf", "modff", "modfl"})) {
    SmallVector<Value *> Values = arguments(E);
    Value *Whole = B.math("std::trunc", Values[0], typeOf(E));
    B.store(Values[1], Whole);
    return B.binary(Opcode::Sub, Values[0], Whole);
  }

  auto IsNumber = [&](const Expr *Each) {
    return Each->isPRValue() &&
           (typeOf(Each)->isReal() || typeOf(Each)->isIntegral());
  };
  if (!E->getNumArgs() || !IsNumber(E) ||
      !llvm::all_of(E->arguments(), IsNumber))
    return std::nullopt;
  StringRef Bare = Name;
  Bare.consume_front("__builtin_");
  if (Bare.contains("_as_"))
    return B.make(Opcode::Bitcast, arguments(E), typeOf(E));
  if (isOneOf(Bare, {"__double2hiint", "__double2loint"}))
    return wordOf(value(E->getArg(0)), Bare == "__double2hiint");
  if (Bare == "__hiloint2double") {
    SmallVector<Value *> Words = arguments(E);
    return joinWords(Words[0], Words[1], typeOf(E));
  }
  // These have no derivative, but they have no effects either.
  bool IsDiscrete =
      !typeOf(E)->isReal() &&
      (Bare.starts_with("__float2") || Bare.starts_with("__double2") ||
       isOneOf(Bare,
               {"isnan",    "isinf",   "isfinite", "isnormal", "signbit",
                "lrint",    "lrintf",  "lround",   "lroundf",  "llrint",
                "llrintf",  "llround", "llroundf", "ilogb",    "ilogbf",
                "labs",     "llabs",   "umin",     "umax",     "__popc",
                "__popcll", "__clz",   "__clzll",  "__ffs",    "__ffsll",
                "__brev",   "__mul24", "__umul24", "__mulhi",  "__umulhi"}));
  if (!IsDiscrete && !P.IsMath(Name))
    return std::nullopt;
  return B.math((Scope->isStdNamespace() ? "std::" : "") + Name.str(),
                arguments(E), typeOf(E));
}

static Combiner combinerOf(StringRef Name) {
  return llvm::StringSwitch<Combiner>(Name)
      .StartsWith("atomicAdd", Combiner::Add)
      .StartsWith("atomicSub", Combiner::Sub)
      .StartsWith("atomicCAS", Combiner::CompareAndSwap)
      .Case("__syncthreads_and", Combiner::And)
      .Default(Combiner::Other);
}

/// A shuffle of an object, or an atomic sum of a vector, which is argument 1.
Value *Lowering::byScalars(const CallExpr *E, Opcode Code,
                           const std::string &Name, Value *Object) {
  SmallVector<Value *> Operands = arguments(E);
  SmallVector<Value *> Views = {Object, Operands[1]};
  if (Code == Opcode::Atomic)
    Views.push_back(Operands[0]);
  B.forEachScalar(Views, [&](ArrayRef<Value *> At) {
    if (Code == Opcode::Atomic)
      Operands[0] = At[2];
    Value *Part = B.load(At[1]);
    // There are no shuffles of small integers, enumerations or pointers.
    Operands[1] = Part->Ty->isReal()
                      ? Part
                      : B.cast(Part, Part->Ty->Size == 8 ? Ctx.Long : Ctx.Int);
    Op &O = B.create(Code, Operands, Operands[1]->Ty, Name);
    O.Combines = combinerOf(Name);
    B.store(At[0], O.result());
  });
  return nullptr;
}

/// The operand only says that the value differs between threads.
Value *Lowering::laneId() {
  Value *Thread = B.create(Opcode::Builtin, {}, Ctx.Unsigned).result();
  return B.runtime(RuntimeCall::LaneId, Thread, Ctx.Unsigned).result();
}

Lowering::Lowered Lowering::modelIntrinsic(const CallExpr *E, StringRef Name,
                                           Value *Object) {
  const auto *Space =
      dyn_cast<NamespaceDecl>(E->getDirectCallee()->getDeclContext());
  bool IsOurs = Space && Space->getName() == "clad";
  if (IsOurs ? Name == "lane_id" : Name == "__nvvm_read_ptx_sreg_laneid")
    return B.cast(laneId(), typeOf(E));
  if (IsOurs && Name == "on_device")
    return B.create(Opcode::OnDevice, {}, Ctx.Bool).result();
  if (!IsOurs || !Name.starts_with("shfl") || !Name.consume_back("_object"))
    return std::nullopt;
  std::string Shuffle = "__" + Name.str() + "_sync";
  if (Object)
    return byScalars(E, Opcode::Shuffle, Shuffle, Object);
  SmallVector<Value *> Operands = arguments(E);
  if (!Operands[1]->Ty->isReal())
    Operands[1] =
        B.cast(Operands[1], Operands[1]->Ty->Size == 8 ? Ctx.Long : Ctx.Int);
  return B.cast(
      B.create(Opcode::Shuffle, Operands, Operands[1]->Ty, Shuffle).result(),
      typeOf(E));
}

Lowering::Lowered Lowering::deviceIntrinsic(const CallExpr *E, StringRef Name,
                                            Value *Object) {
  if (!E->getDirectCallee()
           ->getDeclContext()
           ->getRedeclContext()
           ->isTranslationUnit())
    return std::nullopt;
  auto Emit = [&](Opcode Code) -> Value * {
    Op &O = B.create(Code, arguments(E), typeOf(E), Name.str());
    O.Combines = combinerOf(Name);
    return O.Results.empty() ? nullptr : O.result();
  };

  if (isOneOf(Name, {"__ldg", "__ldca", "__ldcg", "__ldcs", "__ldlu"})) {
    Value *Address = value(E->getArg(0));
    if (!Object)
      return B.load(Address);
    B.copyObject(Object, Address);
    return nullptr;
  }
  if (isOneOf(Name, {"__stcg", "__stcs", "__stwb", "__stwt"})) {
    initialize(value(E->getArg(0)), E->getArg(1));
    return nullptr;
  }
  bool IsShuffle = Name.starts_with("__shfl") && Name.ends_with("_sync");
  if (Object && (IsShuffle || Name.starts_with("atomicAdd")))
    return byScalars(E, IsShuffle ? Opcode::Shuffle : Opcode::Atomic,
                     Name.str(), Object);
  if (Object)
    return std::nullopt;
  if (Name.starts_with("__syncthreads"))
    return Emit(Opcode::Barrier);
  if (Name == "__barrier_sync")
    if (Value *Which = constant(E->getArg(0)); Which && Which->equals(0)) {
      B.barrier();
      return nullptr;
    }
  if (Name.starts_with("__barrier_sync") || Name.starts_with("__nvvm_bar"))
    return unsupported(E, ErrorId::Barrier, "a named barrier",
                       "use '__syncthreads'");
  if (Name == "__syncwarp")
    return Emit(Opcode::WarpBarrier);
  if (Name.starts_with("__threadfence"))
    return Emit(Opcode::Fence);
  if (IsShuffle)
    return Emit(Opcode::Shuffle);
  if (isOneOf(Name, {"__ballot_sync", "__any_sync", "__all_sync", "__uni_sync",
                     "__activemask", "__match_any_sync"}) ||
      Name.starts_with("__reduce_"))
    return Emit(Opcode::Vote);
  if (Name.starts_with("atomic") && Name.size() > 6 && isUppercase(Name[6]))
    return Emit(Opcode::Atomic);
  return std::nullopt;
}

} // namespace cuclad
