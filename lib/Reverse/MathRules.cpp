//===- MathRules.cpp - Derivatives of the math library --------------------===//

#include "Reverse/MathRules.h"

#include "Reverse/Reverse.h"

#include "llvm/ADT/StringMap.h"

#include <array>

using namespace cuclad;

namespace {

/// A value with arithmetic, so that a rule reads as a formula.
struct Term {
  Builder *B = nullptr;
  Value *V = nullptr;
  long double Number = 0;
  /// It has the adjoint for a factor, and so stays zero if that is.
  bool IsAdjoint = false;

  Term(Builder *B, Value *V, bool IsAdjoint = false)
      : B(B), V(V), IsAdjoint(IsAdjoint) {}
  Term(long double Number) : Number(Number) {}
  /// A literal takes the type of the term that it meets.
  Value *like(const Term &Other) const {
    return V ? V : Other.B->Ctx->real(Other.V->Ty, Number);
  }
};

Term combine(Opcode Code, Term L, Term R) {
  Term Model = L.V ? L : R;
  Builder B = *Model.B;
  B.IsAdjoint = L.IsAdjoint || R.IsAdjoint;
  return {Model.B, B.binary(Code, L.like(Model), R.like(Model)), B.IsAdjoint};
}

Term operator+(Term L, Term R) { return combine(Opcode::Add, L, R); }
Term operator-(Term L, Term R) { return combine(Opcode::Sub, L, R); }
Term operator*(Term L, Term R) { return combine(Opcode::Mul, L, R); }
Term operator/(Term L, Term R) { return combine(Opcode::Div, L, R); }
Term operator==(Term L, Term R) { return combine(Opcode::Eq, L, R); }
Term operator<(Term L, Term R) { return combine(Opcode::Lt, L, R); }
Term operator-(Term X) {
  return {X.B, X.B->unary(Opcode::Neg, X.V), X.IsAdjoint};
}

Term select(Term Test, Term Then, Term Else) {
  Term Model = Then.V ? Then : Else;
  return {Test.B, Test.B->select(Test.V, Then.like(Model), Else.like(Model)),
          Then.IsAdjoint || Else.IsAdjoint};
}

/// Calls the function of this name for the width of its first argument.
template <class... More> Term call(StringRef Name, Term First, More... Rest) {
  const Type *Ty = First.V->Ty;
  StringRef Suffix = Ty->Size == 4 ? "f" : Ty->Size == 8 ? "" : "l";
  return {First.B, First.B->math(Name.str().append(
                                     Name.starts_with("clad") ? "" : Suffix),
                                 {First.V, Term(Rest).like(First)...}, Ty)};
}

/// X, Y, Z, W: the arguments. R: the result. G: its adjoint.
struct MathCall {
  Term X, Y, Z, W, R, G;
};

using Partial = Term (*)(const MathCall &);
using Row = std::array<Partial, 4>;

constexpr long double Pi = 3.14159265358979323846264338327950288L;
constexpr long double Ln2 = 0.693147180559945309417232121458176568L;
constexpr long double Ln10 = 2.30258509299404568401799145468436421L;
constexpr long double TwoOverRootPi = 1.12837916709551257389615890312154517L;
constexpr long double RootTwoPi = 2.50662827463100050241576528481104525L;

} // namespace

#define D(Formula)                                                             \
  [](const MathCall &C) -> Term {                                              \
    [[maybe_unused]] const auto &[X, Y, Z, W, R, G] = C;                       \
    return Formula;                                                            \
  }

