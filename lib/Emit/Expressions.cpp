//===- Expressions.cpp - Values as C++ expressions ------------------------===//

#include "Emit/Expressions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ErrorHandling.h"

using namespace cuclad;

namespace {
struct Operator {
  Opcode Code;
  const char *Sign;
  Precedence Binds;
};
} // namespace

static const Operator *findOperator(Opcode Code) {
  static constexpr Operator Table[] = {
      {Opcode::Add, "+", Precedence::Sum},
      {Opcode::Sub, "-", Precedence::Sum},
      {Opcode::Mul, "*", Precedence::Product},
      {Opcode::Div, "/", Precedence::Product},
      {Opcode::Rem, "%", Precedence::Product},
      {Opcode::And, "&", Precedence::BitAnd},
      {Opcode::Or, "|", Precedence::BitOr},
      {Opcode::Xor, "^", Precedence::BitXor},
      {Opcode::Shl, "<<", Precedence::Shift},
      {Opcode::Shr, ">>", Precedence::Shift},
      {Opcode::Lt, "<", Precedence::Relation},
      {Opcode::Le, "<=", Precedence::Relation},
      {Opcode::Gt, ">", Precedence::Relation},
      {Opcode::Ge, ">=", Precedence::Relation},
      {Opcode::Eq, "==", Precedence::Equality},
      {Opcode::Ne, "!=", Precedence::Equality}};
  const auto *Row = llvm::find_if(
      Table, [&](const Operator &Each) { return Each.Code == Code; });
  return Row == std::end(Table) ? nullptr : Row;
}

static Precedence tighter(Precedence P) { return Precedence(int(P) + 1); }

static Expression prefixed(const std::string &Sign, const Expression &E) {
  // Two signs in a row could make another operator.
  bool Clashes = Sign == "-" && E.Text[0] == '-';
  return {Sign + E.at(Clashes ? Precedence::Postfix : Precedence::Prefix),
          Precedence::Prefix};
}

static Expression addressOf(const Expression &Object, const Value *Address) {
  return Address->Ty->Element->OverloadsAddress
             ? Expression{"clad::address(" + Object.Text + ")"}
             : prefixed("&", Object);
}

static bool isNumber(const Type *Ty) {
  return (Ty->isReal() && !Ty->isNarrow()) || (Ty->isIntegral() && !Ty->IsEnum);
}

/// Whether a \p From that meets a \p To in arithmetic becomes one.
static bool promotes(const Type *From, const Type *To) {
  if (!isNumber(From) || !isNumber(To) || To->Size < 4)
    return false;
  if (From->isReal() != To->isReal())
    return To->isReal();
  return From->Size < To->Size ||
         (From->Size == 4 && To->Size == 4 && !To->Signed);
}

static bool onlyAddsConst(const Op &Cast) {
  const Type *From = Cast.operand(0)->Ty, *To = Cast.result()->Ty;
  return Cast.is(Opcode::Cast) && Cast.isAddressStep() &&
         From->Element == To->Element && To->PointsToConst &&
         From->PointsToVolatile == To->PointsToVolatile;
}

static const Field &fieldOf(const Op &Member) {
  return Member.operand(0)->Ty->Element->Fields[Member.FieldIndex];
}

Op *Expressions::inlined(Value *V, Opcode Code) const {
  return Places.isInline(V) ? V->from(Code) : nullptr;
}

Expression Expressions::value(Value *V) {
  if (V->isLiteral())
    return spellLiteral(V);
  if (Places.isInline(V))
    return compute(*V->Def);
  if (Objects.contains(V))
    return addressOf(object(V), V);
  if (auto Known = Stored.find(V); Known != Stored.end())
    return {Known->second + ".get()"};
  return {Named.of(V)->Name};
}

/// A small constant needs no suffix where its type follows from its place.
static std::optional<Expression> bareLiteral(Value *V) {
  if (V->isLiteral() && V->Ty->isPointer() && !V->Int)
    return Expression{"nullptr"};
  if (V->isLiteral() && V->Ty->isInt() && !V->Ty->IsEnum &&
      llvm::isUInt<31>(V->Int))
    return Expression{std::to_string(V->Int)};
  return std::nullopt;
}

Expression Expressions::assigned(Value *V) {
  if (Op *Cast = inlined(V, Opcode::Cast)) {
    const Type *From = Cast->operand(0)->Ty, *To = V->Ty;
    bool ToVoid = Cast->isAddressStep() && To->Element->isVoid() &&
                  To->PointsToConst >= From->PointsToConst &&
                  !From->PointsToVolatile;
    if (ToVoid ||
        (isNumber(From) && isNumber(To) && From->isReal() <= To->isReal()))
      return value(Cast->operand(0));
  }
  if (std::optional<Expression> Bare = bareLiteral(V))
    return *Bare;
  return value(V);
}

