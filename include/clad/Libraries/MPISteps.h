// Each MPI call that succeeds leaves closures that reverse it.
#pragma once

#include "MPIBuffers.h"

#include <functional>

namespace clad::mpi {

using Steps = std::vector<std::function<void(Call &)>>;

template <class Step> void onReverse(Call &call, Step step) {
  call.state<Steps>().emplace_back(std::move(step));
}

inline void reverse(Call &call) {
  Steps &steps = call.state<Steps>();
  for (; !steps.empty(); steps.pop_back())
    steps.back()(call);
}

inline void check(Call &call, int status) {
  if (status != MPI_SUCCESS)
    call.fail("a call of MPI in its rule failed");
}

} // namespace clad::mpi
