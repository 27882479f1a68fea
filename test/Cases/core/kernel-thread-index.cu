// threadIdx.x alone is not one-to-one: every block reads the same inputs.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

// One block per row and one thread per channel.
__global__ void addChannelBias(double *out, const double *in, int n) {
  int channel = threadIdx.x;
  if (channel < n) {
    int i = blockIdx.x * n + channel;
    out[i] = tanh(out[i] - in[channel]);
  }
}

int main() {
  const int rows = 12, channels = 60;
  return CHECK_KERNEL(addChannelBias, rows, 64, 0, rows * channels, channels,
                      channels);
}