/// \p V as an operand next to \p Other, which has the same type.
Expression Expressions::beside(Value *V, Value *Other) {
  if (Other->isLiteral() || inlined(Other, Opcode::Cast))
    return bareLiteral(V).value_or(value(V));
  if (Op *Cast = inlined(V, Opcode::Cast);
      Cast && promotes(Cast->operand(0)->Ty, V->Ty))
    return value(Cast->operand(0));
  return bareLiteral(V).value_or(value(V));
}

Expression Expressions::index(Value *V) {
  if (Op *Cast = inlined(V, Opcode::Cast);
      Cast && V->Ty->Size == 8 && promotes(Cast->operand(0)->Ty, V->Ty))
    return value(Cast->operand(0));
  return bareLiteral(V).value_or(value(V));
}

Expression Expressions::condition(Value *V, bool Holds) {
  if (Op *Not = inlined(V, Opcode::Not))
    return condition(Not->operand(0), !Holds);
  if (Op *Cast = inlined(V, Opcode::Cast);
      Cast &&
      (isNumber(Cast->operand(0)->Ty) || Cast->operand(0)->Ty->isPointer()))
    return Holds ? value(Cast->operand(0))
                 : prefixed("!", value(Cast->operand(0)));
  if (Holds)
    return value(V);
  if (Places.isInline(V))
    if (std::optional<Opcode> Opposite = oppositeOf(*V->Def))
      return binary(*Opposite, V->Def->operand(0), V->Def->operand(1));
  return prefixed("!", value(V));
}

Expression Expressions::binary(Opcode Code, Value *L, Value *R) {
  if (L->Ty->isBool() && (Code == Opcode::And || Code == Opcode::Or)) {
    bool Both = Code == Opcode::And;
    Precedence Own = Both ? Precedence::LogicalAnd : Precedence::LogicalOr;
    auto Side = [&](Value *V) {
      Expression E = condition(V);
      return E.Binds == Own ? E.Text : E.at(Precedence::Equality);
    };
    return {Side(L) + (Both ? " && " : " || ") + Side(R), Own};
  }
  const Operator &Row = *findOperator(Code);
  bool Shifts = Row.Binds == Precedence::Shift;
  Expression Left = Shifts || R->isLiteral() ? value(L) : beside(L, R);
  Expression Right = Shifts ? index(R) : beside(R, L);
  if (L->Ty->isPointer() && Row.Binds != Precedence::Equality)
    std::tie(Left, Right) = std::pair(value(L), value(R));
  // Few readers know where these rank.
  bool IsObscure = Shifts || Row.Binds < Precedence::Equality;
  Precedence Least =
      IsObscure ? Precedence::Prefix : std::max(Row.Binds, Precedence::Shift);
  return {Left.at(Least) + " " + Row.Sign + " " +
              Right.at(std::max(Least, tighter(Row.Binds))),
          Row.Binds};
}

Expression Expressions::choice(Value *Test, Value *Then, Value *Else) {
  if (Then->Ty->isBool() && Else->equals(0))
    return binary(Opcode::And, Test, Then);
  if (Then->Ty->isBool() && Then->equals(1))
    return binary(Opcode::Or, Test, Else);
  return {condition(Test).at(Precedence::LogicalOr) + " ? " +
              value(Then).at(Precedence::LogicalOr) + " : " + value(Else).Text,
          Precedence::Conditional};
}

Expression Expressions::conversion(Op &Cast) {
  Expression Source = value(Cast.operand(0));
  const Type *From = Cast.operand(0)->Ty, *To = Cast.result()->Ty;
  // By name, as a program may switch the implicit conversions off.
  auto NameOf = [](const Type *Narrow) -> std::string {
    return Narrow->spell() == "__half" ? "half" : "bfloat16";
  };
  if (From->isNarrow())
    Source = {"__" + NameOf(From) + "2float(" + Source.Text + ")"};
  if (To->isNarrow())
    return {(From->Size == 8 ? "__double2" : "__float2") + NameOf(To) + "(" +
            Source.Text + ")"};
  if (From->isNarrow() && To->isReal() && To->Size == 4)
    return Source;
  return onlyAddsConst(Cast)
             ? Source
             : prefixed("(" + Cast.result()->Ty->spell() + ")", Source);
}

/// Whether the object at \p Address has a spelling without `*`.
bool Expressions::isObject(Value *Address) const {
  if (!Places.isInline(Address))
    return Objects.contains(Address);
  Op &O = *Address->Def;
  if (O.is(Opcode::Cast))
    return onlyAddsConst(O) && isObject(O.operand(0));
  return O.is(Opcode::Global, Opcode::Offset, Opcode::Decay) ||
         (O.is(Opcode::Member) && !fieldOf(O).Name.empty());
}

