// The ways to request a gradient of plain C++, and to call it.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s

// Clad's analysis switches are accepted, and change nothing.
// RUN: %build -Xclang -plugin-arg-clad -Xclang -enable-tbr -Xclang -plugin-arg-clad -Xclang -disable-va \
// RUN:   -Xclang -plugin-arg-clad -Xclang -enable-ua -O0 -g %s -o %t.debug
// RUN: %run %t.debug | FileCheck %s

// The plugin needs no wrapper. That only says where it is.
// RUN: %cuclad -### -c %s 2>&1 | sed -n 's|.*"-load" "\([^"]*\)".*|"-fplugin=\1"|p' > %t.plugin
// RUN: %clangxx @%t.plugin -std=c++17 -I%root/include %s -o %t.direct
// RUN: %run %t.direct | FileCheck %s

#include "../Runtime/Inputs/expect.h"

#include <cmath>

double product(double x, double y, double z) { return x * y * y + z; }

void selections() {
  double dx = 0, dy = 0, dz = 0;
  EXPECT(clad::gradient(product).execute(2, 3, 4, &dx, &dy, &dz) == 22);
  EXPECT(dx == 9 && dy == 12 && dz == 1);

  // Adjoints add up, and follow the signature's order, not the string's.
  clad::gradient(product, "z, x").execute(2, 3, 4, &dx, &dz);
  EXPECT(dx == 18 && dy == 12 && dz == 2);
  clad::gradient(product, "1")(2, 3, 4, &dy);
  EXPECT(dy == 24);
  clad::gradient<clad::opts::enable_tbr>(&product, "0, y").execute(2, 3, 4, &dx, &dy);
  EXPECT(dx == 27 && dy == 36);
}

void inspection() {
  auto gradient = clad::gradient(product, "x, z");
  EXPECT(std::strstr(gradient.getCode(), "product_grad_0_2("));

  // CHECK: The code is:
  // CHECK-NEXT: product_grad_0_2(double x, double y, double z, double *_d_x, double *_d_z)
  gradient.dump();

  double dx = 0, dz = 0;
  gradient.getFunctionPtr<void(double, double, double, double *, double *)>()(2, 3, 4, &dx, &dz);
  EXPECT(dx == 9 && dz == 1);

  // The type cannot know the string, so this shows only at run time.
  EXPECT_ERROR("product", gradient.execute(2, 3, 4, &dx));
}

namespace physics {
double work(double force, double distance) { return force * distance; }
void work_grad(double force, double distance, double *d_force, double *d_distance);
void work_grad_1(double force, double distance, double *d_distance);
} // namespace physics

void declared() {
  clad::gradient(physics::work);
  clad::gradient(physics::work, "distance");
  double dForce = 0, dDistance = 0;
  physics::work_grad(2, 3, &dForce, &dDistance);
  physics::work_grad_1(2, 3, &dDistance);
  EXPECT(dForce == 3 && dDistance == 4);
}

struct Particle {
  double mass;
  int id;
  float velocity[2];
};

double byValue(Particle p) { return p.mass * p.velocity[0] * p.velocity[1]; }
double byReference(const Particle &p) { return byValue(p); }
double ofArrays(const double a[2], const double (&b)[2]) { return a[0] * b[1] + a[1]; }
void scales(double &x, const double &factor) { x *= factor; }
void outputs(double x, double *square) { *square = x * x; }
double ofInteger(double x, int n) { return x * n * n; }
double truncates(double x) { return x * int(x); }

void parameters() {
  Particle p = {2, 7, {3, 5}}, dp = {};
  EXPECT(clad::gradient(byValue).execute(p, &dp) == 30);
  EXPECT(dp.mass == 15 && dp.id == 0 && dp.velocity[0] == 10 && dp.velocity[1] == 6);
  clad::gradient(byReference).execute(p, &dp);
  EXPECT(dp.mass == 30 && dp.id == 0 && dp.velocity[0] == 20 && dp.velocity[1] == 12);

  double a[] = {2, 3}, b[] = {5, 7}, da[2] = {}, db[2] = {};
  clad::gradient(ofArrays).execute(a, b, da, &db);
  EXPECT(da[0] == 7 && da[1] == 1 && db[0] == 0 && db[1] == 2);

  // The adjoint of the final contents becomes that of the initial ones.
  double x = 2, dx = 10, dFactor = 1;
  clad::gradient(scales).execute(x, 3, &dx, &dFactor);
  EXPECT(x == 6 && dx == 30 && dFactor == 21);

  double square = 0, dSquare = 10;
  dx = 0;
  clad::gradient(outputs).execute(3, &square, &dx, &dSquare);
  EXPECT(square == 9 && dx == 60 && dSquare == 0);

  int dn = 0;
  dx = 0;
  clad::gradient(ofInteger).execute(2, 3, &dx, &dn);
  EXPECT(dx == 9 && dn == 12);

  dx = 0;
  clad::gradient(truncates).execute(2.5, &dx);
  EXPECT(dx == 2);
}

