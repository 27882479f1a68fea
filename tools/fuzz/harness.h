// Compares a random program's gradient with its run on dual numbers.
//
// The loss is f's result plus the final y and s, weighted by their seeds. Its
// slope along a random direction must equal the gradient times that direction.
#pragma once

#include "dual.h"

#include "clad/Differentiator/Differentiator.h"

#include <stdio.h>
#include <string.h>
#include <vector>

namespace fuzz {

constexpr double tolerance = 1e-9;

struct Setup {
  unsigned long long seed;
  int length; // of each buffer
  int n;      // the bound on idx
  bool onDevice, xIsY, constantX, constantP, mayBeRefused;
};

template <class T> struct Arguments {
  T *y, *x, *s, p;
  int *idx;
};

// With FUZZ_TANGENTS, forward mode takes the gradient's place.
#ifdef FUZZ_TANGENTS
#define FUZZ_REQUEST clad::jvp
using Result = clad::ValueAndPushforward<double, double>;
struct Derivatives {
  double *y, *x, *s, p;
};
#else
#define FUZZ_REQUEST clad::gradient
using Result = double;
struct Derivatives {
  double *y, *x, *s, *p;
};
#endif

struct Case {
  const char *name;
  Setup setup;
  Dual (*oracle)(Arguments<Dual>);
  double (*original)(Arguments<double>);
  Result (*gradient)(Arguments<double>, Derivatives);
};

// One vector for each of f's real parameters.
enum Parameter : unsigned char { Y, X, S, P, Parameters };
template <class T> using State = std::vector<std::vector<T>>;

// Lends a vector to a program: as a copy on the device, if it runs there.
template <class T> struct Lent {
  std::vector<T> &host;
  T *data;

  Lent(std::vector<T> &host, [[maybe_unused]] const Setup &setup)
      : host(host), data(host.data()) {
#ifdef __CUDACC__
    if (setup.onDevice) {
      cudaMalloc(&data, host.size() * sizeof(T));
      cudaMemcpy(data, host.data(), host.size() * sizeof(T),
                 cudaMemcpyHostToDevice);
    }
#endif
  }
  Lent(const Lent &) = delete;
  ~Lent() {
#ifdef __CUDACC__
    if (data != host.data()) {
      cudaMemcpy(host.data(), data, host.size() * sizeof(T),
                 cudaMemcpyDeviceToHost);
      cudaFree(data);
    }
#endif
  }
};

class Trial {
public:
  explicit Trial(const Case &tested)
      : tested(tested), setup(tested.setup), random(setup.seed) {
    inputs = draw();
    direction = draw();
    seeds = draw();
    for (int i = 0; i < setup.length; ++i)
      indices.push_back(int((uniform() + 1) / 2 * setup.n));
    if (setup.constantX || setup.xIsY)
      direction[X].assign(setup.length, 0);
    if (setup.constantP)
      direction[P][0] = 0;
  }

  // Each prints one line: PASS, UNSTABLE, REFUSED or FAIL.
  bool checkGradient() {
    const Outcome want = runOracle(0);
    try {
      return compare(runGradient(), want);
    } catch (const clad::Error &error) {
      printf("%s %s: %s\n", setup.mayBeRefused ? "REFUSED" : "FAIL",
             tested.name, error.what());
      return setup.mayBeRefused;
    }
  }

  // Tests the generator: the function itself must give the oracle's values.
  bool checkOriginal() {
    const Outcome want = runOracle(0);
    State<double> state = inputs;
    Outcome got = valuesOf(call(state, tested.original), state);
    got.slope = want.slope;
    return compare(got, want);
  }

private:
  struct Outcome {
    std::vector<double> values; // the result, then the final buffers
    double slope = 0, magnitude = 0;

    void add(double term) {
      slope += term;
      magnitude += fabs(term);
    }
  };

  bool compare(const Outcome &got, const Outcome &want) {
#ifdef __CUDACC__
    cudaDeviceSynchronize();
    if (const cudaError_t error = cudaGetLastError()) {
      printf("FAIL %s: %s\n", tested.name, cudaGetErrorName(error));
      return false;
    }
#endif
    const double primalError = distance(got.values, want.values);
    const double slopeError = fabs(got.slope - want.slope);
    const bool primalAgrees = primalError <= tolerance;
    if (primalAgrees &&
        slopeError <= tolerance * (1 + want.magnitude + got.magnitude) &&
        isfinite(slopeError)) {
      printf("PASS %s\n", tested.name);
      return true;
    }
    // A chaotic program magnifies rounding, and then proves nothing.
    const Outcome near = runOracle(1e-14);
    if (!isfinite(want.slope) ||
        (primalAgrees
             ? slopeError < 10 * fabs(near.slope - want.slope)
             : primalError < 10 * distance(near.values, want.values))) {
      printf("UNSTABLE %s\n", tested.name);
      return true;
    }
    if (primalAgrees && !isfinite(got.slope))
      printf("FAIL %s: the gradient is not finite\n", tested.name);
    else if (primalAgrees)
      printf("FAIL %s: wrong gradient: %.12g, not %.12g\n", tested.name,
             got.slope, want.slope);
    else
      printf("FAIL %s: wrong primal: off by %.3g\n", tested.name, primalError);
    return false;
  }

