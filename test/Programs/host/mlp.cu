// A multilayer perceptron in float: a vector of named layers, and tensors that
// are allocated and freed in stream order.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: dense0: 4 -> 8
// CHECK: PASS

#include "check.h"

#include <array>
#include <iostream>
#include <memory>
#include <string>

constexpr int BATCH = 6;
constexpr std::array<int, 4> WIDTHS{4, 8, 5, 3};

enum class Activation { Identity,
                        Tanh,
                        Sigmoid };

__global__ void dense(float *y, const float *x, const float *weights,
                      const float *bias, int inputs, Activation activation) {
  const int row = blockIdx.x, unit = threadIdx.x;
  float sum = bias[unit];
  for (int k = 0; k < inputs; ++k)
    sum += (weights[unit * inputs + k] - 1) * x[row * inputs + k];
  switch (activation) {
  case Activation::Tanh:
    sum = tanhf(sum);
    break;
  case Activation::Sigmoid:
    sum = 1 / (1 + expf(-sum));
    break;
  case Activation::Identity:
    break;
  }
  y[row * blockDim.x + unit] = sum;
}

__global__ void crossEntropy(float *loss, const float *logits,
                             const int *labels, int classes) {
  const float *mine = logits + threadIdx.x * classes;
  float total = 0;
  for (int c = 0; c < classes; ++c)
    total += expf(mine[c]);
  atomicAdd(loss, (logf(total) - mine[labels[threadIdx.x]]) / blockDim.x);
}

struct Stream {
  Stream() { cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking); }
  Stream(const Stream &) = delete;
  ~Stream() { cudaStreamDestroy(handle); }
  operator cudaStream_t() const { return handle; }
  cudaStream_t handle;
};

struct FreeOnStream {
  cudaStream_t stream;
  void operator()(void *p) const { cudaFreeAsync(p, stream); }
};

template <class T>
using Tensor = std::unique_ptr<T, FreeOnStream>;

template <class T>
Tensor<T> empty(size_t count, cudaStream_t stream) {
  T *p = nullptr;
  if (cudaMallocAsync(&p, count * sizeof(T), stream) != cudaSuccess)
    throw std::bad_alloc();
  return Tensor<T>(p, FreeOnStream{stream});
}

template <class T>
Tensor<T> toDevice(const T *host, size_t count, cudaStream_t stream) {
  Tensor<T> tensor = empty<T>(count, stream);
  cudaMemcpyAsync(tensor.get(), host, count * sizeof(T), cudaMemcpyHostToDevice,
                  stream);
  return tensor;
}

struct Layer {
  std::string name;
  int inputs, outputs;
  Activation activation;
  Tensor<float> parameters; // The weights, then the biases.

  Tensor<float> forward(const Tensor<float> &x, cudaStream_t stream) const {
    Tensor<float> y = empty<float>(BATCH * outputs, stream);
    const float *weights = parameters.get(), *bias = weights + inputs * outputs;
    dense<<<BATCH, outputs, 0, stream>>>(y.get(), x.get(), weights, bias,
                                         inputs, activation);
    return y;
  }
};

std::ostream &operator<<(std::ostream &out, const Layer &layer) {
  return out << layer.name << ": " << layer.inputs << " -> " << layer.outputs;
}

constexpr int parameterCount() {
  int count = 0;
  for (size_t l = 0; l + 1 < WIDTHS.size(); ++l)
    count += (WIDTHS[l] + 1) * WIDTHS[l + 1];
  return count;
}

float f(const float *x) {
  Stream stream;
  const Activation activations[] = {Activation::Tanh, Activation::Sigmoid,
                                    Activation::Identity};
  std::vector<Layer> layers;
  layers.reserve(WIDTHS.size() - 1);
  for (size_t l = 0; l + 1 < WIDTHS.size(); ++l) {
    const int count = (WIDTHS[l] + 1) * WIDTHS[l + 1];
    layers.push_back({"dense" + std::to_string(l), WIDTHS[l], WIDTHS[l + 1],
                      activations[l], toDevice(x, count, stream)});
    x += count;
  }
  static bool described = false;
  if (!described) {
    for (const Layer &layer : layers)
      std::cout << layer << '\n';
    described = true;
  }

  Tensor<float> hidden = toDevice(x, BATCH * WIDTHS.front(), stream);
  for (const Layer &layer : layers)
    hidden = layer.forward(hidden, stream);

  const std::vector<int> classes = {0, 2, 1, 0, 0, 2};
  const auto labels = toDevice(classes.data(), classes.size(), stream);
  const auto total = empty<float>(1, stream);
  cudaMemsetAsync(total.get(), 0, sizeof(float), stream);
  crossEntropy<<<1, BATCH, 0, stream>>>(total.get(), hidden.get(), labels.get(),
                                        WIDTHS.back());
  float loss = 0;
  cudaMemcpyAsync(&loss, total.get(), sizeof(loss), cudaMemcpyDeviceToHost,
                  stream);
  cudaStreamSynchronize(stream);
  return loss;
}

int main() { return CHECK_HOST(f, parameterCount() + BATCH * WIDTHS.front()); }
