//===- MathRules.cpp - Derivatives of the math library --------------------===//

#include "AD/Rules/MathRules.h"

#include "llvm/ADT/StringMap.h"

#include <array>
#include <cmath>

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

/// X, Y, Z, W: the arguments. R: the result. G: its adjoint. T: how far X
/// counts as the greater at a tie, from 0 to 1.
struct MathCall {
  Term X, Y, Z, W, R, G;
  long double T;
};

/// G / (1 + X * X), also where that square overflows.
Term overOnePlusSquare(Term G, Term X) {
  Term IsLarge = 1e18 < call("fabs", X);
  return G / select(IsLarge, X, 1 + X * X) / select(IsLarge, X, 1);
}

/// G * Along / (X * X + Y * Y), with no square. Zero at the origin.
Term turning(Term G, Term Along, Term X, Term Y) {
  Term Length = call("hypot", X, Y);
  return G * select(Length == 0, 0, Along / Length) / Length;
}

/// Unlike 1 - tanh^2, this does not cancel.
Term sechSquared(Term X) {
  // Unlike fabs, this takes a side at zero, as higher derivatives need.
  Term E = call("exp", -2 * call("copysign", X, 1));
  return 4 * E / ((1 + E) * (1 + E));
}

Term powerSlope(Term X, Term Y, Term R) {
  // Lowering such an exponent is exact.
  if (Y.V->isConstant() && std::fabs(Y.V->Real) < 1024 &&
      4 * Y.V->Real == std::rint(4 * Y.V->Real))
    return select(Y == 0, 0, Y * call("pow", X, Y - 1));
  return call("clad::power_slope", X, Y, R);
}

/// The slope of J1 or I1, given J0 or I0 as \p Zeroth.
Term firstBesselSlope(StringRef Zeroth, Term X, Term R) {
  return select(call("fabs", X) < 1e-18, 0.5, call(Zeroth, X) - R / X);
}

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
    [[maybe_unused]] const auto &[X, Y, Z, W, R, G, T] = C;                    \
    return Formula;                                                            \
  }

