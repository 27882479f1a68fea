// clad::check_gradient accepts right gradients, and finds wrong ones.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s

#include "clad/Differentiator/CheckGradient.h"

#include "../Runtime/Inputs/expect.h"

using clad::buffer;
using clad::CheckReport;

#define EXPECT_VERDICT(wanted, report) \
  expect((report).verdict == CheckReport::wanted, (report).text.c_str(), __LINE__)

template <class T>
std::vector<T> ramp(int n, double first = 0.5) {
  std::vector<T> values(n);
  for (int i = 0; i < n; ++i)
    values[i] = first + double(i * 7919 % n) / n;
  return values;
}

// A rule that is wrong by `factor` at `place`, or everywhere if that is negative.

int place = 0;
double factor = 1;

template <class T>
T cubes(const T *x, int n) {
  T sum = 0;
  for (int i = 0; i < n; ++i)
    sum += x[i] * x[i] * x[i];
  return sum;
}

double softplus(double x) { return std::log1p(std::exp(x)); }

namespace clad::custom_derivatives {
template <class T>
void cubes_pullback(const T *x, int n, T d_result, T *d_x, int *) {
  for (int i = 0; i < n; ++i)
    d_x[i] += d_result * 3 * x[i] * x[i] * (i == place || place < 0 ? factor : 1);
}

double softplus_model(double x) { return std::log1p(std::exp(x)) + 1; }
} // namespace clad::custom_derivatives

template <class T>
T energy(T scale, const T *x, int n) { return scale * cubes(x, n); }

template <class T>
CheckReport checkEnergy(int n, int wrongAt, double wrongBy, unsigned seed = 0) {
  place = wrongAt;
  factor = wrongBy;
  const std::vector<T> x = ramp<T>(n);
  clad::CheckOptions options;
  options.seed = seed;
  return clad::check_gradient(options, energy<T>, clad::gradient(energy<T>, "scale, x"), 2,
                              buffer(x.data(), n), n);
}

double usesSoftplus(double x) { return softplus(x); }

void wrongRules() {
  // CHECK: the gradient of 'energy' agrees with finite differences: the largest relative error is
  CheckReport report = checkEnergy<double>(10, 0, 1);
  std::puts(report.text.c_str());
  EXPECT(report && report.error < 1e-6);

  // CHECK: the gradient of 'energy' is wrong: at x[5] it is 9, but finite differences give 6{{$}}
  report = checkEnergy<double>(10, 5, 1.5);
  std::puts(report.text.c_str());
  EXPECT(!report && report.parameter == "x" && report.index == 5 && report.count == 1);
  EXPECT(near(report.gradient, 9) && near(report.differences, 6, 1e-6));

  // One element of many, which no sample hits, and by little.
  for (int index : {0, 1234, 19999}) {
    report = checkEnergy<double>(20000, index, 1.01);
    EXPECT(report.verdict == CheckReport::Differs && report.index == index && report.count == 1);
  }
  EXPECT_VERDICT(Differs, checkEnergy<double>(10, -1, 1.00001));

  // CHECK: is wrong: at x[3] it is nan
  std::puts(checkEnergy<double>(10, 3, NAN).text.c_str());

  // CHECK: the gradient of 'usesSoftplus' is wrong: its results are not those of the function
  std::puts(clad::check_gradient(usesSoftplus, clad::gradient(usesSoftplus), 1).text.c_str());
}

float oscillates(float x) { return std::sin(x); }
float drowned(float x) { return 1e9F + x; }
double roundsInside(double x) { return std::exp(float(x)); }

