// A whole solver: 200 launches over two buffers that overwrite each other.
#define HOST_WORKLOAD
using T = double;
constexpr int N = 2048, STEPS = 200;
constexpr size_t nOut = size_t(N) * N, nIn = nOut, nPar = nOut;

__global__ void step(T *next, const T *u, const T *k, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  int c = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    next[c] = u[c] + 0.1 * k[c] *
                         (u[c - 1] + u[c + 1] + u[c - n] + u[c + n] - 4 * u[c]);
  else
    next[c] = u[c];
}

void solve(T *out, const T *in, const T *par, int n) {
  size_t bytes = sizeof(T) * n * n;
  T *u = nullptr, *next = nullptr;
  cudaMalloc(&u, bytes);
  cudaMalloc(&next, bytes);
  cudaMemcpy(u, in, bytes, cudaMemcpyDeviceToDevice);
  for (int t = 0; t < STEPS; ++t) {
    step<<<dim3(n / 32, n / 8), dim3(32, 8)>>>(next, u, par, n);
    T *previous = u;
    u = next;
    next = previous;
  }
  cudaMemcpy(out, u, bytes, cudaMemcpyDeviceToDevice);
  cudaFree(u);
  cudaFree(next);
}

#ifdef REFERENCE
__global__ void step_back(const T *__restrict__ u, const T *__restrict__ k,
                          int n, const T *__restrict__ d_next,
                          T *__restrict__ d_u, T *__restrict__ d_k,
                          bool accumulate) {
  int x = blockIdx.x * blockDim.x + threadIdx.x,
      y = blockIdx.y * blockDim.y + threadIdx.y, c = y * n + x;
  auto inside = [&](int dx, int dy) {
    return x + dx > 0 && y + dy > 0 && x + dx < n - 1 && y + dy < n - 1;
  };
  auto flux = [&](int dx, int dy) {
    int at = c + dy * n + dx;
    return inside(dx, dy) ? 0.1 * k[at] * d_next[at] : 0.0;
  };
  T sum = d_next[c] + flux(-1, 0) + flux(1, 0) + flux(0, -1) + flux(0, 1) -
          4 * flux(0, 0);
  if (inside(0, 0))
    d_k[c] += 0.1 * d_next[c] *
              (u[c - 1] + u[c + 1] + u[c - n] + u[c + n] - 4 * u[c]);
  d_u[c] = accumulate ? d_u[c] + sum : sum;
}

// Keeps every state, in a workspace that outlives the call.
void reference(T *out, const T *in, const T *par, T *d_out, T *d_in, T *d_par) {
  static T *work = nullptr;
  if (!work)
    cudaMalloc(&work, (STEPS + 1) * nOut * sizeof(T));
  auto state = [&](int t) {
    return t == 0       ? const_cast<T *>(in)
           : t == STEPS ? out
                        : work + (t + 1) * nOut;
  };
  auto adjoint = [&](int t) {
    return t == 0 ? d_in : t == STEPS ? d_out : work + t % 2 * nOut;
  };
  const dim3 grid(N / 32, N / 8), block(32, 8);
  for (int t = 0; t < STEPS; ++t)
    step<<<grid, block>>>(state(t + 1), state(t), par, N);
  for (int t = STEPS - 1; t >= 0; --t)
    step_back<<<grid, block>>>(state(t), par, N, adjoint(t + 1), adjoint(t),
                               d_par, t == 0);
  cudaMemsetAsync(d_out, 0, nOut * sizeof(T));
}
#endif
