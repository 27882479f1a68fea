// Exceptions, jumps backwards, callables and the standard's vocabulary types.
//
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-12: PASS

#include "check.h"

#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <variant>

int alive = 0;
struct Counted {
  Counted() { ++alive; }
  Counted(const Counted &) = delete;
  ~Counted() { --alive; }
};

struct Root {
  Counted counted;
  double value;
  explicit Root(double x) {
    if (x < 0)
      throw std::domain_error("negative");
    value = std::sqrt(x);
  }
};

double scaleAndRoot(double &state, double x) {
  Counted counted;
  state *= 2 + x;
  return state * Root(x).value;
}

// What ran before the throw counts, and what follows it does not.
double recovers(const double *x) {
  double state = x[0], sum = 0;
  for (int i = 0; i < 4; ++i) {
    try {
      sum += scaleAndRoot(state, i % 2 ? -x[i] : x[i]);
      state += 1;
    } catch (const std::range_error &) {
      sum = 0;
    } catch (const std::exception &error) {
      sum *= std::strlen(error.what()) * x[i];
    }
  }
  return sum + state + alive;
}

double nested(const double *x) {
  const std::vector<double> table(x, x + 3);
  double product = 1;
  try {
    try {
      for (size_t i = 0; table.at(i) > 0; ++i)
        product *= table[i];
    } catch (int) {
      product = 0;
    } catch (...) {
      product = std::sin(product);
      throw;
    }
  } catch (std::out_of_range &) {
    product *= x[3];
  }
  try {
    throw "text";
  } catch (const char *text) {
    return text[0] == 't' ? product * x[0] : 0;
  }
}

double passesOn(double x) {
  try {
    return Root(x).value;
  } catch (const std::range_error &) {
    return 0;
  }
}

void uncaught() {
  double slope = 0;
  try {
    clad::gradient(passesOn).execute(-1.0, &slope);
  } catch (const std::domain_error &) {
    std::puts(alive ? "FAIL" : "PASS");
  }
}

__host__ __device__ double jumps(const double *x) {
  int i = 0, rounds = 0;
  double v = x[0];
outer:
  v = std::sin(v) + x[1];
inner:
  v *= x[i++ % 3];
  if (i > 10)
    goto done;
  if (i % 4 == 0 && ++rounds < 3)
    goto outer;
  if (i % 5)
    goto inner;
  v += x[2];
  goto outer;
done:
  return v * v;
}

__global__ void jumpsOnDevice(double *out, const double *in, int) { out[threadIdx.x] = jumps(in + threadIdx.x); }

double twice(const std::function<double(double)> &g, double x) { return g(g(x)); }

double wrapped(const double *x) {
  const double scale = x[0], table[] = {x[1], x[2], x[3]};
  std::function<double(double)> small = [scale](double y) { return scale * std::sin(y); }, other;
  const std::function<double(double)> large = [table](double y) { return table[0] + y * (table[1] + y * table[2]); };
  other = std::move(small);
  small = [&](double y) { return y * x[1]; };
  return twice(other, x[1]) * twice(large, x[0]) + small(x[2]);
}

double composed(const double *x) {
  const std::function<double(double, double)> inner = [a = x[0]](double y, double z) { return a * y + z; };
  const std::function<double(double, double)> outer = [inner](double y, double z) { return std::sin(inner(y, z)); };
  return outer(x[1], x[2]);
}

double cube(double v) { return v * v * v; }
double halve(double v) { return v / 2; }
double (*steps[])(double) = {cube, halve};
std::function<double(double, int)> fromOutside;

double looksUp(const double *x) { return steps[0](x[0]) * steps[1](x[1]) + fromOutside(x[0], 2); }

struct Spring {
  double stiffness, rest;
};
struct Damper {
  double rate;
};

double alternatives(const double *x) {
  std::variant<int, double> number = 3;
  double sum = 0;
  for (int i = 0; i < 3; ++i) {
    const auto copy = number;
    sum += x[i] * std::visit([](auto v) { return double(v) * v; }, copy);
    if (i == 0)
      number = x[0] * x[3];
    else
      number = i;
  }
  std::vector<std::variant<Spring, Damper>> parts = {Spring{x[0], x[1]}, Damper{x[2]}};
  for (const auto &part : parts)
    if (const Spring *spring = std::get_if<Spring>(&part))
      sum += spring->stiffness * spring->rest;
    else
      sum *= std::get<Damper>(part).rate;
  return sum;
}

double erases(const double *x) {
  std::map<int, double> table;
  double sum = 0;
  for (int i = 0; i < 400; ++i) {
    const int key = i * i * 7 % 61;
    if (const auto found = table.find(i * 13 % 61); found != table.end() && i % 4) {
      sum += std::sin(found->second) * table.rbegin()->second;
      table.erase(found);
    }
    table[key] += x[i % 4] / 4;
  }
  for (; !table.empty(); table.erase(table.begin()))
    sum = sum * 0.9 + table.begin()->second;
  return sum;
}

struct Deliberate {
  double value;
  explicit Deliberate(double given) : value(given) {}
  explicit Deliberate(const Deliberate &other) : value(other.value) {}
};

double byValue(Deliberate factor, double x) { return factor.value * x * x; }

void explicitCopy() {
  double slope = 0;
  clad::gradient(byValue, "x").execute(Deliberate(3), 2.0, &slope);
  std::puts(slope == 12 ? "PASS" : "FAIL");
}

double scaled(std::vector<double> own, std::shared_ptr<double> shared) {
  own[0] *= own[1];
  *shared *= own[0];
  return own[0];
}

// The vector's adjoint only gains, while that of the shared number is a seed.
void changesArguments() {
  std::vector<double> dOwn = {1, 1};
  auto dShared = std::make_shared<double>(1);
  clad::gradient(scaled).execute({2, 3}, std::make_shared<double>(5), &dOwn, &dShared);
  std::puts(dOwn == std::vector<double>{19, 13} && *dShared == 6 ? "PASS" : "FAIL");
}

int main() {
  changesArguments();
  CHECK_HOST(recovers, 4);
  CHECK_HOST(nested, 4);
  uncaught();
  CHECK_HOST(jumps, 3);
  CHECK_KERNEL(jumpsOnDevice, 1, 2, 0, 2, 4, 0);
  CHECK_HOST(wrapped, 4);
  CHECK_HOST(composed, 3);
  fromOutside = [shift = 0.5](double v, int n) { return std::sin(n * v + shift); };
  CHECK_HOST(looksUp, 2);
  CHECK_HOST(alternatives, 4);
  CHECK_HOST(erases, 4);
  explicitCopy();
}
