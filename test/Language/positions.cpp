// A gradient reports the places in the source that the original does, and has
// the results of consteval functions.

// RUN: %build -std=c++20 %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: same places
// CHECK-NEXT: agrees

#include "clad/Differentiator/CheckGradient.h"

#include <array>
#include <source_location>
#include <string>
#include <utility>

std::string journal;
std::source_location kept;

CLAD_NONDIFFERENTIABLE void note(const char *text, long number) {
  journal += text + (" " + std::to_string(number)) + "\n";
}

constexpr int twice(int n) { return 2 * n; }

double logged(double v, const char *function = __builtin_FUNCTION(),
              int line = twice(__builtin_LINE())) {
  note(function, line);
  return v * v;
}

double traced(double v, std::source_location at = std::source_location::current()) {
  note(at.function_name(), 1000 * at.line() + at.column());
  kept = at;
  return std::sin(v);
}

struct Tagged {
  double value;
  int line = __builtin_LINE();
};

consteval std::array<double, 40> weights(int seed) {
  std::array<double, 40> made{};
  for (int i = 0; i < 40; ++i)
    made[i] = 1.0 / ((seed + i * i) % 7 + 1) + (i % 3 ? 0.5 : 0.25) + (i % 5 ? i : -i);
  return made;
}

double f(const double *x) {
  note(__builtin_FILE(), __builtin_COLUMN());
  note(__builtin_FILE_NAME(), std::wstring(L"wide\u00e9").size());
  const Tagged first{logged(x[0])};
  note("tag", first.line);
  const auto table = weights(3);
  return traced(first.value * x[1]) * table[first.line % 40];
}

int main() {
  const double x[] = {0.5, 0.25};
  double d[2] = {};
  f(x);
  note(kept.file_name(), kept.line());
  const std::string wanted = std::exchange(journal, "");
  kept = {};
  clad::gradient(f).execute(x, d);
  note(kept.file_name(), kept.line());
  std::puts(journal == wanted ? "same places" : (journal + "is not\n" + wanted).c_str());
  const bool agrees = bool(clad::check_gradient(f, clad::gradient(f), clad::buffer(x, 2)));
  std::puts(agrees ? "agrees" : "differs");
  return !agrees;
}
