// A stack machine for fitting the constants of formulas: a switch with
// fallthrough, a moving stack pointer, and short circuits that pop.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

enum Op : unsigned char {
  Input,
  Constant,
  Duplicate,
  Square,
  Multiply,
  Subtract,
  Add,
  Cosine,
  Sine,
  Horner,
  SkipIfSmall,
  Halt
};

__constant__ unsigned char programs[3][16] = {
    {Input, Constant, Multiply, Cosine, Input, Square, Subtract, Halt},
    {Input, Horner, 3, Input, SkipIfSmall, Sine, Duplicate, Add, Halt},
    {Constant, Input, Horner, 2, Multiply, Input, Horner, 1, Sine, Add, Halt}};

template <int Depth>
class Stack {
  double slots[Depth];
  double *end = slots;

public:
  __device__ bool push(double value) {
    return end != slots + Depth && (*end++ = value, true);
  }
  __device__ bool pop(double &value) {
    return end != slots && (value = *--end, true);
  }
  __device__ double &top() { return end[-1]; }
};

__device__ double evaluate(const unsigned char *pc, double x,
                           const double *constants) {
  Stack<6> stack;
  for (;;) {
    double operand, sign = 1;
    switch (Op op = Op(*pc++)) {
    case Input:
    case Constant:
      if (!stack.push(op == Input ? x : *constants++))
        return NAN;
      break;
    case Square:
    case Duplicate:
      stack.push(stack.top());
      if (op == Duplicate)
        break;
      [[fallthrough]];
    case Multiply:
      if (stack.pop(operand))
        stack.top() *= operand;
      break;
    case Subtract:
      sign = -1;
      [[fallthrough]];
    case Add:
      if (stack.pop(operand))
        stack.top() += sign * operand;
      break;
    default:
      return stack.top();
    case Cosine:
      stack.top() += M_PI_2;
      [[fallthrough]];
    case Sine:
      stack.top() = sin(stack.top());
      break;
    case Horner: {
      double &t = stack.top(), sum = 0;
      switch (*pc++) {
      case 3:
        sum = (sum + *constants++) * t;
        [[fallthrough]];
      case 2:
        sum = (sum + *constants++) * t;
        [[fallthrough]];
      case 1:
        sum = (sum + *constants++) * t;
      }
      t = sum;
      break;
    }
    case SkipIfSmall:
      if (!stack.pop(operand) || (operand *= operand) < 1)
        ++pc;
      continue;
    }
  }
}

__global__ void squaredError(double *out, const double *in, int n) {
  const int formula = blockIdx.x;
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    double error =
        evaluate(programs[formula], in[i], in + 2 * n + 4 * formula) -
        in[n + i];
    atomicAdd(&out[formula], error * error);
  }
}

int main() {
  const int n = 45;
  return CHECK_KERNEL(squaredError, 3, 32, 0, 3, 2 * n + 12, n);
}