std::string Expressions::memberPrefix(Value *Address) {
  return isObject(Address) ? object(Address).at(Precedence::Postfix) + "."
                           : value(Address).at(Precedence::Postfix) + "->";
}

Expression Expressions::object(Value *Address) {
  if (auto Known = Objects.find(Address); Known != Objects.end())
    return {Known->second};
  if (!isObject(Address)) {
    // Beside p[i], p[0] reads better than *p.
    if (!Places.isInline(Address) && llvm::any_of(Address->Users, [](Op *User) {
          return User->is(Opcode::Offset);
        }))
      return {value(Address).at(Precedence::Postfix) + "[0]"};
    return prefixed("*", value(Address));
  }
  Op &O = *Address->Def;
  switch (O.Code) {
  case Opcode::Global:
    return {O.Sym->isShared() ? SharedNames[O.Sym] : O.Sym->Name};
  case Opcode::Offset:
    return {value(O.operand(0)).at(Precedence::Postfix) + "[" +
            index(O.operand(1)).Text + "]"};
  case Opcode::Decay:
    return {object(O.operand(0)).at(Precedence::Postfix) + "[0]"};
  case Opcode::Member:
    return {memberPrefix(O.operand(0)) + fieldOf(O).Name};
  default:
    return object(O.operand(0));
  }
}

bool Expressions::lacksConst(Value *Address) const {
  if (!Places.isInline(Address) || !Address->Ty->PointsToConst)
    return false;
  Op &O = *Address->Def;
  if (O.is(Opcode::Cast))
    return onlyAddsConst(O);
  return O.isAddressStep() && lacksConst(O.operand(0));
}

std::string Expressions::hole(char Sign, unsigned Index, Op &O) {
  if (Sign == '%')
    return Named.of(O.Results[Index])->Name;
  Value *V = O.operand(Index);
  // The user's call must find the same overload again.
  bool IsCall = O.is(Opcode::Call);
  bool IsArray = Sign == '$' && inlined(V, Opcode::Decay) && IsCall &&
                 O.Target->IsConstructor;
  if (IsCall && O.Target->IsOverloaded && (lacksConst(V) || IsArray)) {
    if (Sign == '$')
      return prefixed("(" + V->Ty->spell() + ")", value(V)).Text;
    return "static_cast<" + V->Ty->Element->spell("&", true) + ">(" +
           object(V).Text + (Sign == '#' ? ")." : ")");
  }
  if (Sign == '#')
    return memberPrefix(V);
  if (Sign == '@')
    return object(V).Text;
  return value(V).Text;
}

std::string Expressions::expand(StringRef Pattern, Op &O) {
  std::string Text;
  while (!Pattern.empty()) {
    char Sign = Pattern.front();
    Pattern = Pattern.drop_front();
    unsigned Index = 0;
    if (!StringRef("$@#%").contains(Sign) ||
        Pattern.consume_front(StringRef(&Sign, 1))) {
      Text += Sign;
    } else if (Pattern.consume_front("*")) {
      for (Value *V : O.operands().drop_front(O.Target->Parameters.size()))
        Text += ", " + value(V).Text;
    } else if (!Pattern.consumeInteger(10, Index)) {
      std::string Filling = hole(Sign, Index, O);
      // A hole is an argument, or else the operand of some operator.
      bool IsArgument =
          StringRef(Text).rtrim().find_last_of("(,{<") + 1 ==
              StringRef(Text).rtrim().size() &&
          !Text.empty() &&
          (Pattern.empty() || StringRef(",)}>").contains(Pattern[0]));
      bool IsWord = llvm::all_of(
          Filling, [](char C) { return llvm::isAlnum(C) || C == '_'; });
      Text +=
          IsArgument || IsWord || Sign == '#' ? Filling : "(" + Filling + ")";
    }
  }
  return Text;
}

Expression Expressions::call(const std::string &Name, Op &O) {
  SmallVector<std::string> Arguments;
  for (Value *V : O.operands())
    Arguments.push_back(value(V).Text);
  return {Name + "(" + llvm::join(Arguments, ", ") + ")"};
}

/// One offset serves for a field of a field.
Expression Expressions::fieldByOffset(Op &Member) {
  uint64_t Offset = fieldOf(Member).Offset;
  Value *Object = Member.operand(0);
  for (Op *Outer = nullptr; (Outer = inlined(Object, Opcode::Member)) &&
                            fieldOf(*Outer).Name.empty();
       Object = Outer->operand(0))
    Offset += fieldOf(*Outer).Offset;
  const Type *Ty = Member.result()->Ty;
  return {"clad::field<" +
          Ty->Element->spell("", Ty->PointsToConst, Ty->PointsToVolatile) +
          ">(" + value(Object).Text + ", " + std::to_string(Offset) + ")"};
}