/// One formula for each argument; a row serves every width and rounding mode.
/// A missing formula means a derivative of zero.
static const llvm::StringMap<Row> &rules() {
  // At a kink the first argument takes the whole adjoint, and |x| has slope 0.
  constexpr Row Extreme = {D(select(R == X, G, 0)), D(select(R == X, 0, G))};
  constexpr Row Absolute = {D(select(X < 0, -G, select(0 < X, G, 0)))};
  constexpr Row Quotient = {D(G / Y), D(-(G / Y * R))};
  constexpr Row Modulo = {D(G), D(-(G * call("round", (X - R) / Y)))};
  constexpr Row Scaled = {D(G * call("exp2", Y))};
  constexpr Row Fused = {D(G * Y), D(G * X), D(G)};
  constexpr Row Norm = {
      D(select(R == 0, 0, G * X / R)), D(select(R == 0, 0, G * Y / R)),
      D(select(R == 0, 0, G * Z / R)), D(select(R == 0, 0, G * W / R))};
  constexpr Row InverseNorm = {D(-(G * R * R * R * X)), D(-(G * R * R * R * Y)),
                               D(-(G * R * R * R * Z)),
                               D(-(G * R * R * R * W))};
  static const llvm::StringMap<Row> Table = {
      {"add", {D(G), D(G)}},
      {"sub", {D(G), D(-G)}},
      {"neg", {D(-G)}},
      {"mul", {D(G * Y), D(G * X)}},
      {"div", Quotient},
      {"fdivide", Quotient},
      {"rcp", {D(-(G * R * R))}},
      {"fma", Fused},

      {"sqrt", {D(0.5 * G / R)}},
      {"rsqrt", {D(-0.5 * G * R * R * R)}},
      {"cbrt", {D(G / (3 * R * R))}},
      {"rcbrt", {D(-(G * R / (3 * X)))}},
      // 0 to a positive power is flat in the exponent, and x to the 0 in x.
      {"pow",
       {D(select(Y == 0, 0, G * Y * call("pow", X, Y - 1))),
        D(select(R == 0, 0, G * R * call("log", X)))}},
      {"hypot", Norm},
      {"norm3d", Norm},
      {"norm4d", Norm},
      {"rhypot", InverseNorm},
      {"rnorm3d", InverseNorm},
      {"rnorm4d", InverseNorm},

      {"exp", {D(G * R)}},
      {"exp2", {D(Ln2 * G * R)}},
      {"exp10", {D(Ln10 * G * R)}},
      {"expm1", {D(G * call("exp", X))}},
      {"log", {D(G / X)}},
      {"log2", {D(G / (Ln2 * X))}},
      {"log10", {D(G / (Ln10 * X))}},
      {"log1p", {D(G / (1 + X))}},
      {"ldexp", Scaled},
      {"scalbn", Scaled},
      {"scalbln", Scaled},

      {"sin", {D(G * call("cos", X))}},
      {"cos", {D(-(G * call("sin", X)))}},
      {"tan", {D(G * (1 + R * R))}},
      {"sinpi", {D(Pi * G * call("cospi", X))}},
      {"cospi", {D(-(Pi * G * call("sinpi", X)))}},
      {"asin", {D(G / call("sqrt", (1 - X) * (1 + X)))}},
      {"acos", {D(-(G / call("sqrt", (1 - X) * (1 + X))))}},
      {"atan", {D(G / (1 + X * X))}},
      {"atan2", {D(G * Y / (X * X + Y * Y)), D(-(G * X / (X * X + Y * Y)))}},
      {"sinh", {D(G * call("cosh", X))}},
      {"cosh", {D(G * call("sinh", X))}},
      {"tanh", {D(G * (1 - R * R))}},
      {"asinh", {D(G / call("hypot", X, 1))}},
      {"acosh", {D(G / call("sqrt", (X - 1) * (X + 1)))}},
      {"atanh", {D(G / ((1 - X) * (1 + X)))}},

      {"erf", {D(TwoOverRootPi * G * call("exp", -(X * X)))}},
      {"erfc", {D(-TwoOverRootPi * G * call("exp", -(X * X)))}},
      {"erfcx", {D(G * (2 * X * R - TwoOverRootPi))}},
      {"erfinv", {D(G * call("exp", R * R) / TwoOverRootPi)}},
      {"erfcinv", {D(G * call("exp", R * R) / -TwoOverRootPi)}},
      {"normcdf", {D(G * call("exp", -0.5 * X * X) / RootTwoPi)}},
      {"normcdfinv", {D(RootTwoPi * G * call("exp", 0.5 * R * R))}},
      {"lgamma", {D(G * call("clad::digamma", X))}},
      {"tgamma", {D(G * R * call("clad::digamma", X))}},

      {"j0", {D(-(G * call("j1", X)))}},
      {"y0", {D(-(G * call("y1", X)))}},
      {"j1", {D(G * select(X == 0, 0.5, call("j0", X) - R / X))}},
      {"y1", {D(G * (call("y0", X) - R / X))}},
      {"jn",
       {nullptr,
        D(G * select(X == 0, -call("j1", Y),
                     0.5 * (call("jn", X - 1, Y) - call("jn", X + 1, Y))))}},
      {"yn", {nullptr, D(G * (X / Y * R - call("yn", X + 1, Y)))}},
      {"cyl_bessel_i0", {D(G * call("cyl_bessel_i1", X))}},
      {"cyl_bessel_i1",
       {D(G * select(X == 0, 0.5, call("cyl_bessel_i0", X) - R / X))}},

      {"fabs", Absolute},
      {"abs", Absolute},
      {"fmax", Extreme},
      {"fmin", Extreme},
      {"max", Extreme},
      {"min", Extreme},
      {"fdim", {D(select(Y < X, G, 0)), D(select(Y < X, -G, 0))}},
      {"saturate", {D(select(R == X, G, 0))}},
      {"copysign", {D(select(R == X, G, -G))}},
      {"fmod", Modulo},
      {"remainder", Modulo},
      {"nextafter", {D(G)}},
      {"double2float", {D(G)}},

      {"floor", {}},
      {"ceil", {}},
      {"trunc", {}},
      {"round", {}},
      {"rint", {}},
      {"nearbyint", {}},
      {"logb", {}},
  };
  return Table;
}

