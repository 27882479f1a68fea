// OpenMP's loops, in both modes. Which of them stay parallel shows in the text.

// REQUIRES: openmp
// RUN: %build %s %openmp -o %t -Xclang -plugin-arg-clad -Xclang -fdump-derived-fn \
// RUN:   | FileCheck %s --check-prefix=TEXT
// RUN: %run OMP_NUM_THREADS=4 %t | FileCheck %s
// CHECK: PASS

#include "clad/Differentiator/Differentiator.h"
#include "near.h"

#include <vector>

constexpr int N = 400;

double chain(const double *x) {
  double energy = 0;
#pragma omp parallel for reduction(+ : energy)
  for (int i = 1; i < N; ++i)
    energy += x[0] * std::cos(x[i] - x[i - 1]);
  return energy;
}
// TEXT-LABEL: chain_grad(
// TEXT: #pragma omp parallel for reduction(+ : energy)
// TEXT: Reverse sweep
// TEXT: #pragma omp parallel for
// TEXT: #pragma omp atomic
// TEXT-LABEL: chain_jvp(
// TEXT: #pragma omp parallel for reduction(+ : energy, _t_energy)
// TEXT-LABEL: chain_hvp(
// TEXT: Reverse sweep
// TEXT: #pragma omp parallel for

double stages(const double *x) {
  std::vector<double> y(N);
  double t = 5, gain = x[1], sum = 0;
#pragma omp parallel for private(t) firstprivate(gain) schedule(static, 7)
  for (size_t i = 0; i < N; ++i) {
    t = gain * x[i];
    y[i] = t * t;
  }
#pragma omp parallel for collapse(2) reduction(+ : sum)
  for (int i = 0; i < N; ++i)
    for (int j = 0; j < 3; ++j)
      if (i > j)
        sum -= y[i] * y[j];
  return sum * t / N;
}
// TEXT-LABEL: stages_grad(
// TEXT-COUNT-2: #pragma omp parallel for
// TEXT: Reverse sweep
// TEXT-COUNT-2: #pragma omp parallel for

// These need a tape, of a length that differs between iterations.
int steps = 3, length = N;

void relax(double *next, const double *u, const int &n) {
#pragma omp parallel for
  for (int i = 1; i < n - 1; i += 2) {
    double value = u[i];
    for (int k = 0; k < i % 4; ++k)
      value = std::sin(value * u[i + 1]) + u[i - 1];
    next[i] = value;
  }
}

double taped(const double *x) {
  std::vector<double> u(x, x + N), next = u;
  for (int t = 0; t < steps; ++t) {
    relax(next.data(), u.data(), t == 1 ? 0 : length);
    u.swap(next);
  }
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (size_t i = 0; i < u.size(); i += 3)
    sum += u[i] *= u[i];
  return sum;
}
// TEXT-LABEL: taped_grad(
// TEXT-COUNT-2: #pragma omp parallel for
// TEXT: Reverse sweep
// TEXT-COUNT-2: #pragma omp parallel for

// Each of these has something that threads could not share.
double serial(const double *x) {
  double top = 0, total = 0, last = 0, product = 1;
#pragma omp parallel for reduction(max : top)
  for (int i = 0; i < N; ++i)
    top = std::fmax(top, x[i]);
#pragma omp parallel for reduction(* : product)
  for (int i = 0; i < 5; ++i)
    product *= x[i];
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < N; ++i) {
    double window[5];
    for (int k = 0; k < 5; ++k)
      window[k] = k * x[i];
    total += window[i % 5];
  }
#pragma omp parallel
  {
    double mine = 0;
#pragma omp for lastprivate(last) nowait
    for (int i = 0; i < N; ++i)
      mine += last = x[i] * x[i];
#pragma omp atomic
    total += mine;
  }
  return top * last * product + total / N;
}
// TEXT-LABEL: serial_grad(
// TEXT-NOT: #pragma omp

template <class Gradient, class Jvp, class Hvp>
void compare(double (*f)(const double *), Gradient gradient, Jvp jvp, Hvp hvp) {
  std::vector<double> x(N), v(N), d(N), product(N);
  for (int i = 0; i < N; ++i) {
    x[i] = i == 7 ? 2 : 1 + std::sin(i) / 2;
    v[i] = std::cos(3 * i);
  }
  auto moved = [&](double t) {
    std::vector<double> at = x;
    for (int i = 0; i < N; ++i)
      at[i] += t * v[i];
    return at;
  };
  auto along = [&](const std::vector<double> &each) {
    double sum = 0;
    for (int i = 0; i < N; ++i)
      sum += each[i] * v[i];
    return sum;
  };
  auto slopeAt = [&](double t) {
    std::vector<double> own(N);
    EXPECT(gradient.execute(moved(t).data(), own.data()), f(moved(t).data()));
    return along(own);
  };
  const double slope = near::slope([&](double t) { return f(moved(t).data()); }, 0);
  EXPECT_ROUGHLY(slopeAt(0), slope);
  EXPECT_ROUGHLY(jvp.execute(x.data(), v.data()).pushforward, slope);
  hvp.execute(x.data(), v.data(), d.data(), product.data());
  EXPECT_ROUGHLY(along(product), near::slope(slopeAt, 0));
}

int main() {
  compare(chain, clad::gradient(chain), clad::jvp(chain), clad::hvp(chain));
  compare(stages, clad::gradient(stages), clad::jvp(stages), clad::hvp(stages));
  compare(taped, clad::gradient(taped), clad::jvp(taped), clad::hvp(taped));
  compare(serial, clad::gradient(serial), clad::jvp(serial), clad::hvp(serial));
  return near::finish();
}
