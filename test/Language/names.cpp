// Generated code stands at the end of the file. Its names must still lead to
// the declarations that the original's did.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: {{^}}0 wrong

#include "agree.h"

#include <memory>
#include <sstream>
#include <string>
#include <vector>

// Keeps a call from being inlined.
#define STAYS CLAD_NONDIFFERENTIABLE

// A better overload comes later, or an equal one.
STAYS int early(long) { return 2; }
STAYS int twin(int n) { return n; }
STAYS int byValue(int n) { return n; }
int byValue(int &n) { return -n; }
double laterOverloads(double x) { return x * early(3) * twin(4) * byValue(int(x + 5)); }
int early(int) { return 100; }
int twin(int n, int more = 9) { return n + more; }

// Only a qualified call keeps the argument's namespace out.
namespace shapes {
struct Box {
  int side = 3;
  friend STAYS int volume(const Box &b) { return b.side * b.side * b.side; }
  template <class T>
  friend STAYS int scaled(const Box &b, T by) { return b.side * by; }
  friend STAYS Box operator+(const Box &a, const Box &b) { return {a.side + b.side}; }
};
int area(const Box &) { return -1; }
} // namespace shapes
STAYS int area(const shapes::Box &b) { return b.side * b.side; }
double arguments(double x) {
  const shapes::Box box;
  return x * ::area(box) * volume(box + box) * scaled(box, 2);
}

// Template arguments that have no spelling.
int triple(int n) { return 3 * n; }
template <int (*F)(int)>
STAYS int through(int n) { return F(n); }
template <template <class...> class List>
STAYS int lengthOf(int n) { return List<int>(n).size(); }
template <class... A, class B>
STAYS int afterPack(B b, A...) { return b + sizeof...(A); }
template <class T, class = std::enable_if_t<std::is_integral_v<T>>, void * = nullptr>
STAYS int constrained(T n) { return n; }
struct Sized {
  int n = 5;
};
template <int Sized::*Member>
STAYS int fieldOf(const Sized &s) { return s.*Member; }
double templates(double x) {
  return x * through<triple>(2) * lengthOf<std::vector>(3) * afterPack(1, 'a', 2.0) * constrained(2) *
         fieldOf<&Sized::n>(Sized());
}

// Spelled out, the second argument would make an error of the other overload.
template <class T>
struct Needs {
  typename T::Missing missing;
};
template <class T>
struct Has {};
struct Grid : Has<Grid> {
  template <class R, class T>
  R count(const Needs<T> &) const { return 0; }
  template <class R, class T>
  STAYS R count(const Has<T> &) const { return 4; }
  template <class R, class T>
  static R total(const Needs<T> &) { return 0; }
  template <class R, class T>
  STAYS static R total(const Has<T> &) { return 5; }
  template <class T>
  int operator()(const T *) const { return 0; }
  template <class T>
  STAYS int operator()(T) const { return 6; }
  template <class T>
  STAYS operator T() const { return T(7); }
};
double members(double x) {
  const Grid grid;
  return x * grid.count<int>(grid) * Grid::total<long>(grid) * grid(1) * int(grid);
}

// Declared only inside the function.
double blockScope(double x) {
  extern STAYS int elsewhere(int);
  extern int counted;
  return x * elsewhere(2) * counted;
}
namespace definitions {
int function(int n) __asm__("_Z9elsewherei");
int function(int n) { return n + 1; }
int variable __asm__("counted") = 3;
} // namespace definitions

// A function hides a class, and a using-directive makes names ambiguous.
struct energy {
  double parts[2];
};
enum Mode { Fast = 2,
            Slow };
int size = 2;
STAYS int steps(Mode mode) { return mode; }
double hidden(double x) {
  energy e = {{x, x * x}};
  return e.parts[size - 1] * steps(Slow) * std::sin(x);
}
int energy(int n) { return n; }
namespace later {
int size, Slow, steps;
struct Mode {};
double cos(double) { return 100; }
} // namespace later

