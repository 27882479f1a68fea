// Recovers a hidden map of wave speeds from the echoes of a few pulses.
//
//   wave-inversion [CELLS [ITERATIONS [PICTURE]]]
//
// A ring of sensors surrounds the unknown region. Some of them fire in turn,
// and all of them listen. The waves obey
//
//   u_tt + damping * u_t = velocity^2 * laplacian(u) + source
//
// misfit() is ordinary CUDA. One clad::gradient call gives its derivative with
// respect to every cell's velocity, back through the whole time loop.

#include "clad/Differentiator/Differentiator.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <utility>
#include <vector>

// Lengths are in cells, and the background's velocity is 1.
constexpr int SHOTS = 8, SENSORS = 32;
constexpr float DT = 0.5f, SLOWEST = 0.8f, FASTEST = 1.2f;
// Radii, as shares of the map's side.
constexpr float UNKNOWN = 0.34f, RING = 0.39f, SPONGE = 0.41f;

void require(cudaError_t error) {
  if (error == cudaSuccess)
    return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

template <class T> T *zeros(size_t count) {
  T *array;
  require(cudaMalloc(&array, count * sizeof(T)));
  require(cudaMemset(array, 0, count * sizeof(T)));
  return array;
}

// The distance of a cell from the centre, as a share of the side.
__host__ __device__ float radius(int x, int y, int n) {
  return hypotf((x + 0.5f) / n - 0.5f, (y + 0.5f) / n - 0.5f);
}

// The solver.

struct Survey {
  int n, steps;
  float wavelength;
  const int *sensors; // Each one's cell, in device memory.
};

// One leapfrog step. blockIdx.z is the shot.
__global__ void advance(float *next, const float *u, const float *previous,
                        const float *velocity, const int *sensors, float pulse,
                        int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1)
    return;
  int shot = blockIdx.z, cell = y * n + x, i = shot * n * n + cell;
  float laplacian = u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * u[i];
  float source = cell == sensors[shot * SENSORS / SHOTS] ? pulse : 0;
  float courant = velocity[cell] * DT;
  float damping = 150 * fmaxf(radius(x, y, n) - SPONGE, 0) / n;
  next[i] = (2 * u[i] - (1 - damping) * previous[i] +
             courant * courant * laplacian + source) /
            (1 + damping);
}

__global__ void record(float *samples, const float *u, const int *sensors,
                       int n) {
  int shot = blockIdx.x, sensor = threadIdx.x;
  samples[shot * SENSORS + sensor] = u[shot * n * n + sensors[sensor]];
}

__global__ void add_square_errors(double *sum, const float *traces,
                                  const float *observed, int steps) {
  double mine = 0;
  for (int t = 0; t < steps; ++t) {
    int i = (t * SHOTS + blockIdx.x) * SENSORS + threadIdx.x;
    float difference = traces[i] - observed[i];
    mine += difference * difference;
  }
  atomicAdd(sum, mine);
}

float ricker(float time, float period) {
  float phase = float(M_PI) * (time / period - 1);
  return (1 - 2 * phase * phase) * std::exp(-phase * phase);
}

// Fills the device array `traces` with what the sensors hear at each step.
void simulate(float *traces, const float *map, const Survey &survey) {
  const int n = survey.n, cells = n * n;
  float *velocity = zeros<float>(cells), *u = zeros<float>(SHOTS * cells),
        *previous = zeros<float>(SHOTS * cells),
        *next = zeros<float>(SHOTS * cells);
  require(
      cudaMemcpy(velocity, map, cells * sizeof(float), cudaMemcpyHostToDevice));
  const dim3 block(32, 4), grid((n + 31) / 32, (n + 3) / 4, SHOTS);
  for (int t = 0; t < survey.steps; ++t) {
    advance<<<grid, block>>>(next, u, previous, velocity, survey.sensors,
                             ricker(t * DT, survey.wavelength), n);
    std::swap(previous, u);
    std::swap(u, next);
    record<<<SHOTS, SENSORS>>>(traces + t * SHOTS * SENSORS, u, survey.sensors,
                               n);
  }
  require(cudaGetLastError());
  require(cudaFree(velocity));
  require(cudaFree(u));
  require(cudaFree(previous));
  require(cudaFree(next));
}

