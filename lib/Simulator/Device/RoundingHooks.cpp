#include "Device/Hooks.h"

#include "llvm/ADT/APFloat.h"

#include <cfenv>
#include <cmath>

namespace cuclad::sim {

using llvm::APFloat;

static const llvm::fltSemantics &semantics(uint32_t Format) {
  switch (Format) {
  case hooks::Half:
    return APFloat::IEEEhalf();
  case hooks::BFloat:
    return APFloat::BFloat();
  case hooks::Single:
    return APFloat::IEEEsingle();
  default:
    return APFloat::IEEEdouble();
  }
}

/// Both are indexed by hooks::Rounding.
constexpr std::array<llvm::RoundingMode, 4> SoftwareModes = {
    APFloat::rmNearestTiesToEven, APFloat::rmTowardZero,
    APFloat::rmTowardNegative, APFloat::rmTowardPositive};
constexpr std::array<int, 4> HardwareModes = {FE_TONEAREST, FE_TOWARDZERO,
                                              FE_DOWNWARD, FE_UPWARD};

uint64_t hooks::roundReal(double Value, uint32_t To, uint32_t Mode) {
  APFloat Result(Value);
  bool Inexact = false;
  Result.convert(semantics(To), SoftwareModes[Mode], &Inexact);
  return Result.bitcastToAPInt().getZExtValue();
}

uint64_t hooks::roundInteger(uint64_t Value, uint32_t Signed, uint32_t To,
                             uint32_t Mode) {
  APFloat Result(semantics(To));
  Result.convertFromAPInt(llvm::APInt(64, Value), Signed != 0,
                          SoftwareModes[Mode]);
  return Result.bitcastToAPInt().getZExtValue();
}

template <class Real> static Real apply(uint32_t Op, Real A, Real B, Real C) {
  switch (Op) {
  case hooks::Add:
    return A + B;
  case hooks::Subtract:
    return A - B;
  case hooks::Multiply:
    return A * B;
  case hooks::Divide:
    return A / B;
  case hooks::Fma:
    return std::fma(A, B, C);
  default:
    return std::sqrt(A);
  }
}

// Volatile keeps the arithmetic between the two changes of mode.
template <class Real>
static Real compute(uint32_t Op, uint32_t Mode, Real A, Real B, Real C) {
  const volatile Real First = A;
  const int Saved = std::fegetround();
  std::fesetround(HardwareModes[Mode]);
  const volatile Real Result = apply<Real>(Op, First, B, C);
  std::fesetround(Saved);
  return Result;
}

float hooks::computeSingle(uint32_t Op, uint32_t Mode, float A, float B,
                           float C) {
  return compute(Op, Mode, A, B, C);
}

double hooks::computeDouble(uint32_t Op, uint32_t Mode, double A, double B,
                            double C) {
  return compute(Op, Mode, A, B, C);
}

} // namespace cuclad::sim
