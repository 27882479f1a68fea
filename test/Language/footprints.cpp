// What a call reads and writes comes from its body, whatever its types suggest,
// and inlining changes no result.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %build %s -o %t.none -O0 -Xclang -plugin-arg-clad -Xclang -finline-threshold=0
// RUN: %run %t.none | FileCheck %s
// CHECK: {{^}}0 wrong

#include "agree.h"

#include <cmath>
#include <cstring>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

// A call of this keeps a function from being inlined for its size.
void stayACall() { std::fflush(stdout); }

struct Header {
  int count;
};
struct Record {
  Header header;
  double values[2];
};

double total(const Header *header) {
  stayACall();
  const auto *record = reinterpret_cast<const Record *>(header);
  return record->values[0] * record->values[header->count - 1];
}
double behindAHeader(double x) {
  const Record record = {{2}, {x, std::sin(x)}};
  return total(&record.header);
}

struct Blob {
  char *bytes;
};
void scale(const Blob &blob) {
  stayACall();
  reinterpret_cast<double *>(blob.bytes)[1] *= reinterpret_cast<double *>(blob.bytes)[0];
}
double behindBytes(double x) {
  double values[2] = {x, x + 1};
  const Blob blob = {reinterpret_cast<char *>(values)};
  scale(blob);
  return values[1];
}

void reset(const double *value) {
  stayACall();
  *const_cast<double *>(value) = 2;
}
double castsConstAway(double x) {
  double values[2] = {x * x, x};
  const double before = std::sin(values[0]);
  reset(values);
  return before * values[0] * values[1];
}

struct Counter {
  mutable double next = 1;
  double draw() const {
    stayACall();
    return next += 0.5;
  }
};
const Counter counter;
double readsAMutableGlobal(double x) {
  counter.next = 1;
  for (int i = 0; i < 3; ++i) {
    x = std::sin(x * counter.next);
    counter.draw();
  }
  return x;
}

double *make(double x) {
  stayACall();
  return new double(x * x);
}
double returnsNewMemory(double x) {
  const std::unique_ptr<double> made(make(x));
  return *made * x;
}

struct Node {
  const double *value;
};
void point(Node *const *nodes, const double *at) {
  stayACall();
  nodes[0]->value = at;
}
double repointsDeepDown(double x) {
  const double values[2] = {3, x * x};
  Node node = {values};
  Node *const nodes[1] = {&node};
  point(nodes, values + 1);
  return *node.value;
}

struct Tag {};
struct Weighted : Tag {
  double weight;
};
double power(const Tag &tag, int n) { return n ? static_cast<const Weighted &>(tag).weight * power(tag, n - 1) : 1; }
double castsDownInARecursion(double x) {
  Weighted weighted;
  weighted.weight = x;
  return power(weighted, 3);
}

double ruled(const Tag &tag) { return std::exp(static_cast<const Weighted &>(tag).weight); }
namespace clad::custom_derivatives {
void ruled_pullback(const ::Tag &tag, double seed, ::Tag *d_tag) { static_cast<Weighted *>(d_tag)->weight += seed * ::ruled(tag); }
} // namespace clad::custom_derivatives
double castsDownInARule(double x) {
  Weighted weighted;
  weighted.weight = x * x;
  return ruled(weighted);
}

// None of these calls touches the reals beside what it is given.
struct Solver {
  std::string name;
  std::map<int, int> visits;
  std::vector<int> steps;
  std::vector<double> state;

  void note(int step) {
    std::ostringstream text;
    text << "step " << step;
    name += text.str();
    steps.push_back(++visits[step % 2]);
  }
};
int parseOrTwo(const std::string &text) {
  try {
    return std::stoi(text);
  } catch (const std::exception &) {
    return 2;
  }
}
double keepsBooks(double x) {
  Solver solver;
  solver.state.assign(2, x);
  for (int step = 0; step < 3; ++step) {
    solver.note(step);
    solver.state[step % 2] *= std::cos(solver.state[1] * solver.steps.back());
  }
  return solver.state[0] * parseOrTwo(solver.name);
}

// Unless this call is inlined, the two buffers are taken for one.
struct Stage {
  const double *weights;
  double *work;
  int visits;
  void visit() {
    stayACall();
    ++visits;
  }
};
double *const weights = new double[2]{2, 3};
double holdsConstantsToo(double x) {
  double work[2];
  Stage stage = {weights, work, 0};
  stage.visit();
  stage.work[stage.visits] = x * x;
  return stage.work[stage.visits] * stage.weights[stage.visits];
}

// A hook for a term of the loss that the function never computes.
void penalize(const double *) {}
void penalizeAll(const double *values) {
  stayACall();
  penalize(values);
}
namespace clad::custom_derivatives {
void penalize_pullback(const double *value, double *d_value) { *d_value += 2 * *value; }
} // namespace clad::custom_derivatives
double hooked(double x) {
  const double hidden[1] = {3 * x};
  penalizeAll(hidden);
  return x;
}

int main() {
  AGREE(behindAHeader);
  AGREE(behindBytes);
  AGREE(castsConstAway);
  AGREE(readsAMutableGlobal);
  AGREE(returnsNewMemory);
  AGREE(repointsDeepDown);
  AGREE(castsDownInARecursion);
  AGREE(castsDownInARule);
  AGREE(keepsBooks);
  AGREE(holdsConstantsToo);

  double slope = 0;
  clad::gradient(hooked).execute(2, &slope);
  wrong += slope != 1 + 18 * 2;
  return report();
}