void floats() {
  for (unsigned seed = 0; seed < 20; ++seed) {
    for (int n : {10, 300, 5000})
      EXPECT_VERDICT(Agrees, checkEnergy<float>(n, 0, 1, seed));
    CheckReport report = checkEnergy<float>(10, seed % 10, 1.02, seed);
    EXPECT(report.verdict == CheckReport::Differs && report.index == seed % 10);
    report = checkEnergy<float>(300, 7 * seed, 2, seed);
    EXPECT(report.verdict == CheckReport::Differs && report.index == 7 * seed);
  }
  // No one element shows in so long a sum, but all together do.
  CheckReport report = checkEnergy<float>(100000, -1, 1.2);
  EXPECT(report.verdict == CheckReport::Differs && report.count > 1);

  EXPECT_VERDICT(Agrees, clad::check_gradient(oscillates, clad::gradient(oscillates), 1000));
  EXPECT_VERDICT(Agrees, clad::check_gradient(roundsInside, clad::gradient(roundsInside), 0.7));
  // CHECK: the gradient of 'drowned' cannot be checked here: the slopes in x are lost in rounding
  report = clad::check_gradient(drowned, clad::gradient(drowned), 1);
  std::puts(report.text.c_str());
  EXPECT(!report);
}

// A faint term whose rule is wrong by `factor`, beside a long sum.
template <class T>
T penalty(T x) { return x * x; }

namespace clad::custom_derivatives {
template <class T>
void penalty_pullback(T x, T d_result, T *d_x) { *d_x += d_result * 2 * x * factor; }
} // namespace clad::custom_derivatives

template <class T>
T regularised(const T *x, int n, T weight) {
  T sum = 0;
  for (int i = 0; i < n; ++i)
    sum += i == n / 3 ? weight * penalty(x[i]) : x[i] * x[i];
  return sum;
}

template <class T>
T offset(T x, T weight) { return 1000 + weight * penalty(x); }

template <class T>
void faintTerms(T weight) {
  const std::vector<T> x = ramp<T>(1000);
  for (const double wrongBy : {1.0, 0.0, 0.5}) {
    factor = wrongBy;
    for (const int n : {20, 1000}) {
      const CheckReport report = clad::check_gradient(regularised<T>, clad::gradient(regularised<T>, "x"), buffer(x.data(), n), n, weight);
      expect(wrongBy == 1 ? bool(report) : !report && report.index == n / 3, report.text.c_str(), __LINE__);
    }
    // Until no step can show the slope, it is never taken on trust.
    for (T fainter = weight; offset<T>(0.5, fainter) != offset<T>(1, fainter); fainter /= 2) {
      const CheckReport report = clad::check_gradient(offset<T>, clad::gradient(offset<T>, "x"), 1, fainter);
      expect(report.verdict != (wrongBy == 1 ? CheckReport::Differs : CheckReport::Agrees), report.text.c_str(), __LINE__);
    }
  }
}

template <class T>
void mapCubes(T *out, const T *in, int n) {
  const int wrongAt = n / 7;
  for (int i = 0; i < n; ++i)
    out[i] = std::sin(i == wrongAt ? penalty(in[i]) : in[i] * in[i]) + std::fmax(in[i], T(0.25));
}

template <class T>
void oneOfMany() {
  constexpr int Many = 100000;
  EXPECT_VERDICT(Agrees, checkEnergy<T>(Many, 0, 1));
  const CheckReport report = checkEnergy<T>(Many, 31415, 2);
  expect(report.verdict == CheckReport::Differs && report.index == 31415, report.text.c_str(), __LINE__);

  std::vector<T> in = ramp<T>(Many, -0.5), out(Many);
  for (const double wrongBy : {1.0, 2.0}) {
    factor = wrongBy;
    const CheckReport mapped = clad::check_gradient(mapCubes<T>, clad::gradient(mapCubes<T>, "out, in"), buffer(out.data(), Many), buffer(in.data(), Many), Many);
    expect(wrongBy == 1 ? bool(mapped) : mapped.verdict == CheckReport::Differs && mapped.index == Many / 7, mapped.text.c_str(), __LINE__);
  }
}

void rectify(float *out, const float *in, int n) {
  for (int i = 0; i < n; ++i)
    out[i] = std::fmax(in[i], 0.0F) + std::fabs(in[i] - in[(i + 1) % n]);
}

double logarithm(double x, double unused) { return std::log(x) + std::floor(unused); }