void multiply(double *out, const double *a, const double *b) {
  out[0] = a[0] * b[0];
  out[0] *= a[0];
}

double dot(const double *a, const double *b) { return a[0] * b[0]; }

void aliases() {
  // With one buffer for all three, x becomes x^4.
  double x = 2, dx = 1;
  clad::gradient(multiply).execute(&x, &x, &x, &dx, &dx, &dx);
  EXPECT(x == 16 && dx == 32);

  // An argument that is not requested is a constant, whatever it aliases.
  x = 3, dx = 0;
  clad::gradient(dot, "a").execute(&x, &x, &dx);
  EXPECT(dx == 3);
}

class Spring {
public:
  explicit Spring(double stiffness) : stiffness(stiffness) {}
  double energy(double x) const { return half(stiffness) * x * x; }
  double stiffen(double factor) { return stiffness *= factor; }
  double operator()(double x) const { return stiffness * x; }
  static double cube(double x) { return x * x * x; }
  double get() const { return stiffness; }

private:
  using Real = double;
  static Real half(Real x) { return x / 2; }
  Real stiffness;
};

struct Scaled {
  const double *factor;
  double operator()(double x) const { return *factor * x; }
};

void objectWithBuffer() {
  double factor = 2, dFactor = 0, dx = 0;
  Scaled scaled{&factor}, dScaled{&dFactor};
  auto gradient = clad::gradient(scaled);
  EXPECT(gradient.execute(3, &dScaled, &dx) == 6 && dx == 2 && dFactor == 3);
  bool refused = false;
  try {
    gradient.execute(3, &dx);
  } catch (const clad::Error &) {
    refused = true;
  }
  EXPECT(refused);
}

void objects() {
  Spring spring(4), dSpring(0);
  double dx = 0;
  auto energy = clad::gradient(&Spring::energy);
  EXPECT(energy.execute(spring, 3, &dSpring, &dx) == 18);
  EXPECT(dSpring.get() == 4.5 && dx == 12);

  // The object's adjoint may be left out.
  energy.execute(spring, 3, &dx);
  EXPECT(dx == 24);

  // A named functor is referred to, so it sees the change that follows.
  auto force = clad::gradient(spring);
  dx = 0;
  clad::gradient(&Spring::stiffen).execute(spring, 2, &dx);
  EXPECT(spring.get() == 8 && dx == 4);
  dx = 0;
  EXPECT(force.execute(3, &dx) == 24 && dx == 8);

  dx = 0;
  EXPECT(clad::gradient(Spring(5)).execute(3, &dx) == 15 && dx == 5);
  dx = 0;
  clad::gradient(&Spring::cube).execute(2, &dx);
  EXPECT(dx == 12);
}

void lambdas() {
  double dx = 0, scale = 3, shift = 1;
  clad::gradient([](double x) { return std::sin(x); }).execute(1, &dx);
  EXPECT(near(dx, std::cos(1.0)));

  auto captures = [scale, &shift](double x) { return scale * x * (x + shift); };
  auto gradient = clad::gradient(captures, "x");
  shift = 2, dx = 0;
  EXPECT(gradient.execute(5, &dx) == 105 && dx == 36);
}

template <int Exponent, class T>
T power(T x) {
  if constexpr (Exponent == 0)
    return 1;
  else
    return x * power<Exponent - 1>(x);
}

template <class T>
struct Slope {
  T at(T x) const {
    T dx = 0;
    gradient.execute(x, &dx);
    return dx;
  }
  clad::CladFunction<T(T)> gradient = clad::gradient(power<3, T>);
};

template <class F>
double slopeOf(F f, double x) {
  double dx = 0;
  clad::gradient(f).execute(x, &dx);
  return dx;
}

double overloaded(double x) { return 2 * x; }
float overloaded(float x) { return 3 * x; }
double definedLater(double x);

void templates() {
  EXPECT(Slope<float>().at(2) == 12 && Slope<double>().at(3) == 27);
  EXPECT(slopeOf([](double x) { return x * x; }, 3) == 6);
  EXPECT(slopeOf([](double x) { return 1 / x; }, 2) == -0.25);

  float dx = 0;
  clad::gradient(static_cast<float (*)(float)>(overloaded)).execute(1, &dx);
  EXPECT(dx == 3);

  double dy = 0;
  clad::gradient(definedLater).execute(3, &dy);
  EXPECT(dy == 6);
}

double definedLater(double x) { return x * x; }

int main() {
  selections();
  inspection();
  declared();
  parameters();
  aliases();
  objects();
  objectWithBuffer();
  lambdas();
  templates();
  // CHECK: PASS
  return pass();
}