// map is on the host, and observed on the device.
double misfit(const float *map, const float *observed, const Survey &survey) {
  float *traces = zeros<float>(survey.steps * SHOTS * SENSORS);
  double *sum = zeros<double>(1), result;
  simulate(traces, map, survey);
  add_square_errors<<<SHOTS, SENSORS>>>(sum, traces, observed, survey.steps);
  require(cudaMemcpy(&result, sum, sizeof(result), cudaMemcpyDeviceToHost));
  require(cudaFree(traces));
  require(cudaFree(sum));
  return result;
}

// The optimiser.

using Map = std::vector<float>;

double dot(const Map &a, const Map &b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i)
    sum += double(a[i]) * b[i];
  return sum;
}

// a + scale * b
Map plus(Map a, double scale, const Map &b) {
  for (size_t i = 0; i < a.size(); ++i)
    a[i] += float(scale * b[i]);
  return a;
}

// Limited-memory BFGS, which learns the curvature from the latest steps.
class Lbfgs {
public:
  void learn(const Map &step, const Map &slopeChange) {
    const double curvature = dot(step, slopeChange);
    if (curvature > 0)
      history.push_front({step, slopeChange, curvature});
    if (history.size() > 8)
      history.pop_back();
  }

  Map downhill(Map slope) const {
    std::vector<double> weights;
    for (const Pair &pair : history) {
      weights.push_back(dot(pair.step, slope) / pair.curvature);
      slope = plus(slope, -weights.back(), pair.change);
    }
    Map direction = plus(Map(slope.size()), -stepLength(slope), slope);
    for (size_t k = history.size(); k-- > 0;) {
      const Pair &pair = history[k];
      const double back = dot(pair.change, direction) / pair.curvature;
      direction = plus(direction, -weights[k] - back, pair.step);
    }
    return direction;
  }

private:
  struct Pair {
    Map step, change;
    double curvature;
  };

  // With no history, change the velocities by about half a percent.
  double stepLength(const Map &slope) const {
    if (history.empty())
      return 0.005 * std::sqrt(slope.size() / (dot(slope, slope) + 1e-30));
    return history[0].curvature / dot(history[0].change, history[0].change);
  }

  std::deque<Pair> history;
};

// The experiment.

// A fast disc, a slow disc and a slow arc.
Map hiddenMap(int n) {
  auto inside = [](float depth) { return 0.5f + 0.5f * std::tanh(50 * depth); };
  Map map(n * n, 1);
  for (int cell = 0; cell < n * n; ++cell) {
    const int column = cell % n, row = cell / n;
    const float x = (column + 0.5f) / n - 0.5f, y = (row + 0.5f) / n - 0.5f;
    if (radius(column, row, n) < UNKNOWN)
      map[cell] += 0.12f * inside(0.09f - std::hypot(x + 0.12f, y + 0.11f)) -
                   0.12f * inside(0.07f - std::hypot(x - 0.13f, y + 0.11f)) -
                   0.1f * inside(0.04f - std::fabs(std::hypot(x, y) - 0.19f)) *
                       inside(y - 0.07f);
  }
  return map;
}

int *placeSensors(int n) {
  int cells[SENSORS];
  for (int k = 0; k < SENSORS; ++k) {
    const double angle = 2 * M_PI * (k + 0.5) / SENSORS;
    cells[k] = int(n * (0.5 + RING * std::sin(angle))) * n +
               int(n * (0.5 + RING * std::cos(angle)));
  }
  int *sensors = zeros<int>(SENSORS);
  require(cudaMemcpy(sensors, cells, sizeof(cells), cudaMemcpyHostToDevice));
  return sensors;
}

// 1 for the flat first guess, and 0 for the truth.
double mapError(const Map &map, const Map &truth) {
  const Map error = plus(map, -1, truth),
            first = plus(Map(map.size(), 1), -1, truth);
  return std::sqrt(dot(error, error) / dot(first, first));
}

