// The rarer kinds of Clang's statements, expressions and casts that are lowered.
// Diagnostics/kinds.cpp has those that are not.

// RUN: %cuclad -std=c++20 -w %s -o %t
// RUN: %t | FileCheck %s
// CHECK: 0 wrong

#include "clad/Differentiator/CheckGradient.h"

#include <compare>
#include <concepts>
#include <cstddef>

// NOLINTBEGIN
struct Point {
  double x = 1, y = 2 * x;
  auto operator<=>(const Point &) const = default;
};
struct Scaled {
  explicit Scaled(double v, double by = 3) : value(v * by) {}
  operator double() const { return value * value; }
  double value;
};
struct Inherits : Scaled {
  using Scaled::Scaled;
};
struct Both : Point, Scaled {};
enum class Level : char { Low = 2 };
using Real = double;

double operator""_km(long double v) { return 1000 * double(v); }
template <int N, class... T>
double fold(T... v) { return (... * v) * sizeof...(T) * N; }

int wrong;

#define CASE(...)                                                                                       \
  {                                                                                                     \
    auto f = [](double x) -> double { __VA_ARGS__; };                                                   \
    if (auto report = clad::check_gradient(f, clad::gradient(f), 0.7); !report || report.gradient == 0) \
      wrong += printf("line %d: %s\n", __LINE__, report.text.c_str()) > 0;                              \
  }

int main() {
  CASE(return x * 'a' * true * 2.0_km * int(Level::Low))
  CASE(return x * sizeof(x) * alignof(Point) * offsetof(Point, y) * noexcept(x) * __builtin_LINE())
  CASE(return x * __is_class(Point) * __array_rank(int[2]) * __is_lvalue_expr(x) * std::integral<int> * requires { x + 1; })
  CASE(return x * __func__[0] * "text"[1] * (nullptr == __null))
  CASE(return __builtin_choose_expr(1, x * x, 0) + _Generic(x, double: sin(x), default: 0))
  CASE(return (x * x ?: 1) + __extension__({ double y = x * x; y * y; }))
  CASE(return fold<2>(x, x, sin(x)))
  CASE(return (Point){x}.y * Point{.x = x, .y = x * x}.y * Point(x, x).x * Point().y)
  CASE(return Inherits(x) * Scaled(x, x))
  CASE(double a[] = {x, x * x}; auto [p, q] = a; return [a] { return a[1]; }() * p * q)
  CASE(double s = 0; for (double v : {x, x * x}) s += v * v; return s)
  CASE(return Point{x} < Point{1} && (x <=> 0.0) > 0 ? x * x : x)
  CASE(double y = x; y.~Real(); return *new (&y) double(x * x) + Real())
  CASE(Both b{{x}, Scaled(x)}; Scaled *s = &b; return static_cast<Both *>(s)->y * s->value)
  CASE(Point p{x}; double Point::*m = x > 0 ? &Point::y : nullptr; return m ? p.*m * (&p)->*m : 0)
  CASE(const double y = x * x; void *p = const_cast<double *>(&y); return *static_cast<double *>(p) * bool(p))
  CASE(switch (int(x * 10)) { case 0 ... 9: x *= x; [[fallthrough]]; default: x *= x; } return x)
  CASE(if constexpr (sizeof(x) == 8) [[likely]] x *= x; static_assert(true); do x *= x; while (false); return x)
  CASE(if (x > 0) goto end; x = 0; end :; return x > 5 ? throw 1 : (void(x), x * x))
  CASE(std::vector<double> rows[40]; for (auto &row : rows) row.push_back(x *= 1.01); return rows[39][0] * rows[3][0])
  // More jumps in a row than are nested, to two places.
#define TIMES4(s) s s s s
#define STEP         \
  if (++k == 90 + i) \
    continue;        \
  x += sin(x) / 300; \
  if (k == 230)      \
    return x * x;
  CASE(int k = 0; for (int i = 0; i < 9; ++i) { TIMES4(TIMES4(TIMES4(STEP))) x *= x + 1; k += i - 1; } return x)
  printf("%d wrong\n", wrong);
  return wrong;
}
// NOLINTEND