/// One formula for each argument; a row serves every width and rounding mode.
/// A missing formula means a derivative of zero. No part of one may overflow or
/// cancel where the whole can be represented.
static const llvm::StringMap<Row> &rules() {
  constexpr Row Greater = {
      D(select(X == Y, T * G, select(R == X, G, 0))),
      D(select(X == Y, (1 - T) * G, select(R == X, 0, G)))};
  constexpr Row Lesser = {D(select(X == Y, (1 - T) * G, select(R == X, G, 0))),
                          D(select(X == Y, T * G, select(R == X, 0, G)))};
  constexpr Row Absolute = {
      D(select(X < 0, -G, select(0 < X, G, (2 * T - 1) * G)))};
  constexpr Row Quotient = {D(G / Y), D(-(G / Y * R))};
  constexpr Row Modulo = {D(G), D(-(G * call("round", X / Y - R / Y)))};
  constexpr Row Scaled = {D(call("clad::scaled", G, Y))};
  constexpr Row Fused = {D(G * Y), D(G * X), D(G)};
  constexpr Row Norm = {
      D(select(R == 0, 0, G * (X / R))), D(select(R == 0, 0, G * (Y / R))),
      D(select(R == 0, 0, G * (Z / R))), D(select(R == 0, 0, G * (W / R)))};
  constexpr Row InverseNorm = {
      D(-(G * (R * X) * R * R)), D(-(G * (R * Y) * R * R)),
      D(-(G * (R * Z) * R * R)), D(-(G * (R * W) * R * R))};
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
      {"rcbrt", {D(-(G * R / 3 / X))}},
      // 0 to a positive power is flat in the exponent, and x to the 0 in x.
      {"pow", {D(G * powerSlope(X, Y, R)), D(G * R * call("log", X))}},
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
      {"log2", {D(G / Ln2 / X)}},
      {"log10", {D(G / Ln10 / X)}},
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
      {"atan", {D(overOnePlusSquare(G, X))}},
      {"atan2", {D(turning(G, Y, X, Y)), D(-turning(G, X, X, Y))}},
      {"sinh", {D(G * call("cosh", X))}},
      {"cosh", {D(G * call("sinh", X))}},
      {"tanh", {D(G * sechSquared(X))}},
      {"asinh", {D(G / call("hypot", X, 1))}},
      {"acosh", {D(G / call("sqrt", X - 1) / call("sqrt", X + 1))}},
      {"atanh", {D(G / ((1 - X) * (1 + X)))}},

      {"erf", {D(TwoOverRootPi * G * call("exp", -(X * X)))}},
      {"erfc", {D(-TwoOverRootPi * G * call("exp", -(X * X)))}},
      {"erfcx", {D(G * R * call("clad::erfcx_log_slope", X, R))}},
      {"erfinv", {D(G * call("exp", R * R) / TwoOverRootPi)}},
      {"erfcinv", {D(G * call("exp", R * R) / -TwoOverRootPi)}},
      {"normcdf", {D(G * call("exp", -0.5 * X * X) / RootTwoPi)}},
      {"normcdfinv", {D(RootTwoPi * G * call("exp", 0.5 * R * R))}},
      {"lgamma", {D(G * call("clad::digamma", X))}},
      {"tgamma", {D(G * R * call("clad::digamma", X))}},

      {"j0", {D(-(G * call("j1", X)))}},
      {"y0", {D(-(G * call("y1", X)))}},
      {"j1", {D(G * firstBesselSlope("j0", X, R))}},
      {"y1", {D(G * (call("y0", X) - R / X))}},
      {"jn",
       {nullptr,
        D(G * select(X == 0, -call("j1", Y),
                     0.5 * (call("jn", X - 1, Y) - call("jn", X + 1, Y))))}},
      {"yn",
       {nullptr, D(G * select(X == 0, -call("y1", Y),
                              call("yn", X - 1, Y) - X * (R / Y)))}},
      {"cyl_bessel_i0", {D(G * call("cyl_bessel_i1", X))}},
      {"cyl_bessel_i1", {D(G * firstBesselSlope("cyl_bessel_i0", X, R))}},

      {"fabs", Absolute},
      {"abs", Absolute},
      {"fmax", Greater},
      {"fmin", Lesser},
      {"max", Greater},
      {"min", Lesser},
      {"fdim",
       {D(select(X == Y, T * G, select(Y < X, G, 0))),
        D(-select(X == Y, T * G, select(Y < X, G, 0)))}},
      {"saturate",
       {D(select(X == 0, 0.5 * G,
                 select(X == 1, 0.5 * G, select(R == X, G, 0))))}},
      {"copysign", {D(select(R == X, G, -G))}},
      {"fmod", Modulo},
      {"remainder", Modulo},
      {"nextafter", {D(G)}},
      {"double2float", {D(G)}},

      // What the formulas above call, for higher derivatives.
      {"clad::scaled", Scaled},
      {"clad::power_slope",
       {D(G * Y * powerSlope(X, Y - 1, call("pow", X, Y - 1))),
        D(G * call("pow", X, Y - 1) + G * R * call("log", X))}},
      {"clad::erfcx_log_slope", {D(2 * G), D(TwoOverRootPi * G / Y / Y)}},
      {"clad::digamma", {D(G * call("clad::polygamma", X, 1))}},
      {"clad::polygamma", {D(G * call("clad::polygamma", X, Y + 1))}},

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

/// The row's name: `exp` for `std::exp`, `expf` and `__expf`, and `add` for
/// `__fadd_rn`.
static StringRef rowFor(StringRef Name) {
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
    if (rules().contains(Candidate))
      return Candidate;
  return "";
}

/// `exp` for `hexp`, and `max` for `__hmax_nan`.
static StringRef plainNameOf(StringRef Narrow) {
  if (Narrow.starts_with("__float2"))
    return "double2float";
  return Narrow.ltrim('_').drop_front().split('_').first;
}

static StringRef rowFor(const Op &Call) {
  return rowFor(Call.result()->Ty->isNarrow() ? plainNameOf(Call.FunctionName)
                                              : Call.FunctionName);
}

bool cuclad::hasMathRule(const Op &Call) { return !rowFor(Call).empty(); }

bool cuclad::hasMathRule(StringRef Name) { return !rowFor(Name).empty(); }

bool cuclad::isFlat(const Op &Call) {
  return hasMathRule(Call) && rules().lookup(rowFor(Call)) == Row();
}

bool cuclad::hasKinkAtTie(const Op &O) {
  return O.is(Opcode::Math) && O.result()->Ty->isReal() &&
         llvm::is_contained(
             {"fabs", "abs", "fmax", "max", "fmin", "min", "fdim"}, rowFor(O));
}

Value *cuclad::mathAdjoint(Builder &B, Op &Call, unsigned Index, Value *Seed,
                           std::optional<bool> FirstIsGreater,
                           llvm::function_ref<Value *(Value *)> Primal) {
  StringRef Name = rowFor(Call);
  Partial Formula = rules().lookup(Name)[Index];
  if (!Formula)
    return nullptr;
  // An integer's adjoint has no half, so the first argument takes it.
  if (Call.result()->Ty->isInt() && Name != "abs")
    FirstIsGreater = Name != "min";
  // What a formula does not use is dead code, and is not saved.
  const Type *Ty = Seed->Ty;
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
             Term(&B, B.cast(Seed, Ty), /*IsAdjoint=*/true),
             FirstIsGreater ? *FirstIsGreater : 0.5L};
  return Formula(C).V;
}