  static Outcome valuesOf(double result, const State<double> &state) {
    Outcome outcome{{result}};
    for (const Parameter k : {Y, X, S})
      outcome.values.insert(outcome.values.end(), state[k].begin(),
                            state[k].end());
    return outcome;
  }

  static double distance(const std::vector<double> &a,
                         const std::vector<double> &b) {
    double sum = 0;
    for (size_t i = 0; i < a.size(); ++i)
      sum += fabs(a[i] - b[i]) / (1 + fabs(b[i]));
    return sum;
  }

  double uniform() {
    random = random * 6364136223846793005ULL + 1442695040888963407ULL;
    return double(random >> 11) / double(1ULL << 52) - 1;
  }

  State<double> draw() {
    State<double> state(Parameters);
    for (int k = 0; k < Parameters; ++k)
      for (int i = 0; i < (k == P ? 1 : setup.length); ++i)
        state[k].push_back(uniform());
    return state;
  }

  template <class T, class Function>
  T call(State<T> &state, Function function) {
    const Lent<T> y(state[Y], setup), x(state[X], setup), s(state[S], setup);
    const Lent<int> idx(indices, setup);
    return function(
        {y.data, setup.xIsY ? y.data : x.data, s.data, state[P][0], idx.data});
  }

  Outcome runOracle(double nudge) {
    State<Dual> state(Parameters);
    for (int k = 0; k < Parameters; ++k)
      for (size_t i = 0; i < inputs[k].size(); ++i)
        state[k].emplace_back(inputs[k][i] + nudge * uniform(),
                              direction[k][i]);
    const Dual result = call(state, tested.oracle);
    Outcome outcome{{result.value}};
    outcome.add(result.slope);
    for (const Parameter k : {Y, X, S})
      for (int i = 0; i < setup.length; ++i) {
        outcome.values.push_back(state[k][i].value);
        outcome.add(k == X ? 0 : seeds[k][i] * state[k][i].slope);
      }
    return outcome;
  }

#ifdef FUZZ_TANGENTS
  Outcome runGradient() {
    State<double> state = inputs, tangents = direction;
    Result result{};
    call(state, [&](Arguments<double> arguments) {
      const Lent<double> y(tangents[Y], setup), x(tangents[X], setup),
          s(tangents[S], setup);
      result = tested.gradient(arguments, {y.data, setup.xIsY ? y.data : x.data,
                                           s.data, tangents[P][0]});
      return result.value;
    });
    Outcome outcome = valuesOf(result.value, state);
    outcome.add(result.pushforward);
    for (const Parameter k : {Y, S})
      for (int i = 0; i < setup.length; ++i)
        outcome.add(seeds[k][i] * tangents[k][i]);
    return outcome;
  }
#else
  Outcome runGradient() {
    State<double> state = inputs, adjoints = seeds;
    const double result = call(state, [&](Arguments<double> arguments) {
      const Lent<double> y(adjoints[Y], setup), x(adjoints[X], setup),
          s(adjoints[S], setup), p(adjoints[P], setup);
      return tested.gradient(
          arguments, {y.data, setup.xIsY ? y.data : x.data, s.data, p.data});
    });
    Outcome outcome = valuesOf(result, state);
    // The adjoints of x and p are added to what they held.
    for (int k = 0; k < Parameters; ++k)
      for (size_t i = 0; i < inputs[k].size(); ++i)
        outcome.add(direction[k][i] *
                    (adjoints[k][i] - (k == X || k == P ? seeds[k][i] : 0)));
    return outcome;
  }
#endif

  const Case &tested;
  const Setup &setup;
  unsigned long long random;
  State<double> inputs, direction, seeds;
  std::vector<int> indices;
};

// The arguments are [--originals] [NAME...]. With no name, all cases run.
template <size_t N> int run(const Case (&cases)[N], int argc, char **argv) {
  const bool originals = argc > 1 && strcmp(argv[1], "--originals") == 0;
  const std::vector<const char *> names(argv + 1 + originals, argv + argc);
#ifdef __CUDACC__
  // Recursion on duals needs more than the default.
  cudaDeviceSetLimit(cudaLimitStackSize, 16384);
#endif
  bool passed = true;
  for (const Case &tested : cases) {
    bool wanted = names.empty();
    for (const char *name : names)
      wanted |= strcmp(name, tested.name) == 0;
    if (!wanted)
      continue;
    Trial trial(tested);
    passed &= originals ? trial.checkOriginal() : trial.checkGradient();
    fflush(stdout);
  }
  return passed ? 0 : 1;
}

} // namespace fuzz