void kinks() {
  std::vector<float> in = ramp<float>(200, -0.5), out(200, NAN);
  std::fill_n(in.begin() + 50, 50, 0);
  auto gradient = clad::gradient(rectify, "out, in");
  for (unsigned seed = 0; seed < 20; ++seed)
    EXPECT_VERDICT(Agrees, clad::check_gradient({0, 32, seed}, rectify, gradient, buffer(out.data(), 200),
                                                buffer(in.data(), 200), 200));

  EXPECT_VERDICT(Agrees, clad::check_gradient(logarithm, clad::gradient(logarithm), 1e-12, 2.9999));
  EXPECT_VERDICT(Inconclusive, clad::check_gradient(logarithm, clad::gradient(logarithm), -1, 2.5));
}

// Kinds of argument

void multiply(double *out, const double *a, const double *b, int *calls) {
  out[0] = a[0] * b[1];
  out[1] *= a[0] * b[0];
  ++*calls;
}

struct Particle {
  int id;
  struct {
    float x, y;
  } position;
  double masses[2];
  double moment(double arm) const { return id * position.y * masses[1] * arm; }
};

class Vector {
  float x, y;

public:
  Vector(float x, float y) : x(x), y(y) {}
  float product() const { return x * y; }
};

struct View {
  const double *data;
};

double ofObjects(Particle &p, const Vector *v, std::vector<double> &w, const std::string &tag) {
  w[1] *= p.moment(v[1].product());
  return (p.masses[0] *= w[0]) * tag.size();
}

double ofView(View view) { return view.data[0]; }

void arguments() {
  const double before[] = {2, 3, 5};
  double x[] = {2, 3, 5};
  int calls = 0;
  auto gradient = clad::gradient(multiply, "out, a");
  // Overlapping arguments, and a constant that aliases them.
  EXPECT_VERDICT(Agrees, clad::check_gradient(multiply, gradient, buffer(x, 2), buffer(x + 1, 2), x,
                                              buffer(&calls, 1)));
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): every bit must stay
  EXPECT(std::memcmp(x, before, sizeof(x)) == 0 && calls == 0);

  EXPECT_ERROR("'a' of 'multiply' needs a length",
               clad::check_gradient(multiply, gradient, buffer(x, 2), +x, x, buffer(&calls, 1)));
  EXPECT_ERROR("'calls' of 'multiply' needs a length",
               clad::check_gradient(multiply, gradient, buffer(x, 2), buffer(x + 1, 2), x, &calls));

  const clad::detail::checker::Layout layout = clad::detail::checker::layoutOf<Particle>();
  EXPECT(!layout.isOpaque && layout.reals.size() == 4 && layout.reals[2].offset == offsetof(Particle, masses));

  Particle p = {3, {1, 2}, {4, 5}};
  const Vector v[] = {{1, 2}, {3, 4}};
  std::vector<double> w = {6, 7};
  auto objects = clad::gradient(ofObjects, "p, v, w");
  EXPECT_VERDICT(Agrees, clad::check_gradient(ofObjects, objects, p, buffer<float>(v, 2), w, "tag"));
  EXPECT(p.masses[0] == 4 && w[1] == 7);
  EXPECT_ERROR("fields cannot be found", clad::check_gradient(ofObjects, objects, p, buffer(v, 2), w, "tag"));
  EXPECT_ERROR("holds pointers", clad::check_gradient(ofView, clad::gradient(ofView), View{x}));

  EXPECT_VERDICT(Agrees, clad::check_gradient(&Particle::moment, clad::gradient(&Particle::moment), p, 2));
  auto lambda = [&x](double y) { return x[0] * y * y; };
  EXPECT_VERDICT(Agrees, clad::check_gradient(lambda, clad::gradient(lambda), 3));
}

// A rule that loses a faint slope, in a result that is noisy as an atomic sum is.
float faint(float x) { return 1e-3F * x; }

namespace clad::custom_derivatives {
void faint_pullback(float, float, float *) {}
} // namespace clad::custom_derivatives

float noise() {
  static int calls = 0;
  return 1.2e-7F * float(calls++ % 3);
}

float noisy(float x) { return 1 + faint(x) + noise(); }

int main() {
  EXPECT_VERDICT(Differs, clad::check_gradient(noisy, clad::gradient(noisy), 1.0F));
  wrongRules();
  floats();
  faintTerms(0.01F);
  faintTerms(1e-10);
  oneOfMany<float>();
  oneOfMany<double>();
  kinks();
  arguments();
  // CHECK: PASS
  return pass();
}
