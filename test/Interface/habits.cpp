// Programs as Clad's users write them, each against finite differences.

// RUN: %build -std=c++20 -Wno-vla-cxx-extension %s -o %t
// RUN: %run %t | FileCheck %s

#include "clad/Differentiator/BuiltinDerivatives.h"
#include "clad/Differentiator/CheckGradient.h"
#include "clad/Differentiator/STLBuiltins.h"

#include "../Runtime/Inputs/expect.h"

#include <list>
#include <numeric>
#include <optional>
#include <string>
#include <valarray>

#pragma clang diagnostic ignored "-Wvla-cxx-extension"

#define AGREES(f, ...)                                                                  \
  do {                                                                                  \
    clad::CheckReport report = clad::check_gradient(f, clad::gradient(f), __VA_ARGS__); \
    expect(bool(report), report.text.c_str(), __LINE__);                                \
  } while (false)

// Parameters

double ofMatrix(double a[][2], const double (&v)[2]) { return a[0][1] * v[0] + a[1][0] * a[1][1] * v[1]; }
double ofRows(double **rows) { return rows[0][1] * rows[1][0]; }
double ofArray(double x[3]) { return x[0] * x[1] * x[2]; }
long double extended(long double x, float y) { return std::pow(x, 3) * sinl(x) / y; }
double withDefault(double x, double scale = 2.5) { return scale * x * x; }
double usesDefault(double x) { return withDefault(x) * withDefault(x, x); }
double counts(double x, unsigned n, long m, bool flip, char c) { return (flip ? -x : x) * n * m + c; }
int whole(int a, int b) { return a * a * b; }

void parameters() {
  double a[2][2] = {{1, 2}, {3, 4}}, v[2] = {5, 6};
  AGREES(ofMatrix, a, v);
  AGREES(extended, 1.5, 2);
  AGREES(usesDefault, 1.5);
  AGREES(counts, 1.5, 2, 3, true, 'a');

  double da[2][2] = {}, *rows[] = {a[0], a[1]}, *dRows[] = {da[0], da[1]};
  clad::gradient(ofRows).execute(rows, dRows);
  EXPECT(da[0][1] == 3 && da[1][0] == 2);

  // Clad takes the address of an array as its adjoint too.
  double x[3] = {2, 3, 5}, dx[3] = {1, 1, 1};
  clad::zero_init(dx);
  clad::gradient(ofArray).execute(x, &dx);
  EXPECT(dx[0] == 15 && dx[1] == 10 && dx[2] == 6);

  int dA = 0, dB = 0;
  EXPECT(clad::gradient(whole).execute(3, 2, &dA, &dB) == 18 && dA == 12 && dB == 9);
}

// Variables with static storage

double gain = 3, history[2];
const double weights[] = {0.5, 0.25};
struct Settings {
  static inline double offset = 2;
};

double globals(double x) {
  history[0] = gain * x;
  history[1] = history[0] * x + Settings::offset;
  return weights[0] * history[0] * history[1];
}

int tables = 0;
std::vector<double> makeTable() { return {1.0 + ++tables, 3, 5}; }

double statics(double x) {
  static const double norm = std::sqrt(2 * gain);
  static const std::vector<double> table = makeTable();
  static thread_local double scratch = gain;
  scratch = x * x;
  return norm * scratch * table[0];
}

void storage() {
  AGREES(globals, 1.5);
  // Whichever runs first initialises them for both.
  double dx = 0;
  EXPECT(near(clad::gradient(statics).execute(1, &dx), 2 * std::sqrt(6.0)));
  AGREES(statics, 1.5);
  EXPECT(tables == 1);
}

// Allocation

int cells = 0;
struct Cell {
  Cell() { ++cells; }
  ~Cell() {
    --cells;
    *total = *total * 2 + value;
  }
  long double value = 1;
  int count = 0;
  double *total = nullptr;
};

double allocates(double x, int n) {
  auto *one = new double(x * x);
  auto *many = new double[n]();
  auto *raw = static_cast<double *>(std::calloc(n, sizeof(double)));
  for (int i = 1; i < n; ++i)
    raw[i] = many[i] = many[i - 1] * x + *one;
  double sum = many[n - 1] * raw[1];
  delete one;
  delete[] many;
  std::free(raw);

  auto *array = new Cell[n];
  for (int i = 0; i < n; ++i) {
    array[i].value = std::sin(x * i);
    array[i].total = &sum;
  }
  delete[] array;
  return sum;
}