/// Finds `exp` for `std::exp`, `expf` and `__expf`, and `add` for `__fadd_rn`.
static const Row *findRule(StringRef Name) {
  Name.consume_front("std::");
  Name.consume_front("__builtin_");
  Name.consume_front("__");
  bool Rounds = false;
  for (StringRef Mode : {"_rn", "_rz", "_ru", "_rd"})
    Rounds |= Name.consume_back(Mode);
  Name.consume_back("_ieee");
  SmallVector<StringRef> Candidates = {Name};
  if (Name.ends_with("f") || Name.ends_with("l"))
    Candidates.push_back(Name.drop_back());
  if (Rounds)
    Candidates.push_back(Name.drop_front());
  for (StringRef Candidate : Candidates)
    if (auto It = rules().find(Candidate); It != rules().end())
      return &It->second;
  return nullptr;
}

/// `exp` for `hexp`, and `max` for `__hmax_nan`.
static StringRef plainNameOf(StringRef Narrow) {
  if (Narrow.starts_with("__float2"))
    return "double2float";
  return Narrow.ltrim('_').drop_front().split('_').first;
}

bool cuclad::hasMathRule(const Op &Call) {
  return findRule(Call.result()->Ty->isNarrow() ? plainNameOf(Call.Text)
                                                : Call.Text);
}

bool cuclad::hasMathRule(StringRef Name) { return findRule(Name); }

Value *cuclad::mathAdjoint(Builder &B, Op &Call, unsigned Index, Value *Seed,
                           llvm::function_ref<Value *(Value *)> Primal) {
  const Row *Rule = findRule(
      Call.result()->Ty->isNarrow() ? plainNameOf(Call.Text) : Call.Text);
  if (!Rule || !(*Rule)[Index])
    return nullptr;
  // What a formula does not use is dead code, and is not saved.
  const Type *Ty = Seed->Ty->isReal() ? Seed->Ty : B.Ctx->Double;
  auto Given = [&](Value *V) { return Term(&B, B.cast(V, Ty)); };
  auto Operand = [&](unsigned I) {
    return I < Call.operands().size() ? Given(Primal(Call.operand(I)))
                                      : Term(0);
  };
  MathCall C{Operand(0),
             Operand(1),
             Operand(2),
             Operand(3),
             Given(Primal(Call.result())),
             Term(&B, B.cast(Seed, Ty), /*IsAdjoint=*/true)};
  return (*Rule)[Index](C).V;
}
