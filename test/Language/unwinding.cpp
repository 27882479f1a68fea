// An exception that the function catches destroys what was built before it, in order, and a handler's helpers can
// rethrow it.

// RUN: %build %s -o %t -O0
// RUN: %run %t | FileCheck %s
// CHECK: {{^}}0 wrong

#include "agree.h"

#include <array>
#include <stdexcept>

// Two of these do not commute.
struct Step {
  double &s, k;
  Step(double &s, double k) : s(s), k(k) {}
  Step(double &s, double k, double limit) : Step(s, k) {
    if (k > limit)
      throw std::domain_error("large");
  }
  ~Step() { s = 0.5 * s * k + 1; }
};

double fails(double x) {
  if (x > -100)
    throw std::domain_error("large");
  return x;
}

struct Job : Step {
  Step inner[2];
  double size;
};

double aggregates(double x) {
  double s = x;
  try {
    Job job{{s, x}, {{s, Step(s, 3 * x).k + 1}, {s, fails(x)}}, 1};
  } catch (...) {
  }
  try {
    Job whole{{s, x}, {{s, 2}, {s, -x}}, 1};
    auto lambda = [first = Step(s, x * x), second = fails(x)] {};
  } catch (...) {
  }
  return s;
}

struct Stage : Step {
  Step first, second;
  Stage(double &s, double x) : Step(s, x), first(s, 2 * x), second(s, 3 * x, -100) {}
};

double constructors(double x) try {
  double s = x;
  try {
    Stage stage(s, x);
  } catch (...) {
  }
  return s;
} catch (...) {
  return 0;
}

double onTheHeap(double x) {
  double s = x;
  try {
    delete new Step(s, Step(s, x + 1).k, 100);
    (void)Step(s, 2 * x), delete new Step(s, Step(s, x).k, -100);
  } catch (...) {
  }
  try {
    delete[] new Step[2]{{s, x}, {s, fails(x)}};
  } catch (...) {
  }
  return s;
}

struct Checked {
  double value = fails(1);
};

double nestedExpressions(double x) {
  double s = x;
  try {
    (void)Step(s, x), (void)std::array<Checked, 20>{};
  } catch (...) {
  }
  (void)Step(s, 2 * x), ({
    try {
      fails(x);
    } catch (...) {
      s += x;
    }
  });
  return s;
}

struct Careful {
  double &s;
  ~Careful() {
    try {
      s *= fails(-200) * s;
      s += fails(s * s);
    } catch (...) {
      s *= 0.01;
    }
  }
};

double catchesWhileUnwinding(double x) {
  double s = x;
  try {
    Careful careful{s};
    throw 1;
  } catch (int) {
    s *= x;
  }
  return s;
}

// The gradient cannot look into this one, as if it were in another file.
extern "C" int code() noexcept;
int hiddenCode() noexcept asm("code");
int hiddenCode() noexcept {
  try {
    throw;
  } catch (const std::domain_error &) {
    return 2;
  } catch (...) {
    return 3;
  }
}

int quietly() noexcept { return code(); }

double fallback(double x) {
  try {
    throw;
  } catch (int) {
    return x * x * quietly();
  }
}

double rethrowsInHelpers(double x) {
  try {
    return fails(x);
  } catch (...) {
    double s = x;
    try {
      throw 1;
    } catch (...) {
      s *= fallback(x);
    }
    try {
      s += fallback(x);
    } catch (const std::domain_error &) {
      s *= x;
    }
    return s * code();
  }
}

double nests(double x) {
  try {
    try {
      return fails(x);
    } catch (...) {
      std::throw_with_nested(std::runtime_error("outer"));
    }
  } catch (const std::exception &outer) {
    try {
      std::rethrow_if_nested(outer);
    } catch (const std::domain_error &) {
      return x * x;
    }
    return x;
  }
}

double throwsOutOfAHandler(double x) {
  try {
    return fails(x);
  } catch (...) {
    return fallback(x);
  }
}

int main() {
  AGREE(aggregates);
  AGREE(constructors);
  AGREE(onTheHeap);
  AGREE(nestedExpressions);
  AGREE(catchesWhileUnwinding);
  AGREE(rethrowsInHelpers);
  AGREE(nests);
  try {
    double slope = 0;
    clad::gradient(throwsOutOfAHandler).execute(1, &slope);
    ++wrong;
  } catch (const std::domain_error &) {
    wrong += bool(clad::detail::handled());
  }
  return report();
}
