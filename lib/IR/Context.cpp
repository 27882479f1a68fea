//===- Context.cpp - Ownership of the IR ----------------------------------===//

#include "IR/IR.h"

#include "llvm/Support/MathExtras.h"

#include <cstdio>

using namespace cuclad;

Context::Context() {
  Void = namedType(Type::Void, "void", 1);
  Bool = namedType(Type::Bool, "bool", 1);
  Char = namedType(Type::Int, "char", 1, std::is_signed_v<char>);
  Int = namedType(Type::Int, "int", 4, true);
  Unsigned = namedType(Type::Int, "unsigned int", 4);
  Long = namedType(Type::Int, "long", 8, true);
  Size = namedType(Type::Int, "unsigned long", 8);
  Float = namedType(Type::Real, "float", 4);
  Double = namedType(Type::Real, "double", 8);
  RuntimeObject = namedType(Type::Record, "runtime object", 1);
  KernelContext = namedType(Type::Handle, "kernel context", 0);
}

const Type *Context::namedType(Type::Kind Kind, const std::string &Name,
                               uint64_t Bytes, bool Signed) {
  const Type *&Known = Named[Name];
  if (!Known) {
    Type &T = newType();
    T.TheKind = Kind;
    T.Size = Bytes;
    T.Signed = Signed;
    T.Namer = [Name] { return Name; };
    Known = &T;
  }
  return Known;
}

Type &Context::newNamedType(const Type &Model) {
  Type &Made = Types.emplace_back(Model);
  Named.try_emplace(Made.spell(), &Made);
  return Made;
}

const Type *Context::pointerTo(const Type *Element, bool Const, bool Volatile) {
  const Type *&Known =
      Derived[{Element, Type::Pointer, (Const ? 1 : 0) | (Volatile ? 2 : 0)}];
  if (!Known) {
    Type &T = newType();
    T.TheKind = Type::Pointer;
    T.Size = 8;
    T.Element = Element;
    T.PointsToConst = Const;
    T.PointsToVolatile = Volatile;
    Known = &T;
  }
  return Known;
}

const Type *Context::arrayOf(const Type *Element, uint64_t Count) {
  const Type *&Known = Derived[{Element, Type::Array, Count}];
  if (!Known) {
    Type &T = newType();
    T.TheKind = Type::Array;
    T.Size = Element->Size * Count;
    T.Element = Element;
    T.Count = Count;
    T.IsPlain = Element->IsPlain;
    Known = &T;
  }
  return Known;
}

Value *Context::constant(const Type *Ty, int64_t N) {
  if (Ty->isReal())
    return real(Ty, N);
  if (Ty->isBool())
    N = N != 0;
  else if (Ty->Size < 8)
    N = Ty->Signed ? llvm::SignExtend64(N, 8 * Ty->Size)
                   : N & ((int64_t(1) << 8 * Ty->Size) - 1);
  Value *&Known = Literals[{Ty, std::to_string(N)}];
  if (!Known) {
    Known = newValue(Value::Constant, Ty);
    Known->Int = N;
  }
  return Known;
}

Value *Context::real(const Type *Ty, long double X) {
  if (Ty->Size == sizeof(float))
    X = static_cast<float>(X);
  else if (Ty->Size == sizeof(double))
    X = static_cast<double>(X);
  char Key[64];
  std::snprintf(Key, sizeof Key, "%La", X);
  Value *&Known = Literals[{Ty, Key}];
  if (!Known) {
    Known = newValue(Value::Constant, Ty);
    Known->Real = X;
  }
  return Known;
}

Value *Context::undefined(const Type *Ty) {
  Value *&Known = Literals[{Ty, "undefined"}];
  if (!Known)
    Known = newValue(Value::Undefined, Ty);
  return Known;
}

Effect cuclad::defaultEffectOf(Opcode Code) {
  static constexpr Effect Defaults[] = {
#define OPCODE(Name, Default) Effect::Default,
#include "IR/Opcodes.def"
  };
  return Defaults[static_cast<int>(Code)];
}

Op &Context::newOp(Opcode Code, Location Where) {
  Op &O = *new (Ops.Allocate()) Op;
  O.Code = Code;
  O.Effects = defaultEffectOf(Code);
  O.Where = Where;
  return O;
}

Value *Context::newValue(Value::Kind Kind, const Type *Ty) {
  Value &V = Values.emplace_back();
  V.TheKind = Kind;
  V.Ty = Ty;
  return &V;
}

Value *Context::addResult(Op &O, const Type *Ty) {
  Value *V = newValue(Value::Result, Ty);
  V->Def = &O;
  V->Index = O.Results.size();
  O.Results.push_back(V);
  return V;
}

Value *Context::addArg(Op &O, const Type *Ty) {
  Value *V = newValue(Value::Arg, Ty);
  V->Def = &O;
  V->Index = O.Args.size();
  O.Args.push_back(V);
  return V;
}

Region &Context::newRegion(Location Where) {
  Region &R = Regions.emplace_back();
  Op &Yield = newOp(Opcode::Yield, Where);
  Yield.Parent = &R;
  R.Ops.push_back(Yield);
  return R;
}

Region &Context::addRegion(Op &O) {
  Region &R = newRegion(O.Where);
  R.Owner = &O;
  O.Regions.push_back(&R);
  return R;
}

Function &Context::newFunction(std::string Name, Location Where) {
  Function &F = Functions.emplace_back();
  F.Ctx = this;
  F.Name = std::move(Name);
  F.Where = Where;
  F.Body = &newRegion(Where);
  return F;
}

Symbol *Context::newSymbol(Symbol S) {
  return &Symbols.emplace_back(std::move(S));
}

const CallSite *Context::newCallSite(CallSite Site) {
  return &CallSites.emplace_back(std::move(Site));
}
