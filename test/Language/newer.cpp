// The newer and the rarer parts of C++, which must neither crash the plugin nor
// give text that fails to compile.

// RUN: %build -std=c++23 -w %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: {{^}}0 wrong

#include "agree.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <numbers>
#include <numeric>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// NOLINTBEGIN: the odd constructs are the point.
// Keeps a call from being inlined.
#define STAYS CLAD_NONDIFFERENTIABLE
int N = 4;
struct Cfg {
  int n;
  double w[2];
};
template <Cfg C>
double nttp(double x) { return x * C.n * C.w[N - 3]; }
template <Cfg C>
STAYS int nttpStay() { return C.n; }
template <double W>
double dbl(double x) { return x * W; }
double classArgs(double x) { return nttp<Cfg{2, {1, 3}}>(x) * nttpStay<Cfg{3, {}}>() * dbl<1.5>(x); }

template <class... A>
auto bindAll(A... a) {
  return [... a = a](double s) { return (s * ... * a); };
}
struct Obj {
  double k;
  std::vector<double> name{1};
  auto fn() const {
    return [*this](double v) { return v * k * name.size(); };
  }
  auto ref() {
    return [this](double v) { return [&] { return k *= v; }(); };
  }
};
double lambdas(double x) {
  Obj o{x};
  auto f = o.fn();
  auto g = f;
  auto [p, q] = std::pair(x, 2 * x);
  auto m = [p, &q, n = 0](auto v) mutable { return v * p * q * ++n; };
  m(1);
  auto m2 = m;
  return g(x) * o.ref()(x) * bindAll(x, 2.0)(x) * m2(x) * []<class T>(T v) { return v; }(x);
}

double recursive(double x) {
  auto fib = [&](this auto self, int n) -> double { return n < 2 ? x : self(n - 1) * 0.5 + self(n - 2) * x; };
  return fib(N);
}
struct DT {
  double v;
  double get(this const DT &s, double m) { return s.v * m; }
  STAYS int cnt(this DT s, int k) { return k; }
  double operator[](int i, int j) const { return v * i * j; }
  static double operator()(double a) { return a * a; }
  STAYS int operator+(this const DT &, int k) { return k; }
};
double deducing(double x) {
  DT d{x};
  DT c{1};
  return d.get(x) * c.cnt(2) * d[1, 2] * d(x) * (c + 3);
}

double ranges(double x) {
  std::vector<double> v{x, x * x, 3};
  double s = 0;
  for (double e : v | std::views::transform([](double t) { return t * t; }) | std::views::reverse)
    s += e;
  std::span<const double> sp(v);
  for (int i : std::views::iota(0, 2))
    s *= sp[i];
  std::ranges::sort(v);
  return s * v[0] * std::numbers::pi * std::accumulate(v.begin(), v.end(), 0.0);
}
struct Anon {
  union {
    struct {
      double a, b;
    };
    double v[2];
  };
  Anon(double x) : a(x), b(x * x) {}
};
struct Self {
  double a, b = a * a, *p = &b;
  [[no_unique_address]] struct {
  } e;
};
double inits(double x) {
  Anon n(x);
  Self s{.a = x};
  const double &r = Self{x}.b;
  union {
    double u;
    double w = 2;
  };
  u *= x;
  return n.v[N - 3] * *s.p * r * w;
}

struct Tmpl {
  template <class T>
  Tmpl(T v, int k = 2) : v(v * k) {}
  double v;
};
struct Der : Tmpl {
  using Tmpl::Tmpl;
  double w = v * v;
};
double inherited(double x) { return Der(x).w * Der(x, 3).v; }

struct Err : std::runtime_error {
  Err(const std::string &s, int c) : runtime_error(s), c(c) {}
  int c;
};
double throws(double x) {
  if (x < 0)
    throw Err("neg " + std::to_string(x), 2);
  if (x > 5)
    throw "text";
  if (x > 4)
    throw 3.0f;
  if (x > 3)
    throw std::out_of_range("r");
  return x * x;
}