double variableLength(double x, int n) {
  double sum = 0;
  for (int length = 1; length <= n; ++length) {
    double powers[length], pairs[length][2];
    for (int i = 0; i < length; ++i)
      pairs[i][1] = powers[i] = i ? powers[i - 1] * x : x;
    for (double power : powers)
      sum += power * pairs[length - 1][1] * sizeof(powers);
  }
  return sum;
}

void allocation() {
  AGREES(allocates, 0.7, 4);
  EXPECT(cells == 0);
  AGREES(variableLength, 0.7, 4);
}

// Statements and expressions

struct Point {
  double x, y;
};

struct Doubler {
  double &value;
  ~Doubler() { value *= 2; }
};

double jumps(double x) {
  double y = x;
  for (int i = 0; i < 5; ++i)
    for (int j = 0; j < 5; ++j) {
      Doubler doubler{y};
      y *= x;
      if (y > 1000)
        goto large;
      if (y < 0)
        goto done;
    }
  y = std::sqrt(y);
large:
  y *= x;
done:
  return y * x;
}

double extensions(double x, double y) {
  double larger = ({
    double a = x * x, b = y;
    a > b ? a : b;
  });
  Point first(x, larger);
  return ((x *= y) ?: y) * (std::floor(y) * x ?: larger) * (Point){x, first.y}.y;
}

void language() {
  AGREES(jumps, 0.6);
  AGREES(jumps, 2);
  AGREES(jumps, -2);
  AGREES(extensions, 1.5, 0.5);
  AGREES(extensions, 0.5, 1.5);
}

// The standard library

double vectors(const std::vector<double> &v, double x) {
  std::vector<double> copy = v, grown;
  for (double each : copy)
    grown.push_back(each * x);
  grown.resize(5, x);
  grown.erase(grown.begin());
  std::reverse(grown.begin(), grown.end());
  std::transform(copy.begin(), copy.end(), copy.begin(), [&](double a) { return a * a; });
  return std::inner_product(copy.begin(), copy.end(), grown.begin(), grown.back()) *
         std::accumulate(v.begin(), v.end(), 0.0) * *std::max_element(v.begin(), v.end()) * v.at(1);
}

double smallTypes(std::array<double, 3> a, double x) {
  std::pair<double, double> pair(a[0] * x, a.back());
  auto [first, second, third] = std::make_tuple(pair.first, pair.second, x);
  std::optional<double> maybe = first * second;
  a.fill(third);
  std::swap(a[1], *maybe);
  return a[1] * maybe.value_or(0) + std::clamp(x, 0.0, 9.0) + std::min({x, first, second});
}

double uniquePointers(double x) {
  auto one = std::make_unique<double>(x * x);
  auto many = std::make_unique<double[]>(3);
  many[2] = *one * x;
  return many[2] * *one;
}

double sharedPointers(double x) {
  auto first = std::make_shared<double>(x * x);
  std::shared_ptr<double> second = first;
  std::weak_ptr<double> weak = first;
  *second *= x;
  return *first * *weak.lock();
}

// What the string's own functions store is no part of the vector.
struct Named {
  std::string name;
  std::vector<double> values;
};

double besideString(double x) {
  Named object{"a name that is too long to be kept in place", {x, 2}};
  object.name += '!';
  object.values[1] *= x * object.values[0];
  return object.values[1] * object.name.size();
}

double sorts(std::vector<double> &v) {
  std::sort(v.begin(), v.end());
  return v[0] * v[1] + v[2];
}

double valarrays(double x) {
  std::valarray<double> a = {x, 2 * x, 3};
  a *= x;
  return (a * a).sum();
}

// The list's own type does not show that it leads to reals.
double sumOfSquares(const std::list<double> &list) {
  double sum = 0;
  for (auto at = list.begin(); at != list.end() && std::puts("node") >= 0; ++at)
    sum += *at * *at;
  return sum;
}

double readsList(const std::list<double> &list) { return 2 * sumOfSquares(list); }

void library() {
  std::vector<double> v = {1.5, 2.5, 0.5};
  AGREES(vectors, v, 1.5);
  AGREES(smallTypes, std::array<double, 3>{2, 3, 4}, 1.5);
  AGREES(uniquePointers, 1.5);
  AGREES(sharedPointers, 1.5);
  AGREES(besideString, 1.5);
  AGREES(sorts, v);
  AGREES(valarrays, 1.5);
  std::list<double> list = {2, 3}, dList(2);
  clad::gradient(readsList).execute(list, &dList);
  EXPECT(dList.front() == 8 && dList.back() == 12);
}

int main() {
  parameters();
  storage();
  allocation();
  language();
  library();
  // CHECK: PASS
  return pass();
}
