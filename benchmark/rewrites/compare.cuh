// Measures small rewrites of a workload against the workload as it stands.
#pragma once

#include "../harness.cuh"

#include <functional>
#include <utility>

#define GRADIENT(kernel) clad::gradient(kernel, "out, in, par")

namespace bench {

/// The blocks of a grid-stride loop, which do not divide any workload's.
inline int strideBlocks() { return small ? 3 : 1056; }

/// A gradient with its launch configuration and its argument n.
template <class V> struct Launch {
  template <class Gradient>
  Launch(Gradient gradient, dim3 grid, dim3 block, int n)
      : start([=](const Arrays<V> &a) {
          gradient.execute_kernel(grid, block, a.out.data, a.in.data,
                                  a.par.data, n, a.dOut.data, a.dIn.data,
                                  a.dPar.data);
        }) {}

  std::function<void(const Arrays<V> &)> start;
};

template <class V> class Comparison {
public:
  Comparison(std::string workload, const Arrays<V> &arrays,
             const Launch<V> &unrewritten)
      : workload(std::move(workload)), arrays(arrays),
        baselineMs(time(unrewritten)), results(arrays.results()) {}

  void add(const char *name, const Launch<V> &rewrite) const {
    measure(name, rewrite, results);
  }

  /// A size just short of the workload's, so that times still compare. The
  /// results must be those of `check`, which has no partial blocks.
  void addRagged(const Launch<V> &rewrite, const Launch<V> &check) const {
    arrays.reset();
    check.start(arrays);
    measure("ragged", rewrite, arrays.results());
  }

private:
  using Results = typename Arrays<V>::Results;

  double time(const Launch<V> &launch) const {
    return arrays.time([&] { launch.start(arrays); });
  }

  void measure(const char *name, const Launch<V> &rewrite,
               const Results &want) const {
    const double ms = time(rewrite);
    report(workload + "/" + name, baselineMs, ms, "unrewritten",
           verdict(arrays.errorAgainst(want), sizeof(V) == 8 ? 1e-9 : 2e-3));
  }

  std::string workload;
  const Arrays<V> &arrays;
  double baselineMs;
  Results results;
};

} // namespace bench