// A binary PPM of two maps side by side: slow is blue, and fast is red.
bool writePicture(const char *path, const Map &left, const Map &right, int n) {
  const int zoom = std::max(1, 384 / n), side = zoom * n, gap = 4;
  std::ofstream file(path, std::ios::binary);
  file << "P6\n" << 2 * side + gap << ' ' << side << "\n255\n";
  auto shade = [&](float ink) {
    file.put(char(std::lround(255 * (1 - std::clamp(ink, 0.f, 1.f)))));
  };
  auto row = [&](const Map &map, int y) {
    for (int x = 0; x < side; ++x) {
      const float contrast = (map[y / zoom * n + x / zoom] - 1) / 0.14f;
      shade(-contrast);
      shade(0.8f * std::fabs(contrast));
      shade(contrast);
    }
  };
  for (int y = 0; y < side; ++y) {
    row(left, y);
    for (int k = 0; k < 3 * gap; ++k)
      shade(0.7f);
    row(right, y);
  }
  return bool(file.flush());
}

// Improves `map` until it explains what the survey hears of `truth`.
void invert(Map &map, const Map &truth, const Survey &survey, int iterations) {
  const int n = survey.n;
  float *observed = zeros<float>(survey.steps * SHOTS * SENSORS);
  simulate(observed, truth.data(), survey);

  auto gradient = clad::gradient(misfit, "map");
  auto evaluate = [&](const Map &at, Map &slope) {
    slope.assign(at.size(), 0); // The gradient is added to this.
    double value = gradient.execute(at.data(), observed, survey, slope.data());
    for (int cell = 0; cell < n * n; ++cell)
      if (radius(cell % n, cell / n, n) >= UNKNOWN)
        slope[cell] = 0;
    return value;
  };

  Lbfgs optimiser;
  Map slope, trialSlope;
  double value = evaluate(map, slope), length = 1;
  for (int iteration = 1; iteration <= iterations; ++iteration) {
    Map trial = plus(map, length, optimiser.downhill(slope));
    for (float &velocity : trial)
      velocity = std::clamp(velocity, SLOWEST, FASTEST);
    const double trialValue = evaluate(trial, trialSlope);
    if (trialValue < value) {
      optimiser.learn(plus(trial, -1, map), plus(trialSlope, -1, slope));
      map = trial;
      slope = trialSlope;
      value = trialValue;
      length = 1;
    } else {
      length /= 3;
    }
    if (iteration == 1 || iteration % 5 == 0 || iteration == iterations) {
      std::printf("  iteration %3d  misfit %.3e  map error %5.1f%%\n",
                  iteration, value, 100 * mapError(map, truth));
      std::fflush(stdout);
    }
  }
  require(cudaFree(observed));
}

int argument(int argc, char **argv, int index, int fallback) {
  if (index >= argc)
    return fallback;
  char *end;
  const long value = std::strtol(argv[index], &end, 10);
  return *end || value < 0 || value > 4096 ? 0 : int(value);
}

int main(int argc, char **argv) {
  const int n = argument(argc, argv, 1, 192);
  const int iterations = argument(argc, argv, 2, 20);
  const char *path = argc > 3 ? argv[3] : "wave-inversion.ppm";
  if (n < 24 || iterations < 1 || argc > 4) {
    std::fprintf(stderr,
                 "usage: %s [CELLS [ITERATIONS [PICTURE]]]\n"
                 "CELLS is from 24 to 4096, and ITERATIONS from 1 to 4096.\n",
                 argv[0]);
    return 2;
  }

  const Map truth = hiddenMap(n);
  Map map(n * n, 1);
  int *sensors = placeSensors(n);
  // Long waves find the outline, and shorter ones then sharpen it.
  for (int waves = 4; waves <= 16 && n / waves >= 6; waves *= 2) {
    const float wavelength = float(n) / waves;
    const int steps = int((0.8f * n + 2 * wavelength) / DT);
    std::printf("%d x %d cells, %d steps, wavelength %.1f\n", n, n, steps,
                wavelength);
    invert(map, truth, {n, steps, wavelength, sensors}, iterations);
  }
  require(cudaFree(sensors));

  const bool converged = mapError(map, truth) < 0.25;
  std::puts(converged ? "\nThe inversion converged."
                      : "\nThe inversion did not converge.");
  if (!writePicture(path, truth, map, n)) {
    std::fprintf(stderr, "Cannot write %s\n", path);
    return 1;
  }
  std::printf("%s shows the true map, and the recovered one to its right.\n",
              path);
  return converged ? 0 : 1;
}
