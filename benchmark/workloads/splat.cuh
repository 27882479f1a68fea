// Blends a sorted list of translucent ellipses into each tile of an image, and
// stops where a pixel has become opaque. Batches of the list pass through
// shared memory.
using T = float;
constexpr int TILES = SIZE(4096, 2), N = SIZE(512, 300),
              SPLATS = SIZE(1 << 19, 401), BATCH = 256;
constexpr size_t PIXELS = size_t(TILES) * BATCH, nOut = 3 * PIXELS,
                 nIn = 9 * size_t(SPLATS), nPar = 3;
const dim3 grid(TILES), block(16, 16);

struct Ellipse {
  float x, y, xx, xy, yy, opacity;
};

__device__ int listed(int k) {
  return (blockIdx.x * 97u + k * 2654435761u) % SPLATS;
}

__device__ Ellipse fetch(const T *p) {
  return {48 * p[0] - 40,     48 * p[1] - 40, 0.05f * p[2],
          0.02f * (p[3] - 1), 0.05f * p[4],   0.3f * p[5]};
}

__global__ void kernel(T *out, const T *in, const T *par, int n) {
  __shared__ Ellipse batch[BATCH];
  __shared__ int ids[BATCH];
  const int rank = threadIdx.y * 16 + threadIdx.x;
  float light = 1, colour[3] = {};
  bool opaque = false;
  for (int first = 0; first < n; first += BATCH) {
    if (__syncthreads_and(opaque))
      break;
    if (first + rank < n) {
      ids[rank] = listed(first + rank);
      batch[rank] = fetch(in + 9 * ids[rank]);
    }
    __syncthreads();
    for (int j = 0; j < min(BATCH, n - first) && !opaque; ++j) {
      const Ellipse e = batch[j];
      float dx = e.x - threadIdx.x, dy = e.y - threadIdx.y;
      float alpha =
          e.opacity *
          __expf(-0.5f * (e.xx * dx * dx + e.yy * dy * dy) - e.xy * dx * dy);
      if (alpha < 0.004f)
        continue;
      for (int c = 0; c < 3; ++c)
        colour[c] += light * alpha * in[9 * ids[j] + 6 + c];
      light *= 1 - alpha;
      opaque = light < 1e-4f;
    }
  }
  for (int c = 0; c < 3; ++c)
    out[c * PIXELS + blockIdx.x * BATCH + rank] = colour[c] + light * par[c];
}

#ifdef REFERENCE
// Walks the list front to back a second time. What lies behind a splat is the
// total less the front.
__global__ void adjoint(const T *__restrict__ out, const T *__restrict__ in,
                        int n, T *__restrict__ d_out, T *__restrict__ d_in,
                        T *__restrict__ d_par) {
  __shared__ Ellipse batch[BATCH];
  __shared__ int ids[BATCH];
  const int rank = threadIdx.y * 16 + threadIdx.x, lane = rank % 32;
  float light = 1, behind = 0, g[3];
  for (int c = 0; c < 3; ++c) {
    size_t at = c * PIXELS + blockIdx.x * BATCH + rank;
    g[c] = d_out[at], behind += g[c] * out[at], d_out[at] = 0;
  }
  bool opaque = false;
  for (int first = 0; first < n; first += BATCH) {
    if (__syncthreads_and(opaque))
      break;
    if (first + rank < n) {
      ids[rank] = listed(first + rank);
      batch[rank] = fetch(in + 9 * ids[rank]);
    }
    __syncthreads();
    for (int j = 0; j < min(BATCH, n - first); ++j) {
      const Ellipse e = batch[j];
      float dx = e.x - threadIdx.x, dy = e.y - threadIdx.y;
      float bell = __expf(-0.5f * (e.xx * dx * dx + e.yy * dy * dy) -
                          e.xy * dx * dy),
            alpha = e.opacity * bell;
      bool hit = !opaque && alpha >= 0.004f;
      if (!__any_sync(~0u, hit))
        continue;
      float d[9] = {};
      if (hit) {
        float shade = 0;
        for (int c = 0; c < 3; ++c)
          shade += g[c] * in[9 * ids[j] + 6 + c],
              d[6 + c] = g[c] * light * alpha;
        behind -= light * alpha * shade;
        float d_alpha = light * shade - __fdividef(behind, 1 - alpha),
              d_power = d_alpha * alpha;
        d[0] = -48 * d_power * (e.xx * dx + e.xy * dy),
        d[1] = -48 * d_power * (e.yy * dy + e.xy * dx);
        d[2] = -0.025f * d_power * dx * dx, d[3] = -0.02f * d_power * dx * dy,
        d[4] = -0.025f * d_power * dy * dy;
        d[5] = 0.3f * d_alpha * bell;
        light *= 1 - alpha;
        opaque = light < 1e-4f;
      }
      float last = warp_sum(d[8]), mine = warp_sums<8>(d, lane);
      if (lane < 9)
        atomicAdd(&d_in[9 * ids[j] + lane], lane < 8 ? mine : last);
    }
  }
  for (int c = 0; c < 3; ++c) {
    float sum = warp_sum(g[c] * light);
    if (lane == 0)
      atomicAdd(&d_par[c], sum);
  }
}

void reference(T *out, const T *in, const T *par, T *d_out, T *d_in, T *d_par) {
  kernel<<<grid, block>>>(out, in, par, N);
  adjoint<<<grid, block>>>(out, in, N, d_out, d_in, d_par);
}
#endif
