// A damped wave with receivers: 2,000 short launches over three rotating
// buffers. The step writes only the interior, and takes a differentiated number
// by value.
#define HOST_WORKLOAD
using T = float;
constexpr int N = SIZE(1024, 32), STEPS = SIZE(1000, 7), ROW = 8;
constexpr size_t CELLS = size_t(N) * N, nOut = size_t(STEPS) * N, nIn = CELLS,
                 nPar = CELLS + 1;

__device__ bool inside(int x, int y, int n) {
  return x >= 2 && y >= 2 && x < n - 2 && y < n - 2;
}

__device__ T laplacian(const T *u, int c, int n) {
  return 4.f / 3 * (u[c - 1] + u[c + 1] + u[c - n] + u[c + n]) -
         1.f / 12 * (u[c - 2] + u[c + 2] + u[c - 2 * n] + u[c + 2 * n]) -
         5 * u[c];
}

__global__ void start(T *u, T *previous, const T *in, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x,
      y = blockIdx.y * blockDim.y + threadIdx.y, c = y * n + x;
  u[c] = previous[c] = inside(x, y, n) ? in[c] - 1 : 0;
}

__global__ void step(T *next, const T *u, const T *previous, const T *speed,
                     T damping, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x,
      y = blockIdx.y * blockDim.y + threadIdx.y, c = y * n + x;
  if (inside(x, y, n))
    next[c] = 2 * u[c] - previous[c] - damping * (u[c] - previous[c]) +
              0.1f * speed[c] * laplacian(u, c, n);
}

__global__ void record(T *trace, const T *u, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  trace[x] = u[ROW * n + x];
}

void solve(T *out, const T *in, const T *par, int n) {
  const size_t bytes = sizeof(T) * n * n;
  const dim3 grid(n / 32, n / 8), block(32, 8);
  T *previous, *u, *next, damping;
  cudaMalloc(&previous, bytes);
  cudaMalloc(&u, bytes);
  cudaMalloc(&next, bytes);
  cudaMemcpy(&damping, par + n * n, sizeof(T), cudaMemcpyDeviceToHost);
  cudaMemset(next, 0, bytes);
  start<<<grid, block>>>(u, previous, in, n);
  for (int t = 0; t < STEPS; ++t) {
    step<<<grid, block>>>(next, u, previous, par, 1e-3f * damping, n);
    record<<<n / 32, 32>>>(out + t * n, next, n);
    T *oldest = previous;
    previous = u;
    u = next;
    next = oldest;
  }
  cudaFree(previous);
  cudaFree(u);
  cudaFree(next);
}

#ifdef REFERENCE
// Turns `d_far`, the adjoint of the state two steps on, into that of `u`.
// `d_near` is one step on.
__global__ void step_back(T *__restrict__ d_far, const T *__restrict__ d_near,
                          const T *__restrict__ u, const T *__restrict__ speed,
                          T damping, const T *__restrict__ seeds,
                          T *__restrict__ d_speed, T *__restrict__ d_damping,
                          int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x,
      y = blockIdx.y * blockDim.y + threadIdx.y, c = y * n + x;
  T share = 0;
  if (inside(x, y, n)) {
    auto w = [&](int offset) { return speed[c + offset] * d_near[c + offset]; };
    T spread = 4.f / 3 * (w(-1) + w(1) + w(-n) + w(n)) -
               1.f / 12 * (w(-2) + w(2) + w(-2 * n) + w(2 * n)) - 5 * w(0);
    T near = d_near[c], far = d_far[c];
    d_far[c] = (2 - damping) * near + (damping - 1) * far + 0.1f * spread +
               (seeds && y == ROW ? seeds[x] : 0);
    d_speed[c] += 0.1f * near * laplacian(u, c, n);
    share = u[c] * (far - near);
  }
  share = warp_sum(share);
  if (threadIdx.x == 0)
    atomicAdd(&d_damping[c / 32], share);
}

__global__ void start_back(T *d_in, const T *d_u, const T *d_next, const T *u,
                           T damping, const T *shares, T *d_damping) {
  int c = blockIdx.x * blockDim.x + threadIdx.x;
  d_in[c] += d_u[c] + (damping - 1) * d_next[c];
  block_add(d_damping,
            1e-3f * (u[c] * d_next[c] + (c % 32 ? 0 : shares[c / 32])));
}

// Keeps every state, in a workspace that outlives the call.
void reference(T *out, const T *in, const T *par, T *d_out, T *d_in, T *d_par) {
  static T *work = nullptr;
  if (!work) {
    cudaMalloc(&work, (STEPS + 5) * CELLS * sizeof(T));
    cudaMemset(work, 0, (STEPS + 5) * CELLS * sizeof(T));
  }
  auto state = [&](int k) { return work + (k + 3) * CELLS; };
  auto adjoint = [&](int k) { return work + k % 2 * CELLS; };
  T *shares = work + 2 * CELLS, damping;
  const dim3 grid(N / 32, N / 8), block(32, 8);
  cudaMemcpy(&damping, par + CELLS, sizeof(T), cudaMemcpyDeviceToHost);
  damping *= 1e-3f;
  cudaMemsetAsync(work, 0, 3 * CELLS * sizeof(T));
  start<<<grid, block>>>(state(1), state(0), in, N);
  for (int t = 0; t < STEPS; ++t) {
    step<<<grid, block>>>(state(t + 2), state(t + 1), state(t), par, damping,
                          N);
    record<<<N / 32, 32>>>(out + t * N, state(t + 2), N);
  }
  for (int k = STEPS + 1; k >= 1; --k)
    step_back<<<grid, block>>>(adjoint(k), adjoint(k + 1), state(k), par,
                               damping, k >= 2 ? d_out + (k - 2) * N : nullptr,
                               d_par, shares, N);
  start_back<<<CELLS / 256, 256>>>(d_in, adjoint(1), adjoint(2), state(0),
                                   damping, shares, d_par + CELLS);
  cudaMemsetAsync(d_out, 0, nOut * sizeof(T));
}
#endif
