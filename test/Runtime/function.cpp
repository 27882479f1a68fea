// CladFunction passes arguments on, and checks adjoints against the request.
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

#include <array>
#include <memory>

using Adjoints = void *const *;

double &at(Adjoints adjoints, int i) { return *static_cast<double *>(adjoints[i]); }

template <auto Invoke, unsigned long long Requested>
void entry(clad::detail::Derivative &derivative) {
  auto erased = reinterpret_cast<void (*)()>(Invoke);
  derivative = {erased, erased, "the code", "f", Requested, false};
}

double scaled(int n, double x, const double *y) noexcept { return n * x * (y ? *y : 1); }
double scaledGrad(int n, double x, const double *y, Adjoints d) {
  at(d, 0) += n * (y ? *y : 1);
  if (y)
    at(d, 1) += n * x;
  return scaled(n, x, y);
}

void functions() {
  const auto g = clad::gradient<clad::opts::enable_tbr>(scaled, "x, y", entry<scaledGrad, 0b110>);
  double y[] = {5}, d_x = 1, d_y[] = {1};
  int d_n = 0;
  EXPECT(g.execute(2, 3, y, &d_x, d_y) == 30 && d_x == 11 && d_y[0] == 7);
  EXPECT(g(2, 3, nullptr, &d_x, nullptr) == 6 && d_x == 13);
  EXPECT(!std::strcmp(g.getCode(), "the code"));
  EXPECT(g.getFunctionPtr<decltype(scaledGrad)>() == scaledGrad);
  EXPECT_ERROR("takes 2 adjoint arguments", g.execute(2, 3, y, &d_x));
  EXPECT_ERROR("but was given 3", g.execute(2, 3, y, &d_n, &d_x, d_y));
  EXPECT_ERROR("argument 1 of the gradient of 'f' has the wrong type", g.execute(2, 3, y, &d_n, d_y));
  EXPECT_ERROR("argument 2 of the gradient of 'f' is null", g.execute(2, 3, y, &d_x, nullptr));
  EXPECT_ERROR("no gradient was generated", clad::gradient(&scaled, "", nullptr));
}

void shapes(std::unique_ptr<int>, const double (&)[2], const double (*)[2], double &) {}
void shapesGrad(std::unique_ptr<int> k, const double (&)[2], const double (*)[2], double &r, Adjoints d) {
  r = at(d, 0) = at(d, 1) = at(d, 2) = *k;
}

void parameterKinds() {
  double a[2] = {}, m[1][2] = {}, r = 0, d_a[2] = {}, d_m[1][2] = {}, d_r = 0;
  auto g = clad::gradient(shapes, "", entry<shapesGrad, 0b1110>);
  g.execute(std::make_unique<int>(4), a, m, r, d_a, d_m, &d_r);
  EXPECT(r == 4 && d_a[0] == 4 && d_m[0][0] == 4 && d_r == 4);
  g.execute(std::make_unique<int>(5), {1, 2}, m, r, &d_a, d_m, &d_r);
  EXPECT(d_a[0] == 5);
}

struct Spring {
  double k;
  double operator()(double x) const { return k * x; }
  double energy(double x) { return k * x; }
};

template <class Self>
double springGrad(Self self, double x, Adjoints d) {
  EXPECT(at(d, 0) == 0);
  at(d, 0) += x;
  at(d, 1) += self.k;
  return self.k * x;
}

void objects() {
  Spring spring{2}, d_spring{0};
  double d_x = 0;
  auto member = clad::gradient(&Spring::energy, "", entry<springGrad<Spring &>, 3>);
  EXPECT(member.execute(spring, 3, &d_spring, &d_x) == 6 && d_spring.k == 3 && d_x == 2);
  EXPECT(member(spring, 3, &d_x) == 6 && d_x == 4);
  EXPECT_ERROR("takes 2 adjoint", member.execute(spring, 3, &d_spring));

  constexpr auto functorEntry = entry<springGrad<const Spring &>, 3>;
  auto named = clad::gradient(spring, "", functorEntry), pointed = clad::gradient(&spring, "", functorEntry);
  auto temporary = clad::gradient(Spring{7}, "", functorEntry);
  spring.k = 5;
  EXPECT(named.execute(1, &d_x) == 5 && pointed(1, &d_x) == 5 && temporary.execute(1, &d_x) == 7);
  d_spring.k = 0;
  EXPECT(named.execute(Spring{9}, 2, &d_spring, &d_x) == 18 && d_spring.k == 2);
}

template <class Lambda>
double lambdaGrad(Lambda &self, double x, Adjoints d) {
  at(d, 0) += 1;
  return self(x);
}

void lambdas() {
  auto count = [calls = 0](double x) mutable { return x + ++calls; };
  auto g = clad::gradient(count, "", entry<lambdaGrad<decltype(count)>, 2>);
  double d_x = 0;
  auto d_count = count;
  EXPECT(g.execute(1, &d_x) == 2 && g.execute(count, 1, &d_x) == 3);
  EXPECT(g.execute(1, &d_count, &d_x) == 4 && d_x == 3);
}

void zeroInit() {
  std::vector<std::array<double, 2>> nested(3, {1, 2});
  Spring springs[2] = {{1}, {2}};
  double numbers[3] = {1, 2, 3};
  clad::zero_init(nested);
  clad::zero_init(springs);
  clad::zero_init(numbers + 1, 1);
  EXPECT(nested.size() == 3 && nested[2][1] == 0 && springs[1].k == 0);
  EXPECT(numbers[0] == 1 && numbers[1] == 0 && numbers[2] == 3);
}

int main() {
  functions();
  parameterKinds();
  objects();
  lambdas();
  zeroInit();
  return pass();
}
