//===- LowerNarrow.cpp - Half precision and bfloat16 ----------------------===//
//
// CUDA writes these as classes around an integer, with functions in assembly.
// In the IR they are reals that have no arithmetic of their own: they are only
// moved, converted, and given to functions. A pair is handled lane by lane.
//
//===----------------------------------------------------------------------===//

#include "Frontend/Lowering.h"
#include "Support/Compatibility.h"

#include "llvm/ADT/StringSwitch.h"

namespace cuclad {

static bool involvesNarrow(const Type *Ty) {
  return (Ty->isPointer() ? Ty->Element : Ty)->contains([](const Type &Part) {
    return Part.isNarrow();
  });
}

/// The scalars of an argument, whether it is passed by value or by reference.
SmallVector<Value *> Lowering::scalarsOf(const Expr *E) {
  if (E->isPRValue() && !typeOf(E)->isAggregate())
    return {value(E)};
  SmallVector<Value *> Scalars;
  B.forEachScalar(value(E), [&](ArrayRef<Value *> At) {
    Scalars.push_back(B.load(At[0]));
  });
  return Scalars;
}

/// Stores \p Scalars in \p Object. Where one of the two is a `_raw` struct,
/// which
/// \p AreBits says, they are reinterpreted and not converted.
void Lowering::storeScalars(Value *Object, ArrayRef<Value *> Scalars,
                            bool AreBits) {
  B.forEachScalar(Object, [&](ArrayRef<Value *> At) {
    Value *V = takeFront(Scalars);
    B.store(At[0],
            AreBits ? B.make(Opcode::Bitcast, {V}, At[0]->Ty->Element) : V);
  });
}

static bool isRaw(QualType T) {
  const RecordDecl *Record = T->getAsRecordDecl();
  return Record && identifierOf(Record).ends_with("_raw");
}

bool Lowering::constructNarrow(Value *Object, const CXXConstructExpr *E) {
  if (!Program::isNarrowClass(E->getConstructor()->getParent()) ||
      !E->getNumArgs())
    return false;
  SmallVector<Value *> Scalars;
  for (const Expr *Argument : E->arguments())
    llvm::append_range(Scalars, scalarsOf(Argument));
  storeScalars(Object, Scalars, isRaw(E->getArg(0)->getType()));
  return true;
}

/// Assignments and conversion functions.
Lowering::Lowered Lowering::narrowMember(const CallExpr *E, Value *Object) {
  const auto *Member = dyn_cast<CXXMemberCallExpr>(E);
  if (Member && isa<CXXConversionDecl>(E->getDirectCallee())) {
    Value *Self = value(Member->getImplicitObjectArgument());
    SmallVector<Value *> Scalars;
    B.forEachScalar(
        Self, [&](ArrayRef<Value *> At) { Scalars.push_back(B.load(At[0])); });
    if (!Object)
      return B.cast(B.cast(Scalars[0], Ctx.Float), typeOf(E));
    storeScalars(Object, Scalars, /*AreBits=*/true);
    return nullptr;
  }
  if (Member || E->getDirectCallee()->getOverloadedOperator() != OO_Equal)
    return std::nullopt;
  SmallVector<Value *> Scalars = scalarsOf(E->getArg(1));
  Value *Self = value(E->getArg(0));
  storeScalars(Self, Scalars, isRaw(E->getArg(1)->getType()));
  return Self;
}

/// One lane of the function \p Name, or null if that is not known.
Value *Lowering::narrowLane(StringRef Name, ArrayRef<Value *> In,
                            const Type *Out) {
  auto Wide = [&](Value *V) { return B.cast(V, Ctx.Float); };
  if (Name.consume_back("_sat"))
    return B.cast(
        B.math("__saturatef", Wide(narrowLane(Name, In, Out)), Ctx.Float), Out);
  if (Name.consume_back("_relu")) {
    Value *Plain = Wide(narrowLane(Name, In, Out)),
          *Zero = Ctx.constant(Ctx.Float, 0);
    return B.cast(B.select(B.binary(Opcode::Lt, Plain, Zero), Zero, Plain),
                  Out);
  }
  return B.math(Name.str(), In, Out);
}

/// For a function that only moves and converts: which of its arguments' scalars
/// go where.
static StringRef lanesOf(StringRef Name) {
  return llvm::StringSwitch<StringRef>(Name)
      .Case("__float2half", "0")
      .Case("__float2half_rn", "0")
      .Case("__double2half", "0")
      .Case("__half2float", "0")
      .Case("__low2half", "0")
      .Case("__low2float", "0")
      .Case("__high2half", "1")
      .Case("__high2float", "1")
      .Case("__float2half2_rn", "00")
      .Case("__half2half2", "00")
      .Case("__low2half2", "00")
      .Case("__halves2half2", "01")
      .Case("make_half2", "01")
      .Case("__floats2half2_rn", "01")
      .Case("__float22half2_rn", "01")
      .Case("__half22float2", "01")
      .Case("__high2half2", "11")
      .Case("__lowhigh2highlow", "10")
      .Case("__lows2half2", "02")
      .Case("__highs2half2", "13")
      .Default("");
}

Lowering::Lowered Lowering::narrowFunction(const CallExpr *E,
                                           StringRef Spelling, Value *Object) {
  if (const auto *Method = dyn_cast<CXXMethodDecl>(E->getDirectCallee()))
    return Program::isNarrowClass(Method->getParent()) ? narrowMember(E, Object)
                                                       : std::nullopt;
  if (!involvesNarrow(typeOf(E)) &&
      llvm::none_of(E->arguments(), [&](const Expr *Each) {
        return involvesNarrow(typeOf(Each));
      }))
    return std::nullopt;
  std::string Name = Spelling.str();
  for (size_t At = 0; (At = Name.find("bfloat16")) != std::string::npos;)
    Name.replace(At, 8, "half");

  StringRef Lanes = lanesOf(Name);
  // The names of the rest are `hexp` and `__hadd`, or `h2exp` and `__hadd2`.
  StringRef Bare = StringRef(Name).ltrim('_');
  bool IsConversion = Bare.starts_with("half") || Bare.contains("2half");
  if (Lanes.empty() &&
      (Object ? !Bare.starts_with("h") || Bare == "hcmadd" || IsConversion
              : !(Bare.starts_with("h") || Bare.contains("half")) ||
                    llvm::any_of(E->arguments(), [&](const Expr *Each) {
                      return P.type(Each->getType())->isAggregate();
                    })))
    return std::nullopt;

  SmallVector<Value *> In, Out;
  for (const Expr *Argument : E->arguments())
    llvm::append_range(In, scalarsOf(Argument));
  if (!Lanes.empty()) {
    for (char Lane : Lanes)
      Out.push_back(In[Lane - '0']);
  } else if (Bare.contains("_as_")) {
    return B.make(Opcode::Bitcast, In, typeOf(E));
  } else if (!Object) {
    return narrowLane(Spelling, In, typeOf(E));
  } else {
    std::string Single = Spelling.str();
    Single.erase(Single.find('2'), 1);
    // A comparison of pairs gives numbers, and of single values a bool.
    bool Compares =
        llvm::is_contained({"heq", "hne", "hlt", "hle", "hgt", "hge", "his"},
                           Bare.take_front(3)) &&
        !Bare.starts_with("hneg");
    for (size_t Lane : {0, 1}) {
      SmallVector<Value *> Own;
      for (size_t I = Lane; I < In.size(); I += 2)
        Own.push_back(In[I]);
      Value *V = narrowLane(Single, Own, Compares ? Ctx.Bool : Own[0]->Ty);
      Out.push_back(Compares ? B.cast(V, Ctx.Float) : V);
    }
  }
  if (!Object)
    return B.cast(Out[0], typeOf(E));
  storeScalars(Object, Out, /*AreBits=*/false);
  return nullptr;
}

} // namespace cuclad
