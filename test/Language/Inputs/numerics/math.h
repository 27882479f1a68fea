// A library whose functions have names that C, C++ or CUDA use too.
#pragma once
#pragma clang system_header

#include <cmath>
#include <ostream>

inline double log(double x, double base) { return std::log(x) / std::log(base); }
extern "C" inline double saturate(double x) { return x / (1 + x); }
extern "C" inline double mul(double a, double b) { return a * b * b; }
inline double rsqrt(double x) { return 1 / std::sqrt(x + 1); }
inline double same_as_before(double x) { return 3 * x; }

inline void memcpy(double *to, const double *from, int count, double scale) {
  for (int i = 0; i < count; ++i)
    to[i] = scale * from[i];
}

inline double atomicMix(double *p, double v) { return *p = (*p + v) / 2; }

namespace numerics {
struct Total {
  double sum = 0;
  void fwrite(double v) { sum *= v; }
  void free() { sum *= sum; }
};
inline void printf(Total &total, double v) { total.sum += v; }
inline void to_string(double v, double *out) { *out += v; }
inline std::ostream &operator<<(std::ostream &out, const Total &total) {
  const auto before = out.precision(3);
  out << total.sum << '\n';
  out.precision(before);
  return out;
}
} // namespace numerics
