// A learnable activation function: each channel has its own cubic spline, whose
// knots are trained. train.py uses it as a layer of a network.

#include "clad/Differentiator/Operator.h"

// x and y are [rows][channels]. The knots, [channels][count], span -3 to 3.
__global__ void spline(float *y, const float *x, const float *knots, int rows,
                       int channels, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows * channels)
    return;
  float place = fminf(fmaxf((x[i] + 3) / 6, 0), 1) * (count - 3);
  int first = min(int(place), count - 4);
  float t = place - first, s = 1 - t;
  const float *k = knots + i % channels * count + first;
  y[i] = (k[0] * s * s * s + k[1] * (4 - 3 * t * t * (1 + s)) +
          k[2] * (4 - 3 * s * s * (1 + t)) + k[3] * t * t * t) /
         6;
}

CLAD_KERNEL_OPERATOR(spline, spline, "y, x, knots");
