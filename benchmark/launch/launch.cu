// What execute_kernel costs on a tiny kernel, whether a CUDA graph can capture
// it, and how accurately it sums 16 million floats.
//
// The simulator has no graphs: build for it with -DNO_GRAPHS.

#include "../harness.cuh"

#include "../workloads/pricing.cuh"

#include <chrono>

using Arrays = bench::Arrays<T>;
using bench::require;

constexpr int TinySize = 32;

__global__ void tiny(T *out, const T *in, const T *par, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = par[0] * in[i] * in[i];
}

// The data decide how long this runs, so its gradient needs room for a history.
__global__ void iterate(T *out, const T *in, const T *par, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float x = in[i];
  while (x > 0.1f)
    x = sinf(x) / (1 + 0.01f * par[0]);
  out[i] = x;
}

template <class Gradient>
void launch(const Gradient &gradient, const Arrays &a, cudaStream_t stream) {
  const int n = int(a.out.size), threads = std::min(n, 256);
  gradient.execute_kernel(bench::blocksFor(n, threads), threads, 0, stream,
                          a.out.data, a.in.data, a.par.data, n, a.dOut.data,
                          a.dIn.data, a.dPar.data);
}

/// Milliseconds for each of many launches, made without waiting between them.
template <class Launch> double timeBatch(Launch launchOnce) {
  const int launches = bench::small ? 4 : 2000;
  require(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < launches; ++i)
    launchOnce();
  require(cudaDeviceSynchronize());
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start;
  require(cudaGetLastError());
  return elapsed.count() / launches;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

void measureOverhead(cudaStream_t stream) {
  const Arrays a(TinySize, TinySize, 1);
  auto gradient = clad::gradient(tiny, "out, in, par");

  Arrays::Results want = a.results();
  const std::vector<T> in = a.in.read(), seed = a.dOut.read();
  const T scale = a.par.read()[0];
  for (int i = 0; i < TinySize; ++i) {
    want[0][i] = scale * in[i] * in[i];
    want[1][i] = 0;
    want[2][i] += seed[i] * 2 * scale * in[i];
    want[3][0] += seed[i] * in[i] * in[i];
  }
  launch(gradient, a, stream);
  const double error = a.errorAgainst(want);

  // Taking turns, so that a change of clock speed affects both.
  std::vector<double> plain, generated;
  for (int batch = 0; batch < 21; ++batch) {
    plain.push_back(timeBatch([&] {
      tiny<<<1, TinySize, 0, stream>>>(a.out.data, a.in.data, a.par.data,
                                       TinySize);
    }));
    generated.push_back(timeBatch([&] { launch(gradient, a, stream); }));
  }
  bench::report("launch/tiny", median(plain), median(generated), "plain launch",
                bench::verdict(error, 1e-5));
}

#ifndef NO_GRAPHS
bool allocates(cudaGraph_t graph) {
  size_t count = 0;
  require(cudaGraphGetNodes(graph, nullptr, &count));
  std::vector<cudaGraphNode_t> nodes(count);
  require(cudaGraphGetNodes(graph, nodes.data(), &count));
  return std::any_of(nodes.begin(), nodes.end(), [](cudaGraphNode_t node) {
    cudaGraphNodeType type;
    require(cudaGraphNodeGetType(node, &type));
    return type == cudaGraphNodeTypeMemAlloc;
  });
}

/// Captures the second call, in the mode that forbids cudaMalloc and waits.
/// Replays on new inputs must give what direct calls give.
template <class Gradient>
std::string captureAndReplay(const Gradient &gradient, const Arrays &a,
                             cudaStream_t stream) {
  launch(gradient, a, stream);
  require(cudaStreamSynchronize(stream));

  std::string fault;
  cudaGraph_t graph = nullptr;
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  try {
    launch(gradient, a, stream);
  } catch (const clad::Error &error) {
    fault = error.what();
  }
  const cudaError_t status = cudaStreamEndCapture(stream, &graph);
  if (fault.empty() && status != cudaSuccess)
    fault = cudaGetErrorString(status);
  if (fault.empty() && allocates(graph))
    fault = "the graph allocates";
  if (!fault.empty()) {
    ++bench::failures;
    cudaGetLastError();
    return "FAIL: " + fault;
  }

  cudaGraphExec_t replay = nullptr;
  require(cudaGraphInstantiate(&replay, graph, 0));
  double error = 0;
  for (int seed : {11, 12}) {
    a.in.randomize(seed, 0.5, 1);
    a.reset();
    require(cudaGraphLaunch(replay, stream));
    const Arrays::Results replayed = a.results();
    a.reset();
    launch(gradient, a, stream);
    error = std::max(error, a.errorAgainst(replayed));
  }
  require(cudaGraphExecDestroy(replay));
  require(cudaGraphDestroy(graph));
  return bench::verdict(error, 1e-4);
}

void checkGraphs(cudaStream_t stream) {
  constexpr int n = 1 << 16;
  bench::report("graph/tiny", "direct call",
                captureAndReplay(clad::gradient(tiny, "out, in, par"),
                                 Arrays(TinySize, TinySize, 1), stream));
  bench::report("graph/pricing", "direct call",
                captureAndReplay(clad::gradient(kernel, "out, in, par"),
                                 Arrays(n, 3 * n, nPar), stream));
  bench::report("graph/while-loop", "direct call",
                captureAndReplay(clad::gradient(iterate, "out, in, par"),
                                 Arrays(n, n, 1), stream));
}
#endif

/// Compares pricing's parameter adjoints with rho and vega summed in double.
void checkSums(cudaStream_t stream) {
  const size_t n = bench::small ? 4096 : N;
  const Arrays a(n, 3 * n, nPar);
  a.dPar.write({0, 0});
  const std::vector<T> in = a.in.read(), par = a.par.read(),
                       seed = a.dOut.read();
  launch(clad::gradient(kernel, "out, in, par"), a, stream);
  const std::vector<T> got = a.dPar.read();

  const double rate = 0.05f * par[0], vol = 0.3f * par[1];
  double want[2] = {};
  for (size_t i = 0; i < n; ++i) {
    const double spot = in[i], strike = in[n + i], years = in[2 * n + i];
    const double root = std::sqrt(years), spread = vol * root;
    const double d1 =
        (std::log(spot / strike) + (rate + 0.5 * vol * vol) * years) / spread;
    const double n2 = 0.5 * std::erfc((spread - d1) * M_SQRT1_2);
    const double density = std::exp(-0.5 * d1 * d1) / std::sqrt(2 * M_PI);
    want[0] += 0.05 * seed[i] * strike * years * std::exp(-rate * years) * n2;
    want[1] += 0.3 * seed[i] * spot * density * root;
  }
  const char *const names[] = {"sum/pricing-rate", "sum/pricing-volatility"};
  for (int k = 0; k < 2; ++k)
    bench::report(names[k], "sum in double",
                  bench::verdict(std::fabs(got[k] / want[k] - 1), 1e-5));
}

void measure() {
  cudaStream_t stream = nullptr;
  require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  measureOverhead(stream);
  checkSums(stream);
#ifndef NO_GRAPHS
  checkGraphs(stream);
#endif
  require(cudaStreamDestroy(stream));
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