enum class Flag : bool { No,
                         Yes };
enum Neg : long { M = -1 };
enum class U : unsigned long { Top = ~0ul };
STAYS int fl(Flag f, Neg n, U u, std::byte b) { return int(f) + n + (u == U::Top) + int(b); }
double enums(double x) {
  Flag f = Flag(N > 3);
  return x * fl(f, M, U::Top, std::byte{3}) * (f == Flag::Yes);
}

consteval int ce(int n) { return n * 2; }
struct Fmt {
  const char *s;
  int n;
  consteval Fmt(const char *t) : s(t), n(std::string_view(t).size()) {}
};
STAYS int use(Fmt f) { return f.n + strlen(f.s); }
constexpr double maybe(double v) {
  if consteval {
    return 1;
  } else {
    return v * v;
  }
}
constexpr double ice(double v) { return std::is_constant_evaluated() ? 1 : 2 * v; }
double consts(double x) {
  constexpr std::string_view sv = "abc";
  static constexpr std::array<double, 5> t{1, 2, 3, 4, 5};
  const double k = ice(3.0);
  double r = ice(3.0);
  return maybe(x) * use("hey") * ce(2) * sv.size() * t[N] * k * r * maybe(3.0);
}

struct Shape {
  virtual ~Shape() = default;
  virtual double area(double) const { return 1; }
  virtual int id() const { return 1; }
  int id(int) const { return 0; }
  template <class T>
  int id(T *) const;
};
struct Sq : Shape {
  double area(double s) const override { return s * s * Shape::area(s); }
  STAYS int id() const override { return Shape::id() + 1; }
};
double virt(double x) {
  std::unique_ptr<Shape> s = std::make_unique<Sq>();
  return s->area(x) * s->id() * s->Shape::id();
}

struct Mat {
  double m[2][2];
  Mat operator*(const Mat &o) const {
    Mat r{};
    for (int i : {0, 1})
      for (int j : {0, 1})
        for (int k : {0, 1})
          r.m[i][j] += m[i][k] * o.m[k][j];
    return r;
  }
  auto operator<=>(const Mat &) const = default;
};
double defaulted(double x) {
  Mat a{{{x, 1}, {2, x}}};
  Mat b = a * a;
  return a < b ? b.m[0][0] : a == b ? 0
                                    : b.m[0][1];
}

struct Flex {
  int n;
  double v[];
};
double flex(double x) {
  Flex *f = (Flex *)malloc(sizeof(Flex) + 4 * sizeof(double));
  f->n = 3;
  for (int i = 0; i < 4; ++i)
    f->v[i] = x * i;
  double r = f->v[f->n] * f->v[1];
  free(f);
  return r;
}

double vlaCapture(double x) {
  double a[N];
  for (int i = 0; i < N; ++i)
    a[i] = x * i;
  return a[1] * a[2] * sizeof a;
}
double orderOf(double x) {
  int i = 0;
  double a[3] = {x, x * x, 1};
  a[i++] = a[i++] * 2;
  i = 0;
  double r = a[i++] - a[1];
  std::string s;
  s.append("a").append(std::to_string(s.size()));
  return r * a[1] * s[1];
}

struct Named {
  double k;
  std::string name = "o";
};
double copied(double x) {
  Named a{x};
  Named b = a;
  return b.k * b.name.size();
}

int main() {
  AGREE(copied);
  AGREE(classArgs);
  AGREE(lambdas);
  AGREE(recursive);
  AGREE(deducing);
  AGREE(ranges);
  AGREE(inits);
  AGREE(inherited);
  AGREE(throws);
  AGREE(enums);
  AGREE(consts);
  AGREE(virt);
  AGREE(defaulted);
  AGREE(flex);
  AGREE(vlaCapture);
  AGREE(orderOf);
  return report();
}
// NOLINTEND