// The user has a gradient of their own, under the name that a generated one has.
struct Pair {
  double a, b;
};
double product(const Pair &p) { return p.a * p.b; }
double product_grad(const Pair &, Pair *) { return -1; }
struct named_grad {
  double values[2];
};
namespace named_pullback {
STAYS int one() { return size - 1; }
} // namespace named_pullback
double named(double x) {
  named_grad kept = {{x, x * x}};
  struct {
    double local, PI;
  } thread = {x, 2}, M = {1, x};
  for (int i = 0; i < 9 * size; ++i) {
    thread.local *= 1 + M.PI / 9;
    M.PI *= 0.9;
  }
  return kept.values[named_pullback::one()] * thread.local;
}

// Closures that are copied, destroyed and converted.
double closures(double x) {
  const std::vector<double> weights = {x, 2 * x};
  auto weigh = [weights](double v) { return v * weights[0] * weights[1]; };
  auto copy = weigh;
  auto moved = std::move(weigh);
  double (*plain)(double) = [](double v) { return v * v; };
  double (*generic)(double) = [](auto v) { return std::sin(v); };
  return copy(x) + moved(x) + plain(x) * generic(x);
}

struct Label {
  int length;
  template <class T>
  STAYS explicit Label(T *) : length(2) {}
  template <class T, int N>
  Label(T (&)[N], int) : length(N) {}
};
double printing(double x) {
  std::ostringstream text;
  text << "n" << 12 << ' ' << std::string("ab") << std::endl;
  return x * text.str().size() * Label("abc").length;
}

struct Odd {
  double values[4];
  const Odd *operator&() const { return nullptr; }
};
double addresses(double x) {
  const Odd first = {{x, x, x * x, x}}, second = first;
  return (size > 3 ? std::addressof(first) : std::addressof(second))->values[size];
}

Pair squared(double x) { return {x, x * x}; }
Pair doubled(double x) { return {x, 2 * x}; }
double &last(Pair &p) { return p.b; }
STAYS int consume(std::unique_ptr<int> p) { return *p; }
int (*volatile consumer)(std::unique_ptr<int>) = consume;
STAYS int atTwo(int (&f)(int)) { return f(2); }
STAYS int isNull(std::nullptr_t) { return 2; }
double apply(double (*f)(double), double x) { return f(x); }
double pointers(double x) {
  Pair (*make)(double) = size > 3 ? doubled : squared;
  double &(*choose)(Pair &) = last;
  Pair p = make(x);
  choose(p) *= apply(sin, x) * apply(std::exp, x);
  return p.b * consumer(std::make_unique<int>(2)) * atTwo(triple) * isNull(nullptr);
}

// An argument is made once, even if it cannot be moved.
struct Counted {
  int copies = 1;
  Counted() = default;
  Counted(const Counted &other) : copies(other.copies + 1) {}
  STAYS int plus(Counted other) const { return copies + other.copies; }
};
STAYS int generation(Counted c) { return c.copies; }
struct Pinned {
  int n = 3;
  Pinned() = default;
  Pinned(const Pinned &) = delete;
};
STAYS int contents(Pinned p) { return p.n; }
double copies(double x) {
  const Counted c;
  return x * generation(c) * c.plus(c) * contents(Pinned());
}

struct Left : virtual Pair {
  double own = 0;
};
struct Diamond : Sized, Left {};
double throughVirtualBase(const Left &left) { return left.a * left.b * left.own; }
double localDiamond(double x) {
  Diamond made;
  made.a = made.own = x;
  made.b = x * x;
  return throughVirtualBase(made);
}

int main() {
  Diamond diamond, adjoint;
  diamond.a = 2;
  diamond.b = 3;
  diamond.own = 5;
  adjoint.a = adjoint.b = 0;
  clad::gradient(throughVirtualBase).execute(diamond, static_cast<Left *>(&adjoint));
  wrong += adjoint.a != 15 || adjoint.b != 10 || adjoint.own != 6;
  AGREE(laterOverloads);
  AGREE(arguments);
  AGREE(templates);
  AGREE(members);
  AGREE(blockScope);
  AGREE(hidden);
  AGREE(named);
  AGREE(closures);
  AGREE(printing);
  AGREE(addresses);
  AGREE(pointers);
  AGREE(copies);
  AGREE(localDiamond);
  Pair d = {};
  clad::gradient(product).execute(Pair{2, 3}, &d);
  wrong += d.a != 3 || d.b != 2;
  return report();
}

using namespace later;
