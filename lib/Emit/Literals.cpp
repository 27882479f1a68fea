//===- Literals.cpp - Constants as C++ text -------------------------------===//

#include "Emit/Expressions.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>

using namespace cuclad;

/// The fewest digits that read back as \p X, which is finite and not negative.
static std::string shortest(long double X, uint64_t Size) {
  char Text[64];
  for (int Digits = 1;; ++Digits) {
    std::snprintf(Text, sizeof Text, "%.*Lg", Digits, X);
    long double Read = Size == 4   ? std::strtof(Text, nullptr)
                       : Size == 8 ? std::strtod(Text, nullptr)
                                   : std::strtold(Text, nullptr);
    // 100 reads better than 1e+02.
    if (Read == X && (X >= 1e6 || !StringRef(Text).contains('+')))
      return std::string(Text) +
             (StringRef(Text).find_first_of(".e") == StringRef::npos ? ".0"
                                                                     : "");
  }
}

static Expression spellReal(long double X, uint64_t Size) {
  std::string Suffix = Size == 4 ? "f" : Size == 8 ? "" : "l";
  std::string Text = std::isnan(X)   ? "__builtin_nan" + Suffix + "(\"\")"
                     : std::isinf(X) ? "__builtin_inf" + Suffix + "()"
                                     : shortest(std::fabs(X), Size) + Suffix;
  return std::signbit(X) ? Expression{"-" + Text, Precedence::Prefix}
                         : Expression{Text};
}

static Expression spellInteger(int64_t N, const Type *Ty) {
  std::string Suffix = Ty->Signed ? "" : "U";
  if (Ty->Size == 8)
    Suffix += StringRef(Ty->spell()).contains("long long") ? "LL" : "L";
  if (!Ty->Signed) {
    auto Bits = static_cast<uint64_t>(N);
    return {(Bits >> 31 ? "0x" + llvm::utohexstr(Bits, true)
                        : std::to_string(Bits)) +
            Suffix};
  }
  // The least number has no positive twin.
  if (N == llvm::minIntN(Ty->Size == 8 ? 64 : 32))
    return {std::to_string(N + 1) + Suffix + " - 1", Precedence::Sum};
  return {std::to_string(N) + Suffix,
          N < 0 ? Precedence::Prefix : Precedence::Postfix};
}

Expression cuclad::spellLiteral(const Value *V) {
  const Type *Ty = V->Ty;
  if (Ty->isNarrow())
    return {Ty->spell() + "()"};
  if (Ty->isReal())
    return spellReal(V->Real, Ty->Size);
  if (Ty->isBool())
    return {V->Int ? "true" : "false"};
  if (auto Known = Ty->Enumerators.find(V->Int); Known != Ty->Enumerators.end())
    return {Known->second};
  std::string Name = Ty->spell();
  bool HasSuffix =
      Ty->isInt() && !Ty->IsEnum &&
      (StringRef(Name).ends_with("int") || StringRef(Name).ends_with("long"));
  if (HasSuffix)
    return spellInteger(V->Int, Ty);
  return {"(" + Name + ")" +
              (Ty->isPointer() && !V->Int ? "nullptr" : std::to_string(V->Int)),
          Precedence::Prefix};
}
