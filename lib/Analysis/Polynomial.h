//===- Polynomial.h - Integer polynomials in numbered unknowns --*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_POLYNOMIAL_H
#define CUCLAD_ANALYSIS_POLYNOMIAL_H

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace cuclad {

struct Polynomial {
  /// A sorted list of unknowns, with repeats for powers.
  using Monomial = std::vector<unsigned>;

  /// No coefficient is zero.
  std::map<Monomial, int64_t> Terms;

  Polynomial(int64_t Constant = 0) { add({}, Constant); }
  Polynomial(const Monomial &M, int64_t Coefficient) { add(M, Coefficient); }
  static Polynomial unknown(unsigned Number) { return {{Number}, 1}; }

  void add(const Monomial &M, int64_t Coefficient) {
    int64_t &Sum = Terms[M];
    __builtin_add_overflow(Sum, Coefficient, &Sum);
    if (!Sum)
      Terms.erase(M);
  }

  bool isZero() const { return Terms.empty(); }
  bool operator==(const Polynomial &Other) const {
    return Terms == Other.Terms;
  }

  friend Polynomial operator+(Polynomial A, const Polynomial &B) {
    for (const auto &[M, C] : B.Terms)
      A.add(M, C);
    return A;
  }

  friend Polynomial operator*(const Polynomial &A, const Polynomial &B) {
    Polynomial Product;
    for (const auto &[M, C] : A.Terms)
      for (const auto &[N, D] : B.Terms) {
        Monomial Both(M.size() + N.size());
        std::merge(M.begin(), M.end(), N.begin(), N.end(), Both.begin());
        int64_t Coefficient = 0;
        __builtin_mul_overflow(C, D, &Coefficient);
        Product.add(Both, Coefficient);
      }
    return Product;
  }

  friend Polynomial operator-(const Polynomial &A, const Polynomial &B) {
    return A + B * -1;
  }

  /// Whether \p Divisor is a single term that divides each of this one's.
  bool isMultipleOf(const Polynomial &Divisor) const {
    if (Divisor.Terms.size() != 1)
      return false;
    const auto &By = *Divisor.Terms.begin();
    return std::all_of(Terms.begin(), Terms.end(), [&](const auto &Term) {
      return Term.second % By.second == 0 &&
             std::includes(Term.first.begin(), Term.first.end(),
                           By.first.begin(), By.first.end());
    });
  }
};

} // namespace cuclad

#endif