Expression Expressions::compute(Op &O) {
  if (!O.Pattern.empty())
    return {expand(O.Pattern, O),
            O.Pattern[0] == '(' ? Precedence::Prefix : Precedence::Postfix};
  if (findOperator(O.Code))
    return binary(O.Code, O.operand(0), O.operand(1));
  switch (O.Code) {
  case Opcode::Neg:
    return prefixed("-", value(O.operand(0)));
  case Opcode::Not:
    return O.result()->Ty->isBool() ? prefixed("!", condition(O.operand(0)))
                                    : prefixed("~", value(O.operand(0)));
  case Opcode::Select:
    return choice(O.operand(0), O.operand(1), O.operand(2));
  case Opcode::If:
    return choice(O.operand(0), O.Regions[0]->yield().operand(0),
                  O.Regions[1]->yield().operand(0));
  case Opcode::Cast:
    return conversion(O);
  case Opcode::Bitcast:
    return call("clad::bit_cast<" + O.result()->Ty->spell() + ">", O);
  case Opcode::Detach:
    return value(O.operand(0));
  case Opcode::Builtin: {
    static constexpr const char *Names[] = {"threadIdx.", "blockIdx.",
                                            "blockDim.", "gridDim."};
    return {Names[O.Coordinate / 3] +
            std::string(1, char('x' + O.Coordinate % 3))};
  }
  case Opcode::FunctionRef:
    return {O.FunctionName};
  case Opcode::Global:
    return addressOf(object(O.result()), O.result());
  case Opcode::Offset:
    return {value(O.operand(0)).at(Precedence::Sum) + " + " +
                index(O.operand(1)).at(Precedence::Product),
            Precedence::Sum};
  case Opcode::Decay:
    return object(O.operand(0));
  case Opcode::Member:
    if (!fieldOf(O).Name.empty())
      return addressOf({memberPrefix(O.operand(0)) + fieldOf(O).Name},
                       O.result());
    return fieldByOffset(O);
  case Opcode::Load:
    return object(O.operand(0));
  case Opcode::Call:
    return {expand(O.Target->pattern(), O), Precedence::Prefix};
  default:
    if (O.FunctionName.empty())
      llvm::report_fatal_error("cuclad: " + nameOf(O.Code) +
                               " is printed before lowerToRuntime");
    return call(O.FunctionName, O);
  }
}

std::string Expressions::increment(const std::string &Target, Value *V) {
  if (Op *Neg = inlined(V, Opcode::Neg))
    return Target + " -= " + value(Neg->operand(0)).Text;
  return Target + " += " + value(V).Text;
}

std::string
Expressions::assignment(const std::string &Target, Value *V, Op *Source,
                        llvm::function_ref<bool(Value *)> IsTarget) {
  // A compound assignment converts there and back by itself.
  if (Source && Source->is(Opcode::Cast) && isNumber(V->Ty) &&
      !V->Ty->isBool() && Places.isInline(Source->operand(0)))
    if (Op &Inner = *Source->operand(0)->Def;
        Inner.Code <= Opcode::Div && promotes(V->Ty, Inner.result()->Ty))
      if (Op *Old = inlined(Inner.operand(0), Opcode::Cast);
          Old && IsTarget(Old->operand(0)))
        return Target + " " + findOperator(Inner.Code)->Sign + "= " +
               value(Inner.operand(1)).Text;
  bool IsCompound =
      Source &&
      ((Source->Code <= Opcode::Shr && findOperator(Source->Code)) ||
       Source->is(Opcode::Offset)) &&
      !V->Ty->isBool() && Source->operand(0)->Ty == V->Ty &&
      IsTarget(Source->operand(0));
  if (!IsCompound) {
    if (!Source || Places.isInline(V))
      return Target + " = " + assigned(V).Text;
    bool Converts = Source->is(Opcode::Cast) && isNumber(V->Ty) &&
                    isNumber(Source->operand(0)->Ty) &&
                    Source->operand(0)->Ty->isReal() <= V->Ty->isReal();
    return Target + " = " +
           (Converts ? value(Source->operand(0)) : compute(*Source)).Text;
  }
  std::string Sign =
      Source->is(Opcode::Offset) ? "+" : findOperator(Source->Code)->Sign;
  Value *Step = Source->operand(1);
  if (Step->equals(1) && !V->Ty->isReal() && (Sign == "+" || Sign == "-"))
    return Sign + Sign + Target;
  return Target + " " + Sign + "= " +
         (Step->Ty == V->Ty ? beside(Step, Source->operand(0)) : index(Step))
             .Text;
}
