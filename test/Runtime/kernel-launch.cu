// The launcher behind execute_kernel: variants, shared memory, tapes and errors.
// REQUIRES: cuda
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 CUCLAD_TAPE_BYTES=2M %t | FileCheck %s
// RUN: %run CUCLAD_GENERAL_KERNELS=1 %t general | FileCheck %s
// RUN: %run CUCLAD_TAPE_BYTES=16K %t | FileCheck %s
// RUN: %if simulator %{ not %run CUCLAD_TAPE_BYTES=16K CUCLAD_SIM_CONCURRENT_MANAGED=0 %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FULL %}
// FULL: set CUCLAD_TAPE_BYTES to a larger size
// CHECK: PASS

#include "Inputs/expect.h"

__global__ void original(double *, const double *, int) {}

// Leaves its variant's number in d_out[0], and counts faults in d_in[0].
template <int Variant>
__global__ void __launch_bounds__(Variant == 1 ? 256 : 512)
    probe(int pushes, size_t userShared, double *d_out, double *d_in, clad::KernelContext context) {
  extern __shared__ char user[];
  const int thread = threadIdx.x + blockDim.x * threadIdx.y;
  bool bad = context.sharedBytes() != userShared;
  if (thread == 0) {
    char *shadow = (char *)context.shadowShared(), *extra = (char *)context.extraShared();
    bad |= (size_t)shadow % 16 || (size_t)extra % 16;
    bad |= shadow < user + userShared || extra < shadow + userShared;
    extra[23] = 1;
    if (blockIdx.x == 0)
      d_out[0] = Variant;
  }
  clad::DeviceTape tape(context);
  const double id = thread + 1000.0 * blockIdx.x;
  for (int i = 0; i < pushes; ++i) {
    tape.push(id + i);
    tape.push(short(i));
    tape.push(1.0f);
    bad |= tape.pop<float>() != 1;
  }
  // Odd threads leave half of their tape to the destructor.
  for (int i = pushes - 1; i >= thread % 2 * pushes / 2; --i) {
    bad |= tape.pop<short>() != short(i);
    bad |= tape.pop<double>() != id + i;
  }
  if (bad)
    atomicAdd(d_in, 1);
}

__device__ clad::KernelNeeds needs = {1, {0, 0}, {0, 0}, 0b10, 24, true, {true, true}, false, 2048};

void launch(const clad::LaunchConfig &config, double *out, const double *in, int pushes, void *const *d) {
  static clad::KernelPlan plan("probe", (const void *)probe<1>, (const void *)probe<2>, (const void *)&needs);
  clad::KernelLaunch l(plan, config, {{out, d[0]}, {in, d[1]}}, "user.cu:3");
  l.start(l.fast() ? probe<1> : probe<2>, pushes, config.sharedBytes, (double *)d[0], (double *)d[1]);
  l.finish();
}

void entry(clad::detail::Derivative &derivative) {
  derivative = {(void (*)())launch, nullptr, "", "original", 3, true};
}

__host__ __device__ float square(float x) { return x * x; }
__host__ __device__ float squareGrad(float x, void *const *d) {
  *(float *)d[0] += 2 * x;
  return x * x;
}
__host__ __device__ void squareEntry(clad::detail::Derivative &derivative) {
  derivative = {(void (*)())squareGrad, nullptr, "", "square", 1, false};
}
__global__ void insideKernel(float *result) {
  clad::LocalTape tape(false);
  tape.push(3.0f);
  result[0] = clad::gradient(square, "x", squareEntry).execute(tape.pop<float>(), result + 1);
}

void three(double *, double *, double *) {}

int main(int argc, char **) {
  const double fast = argc > 1 ? 2 : 1, general = 2;
  OnDevice<double> outs(4, 0), ins(4, 0), d_outs(4, 0), d_ins(4, 0);
  double *out = outs.data, *in = ins.data, *d_out = d_outs.data, *d_in = d_ins.data, host[1];
  const auto g = clad::gradient(original, "out, in", entry);
  auto variant = [&] { return clad::fetch(d_out); };

  g.execute_kernel(2, 64, out, in, 0, d_out, d_in);
  EXPECT(variant() == fast);
  g.execute_kernel(2, 64, out, out + 2, 0, d_out, d_in);
  EXPECT(variant() == general);
  g.execute_kernel(2, 64, 0, 0, out, nullptr, 0, d_out, d_in);
  EXPECT(variant() == fast);
  g.execute_kernel(2, 64, out, in, 0, d_out, d_out + 1);
  EXPECT(variant() == general);
  g.execute_kernel(2, 64, 48 << 10, nullptr, out, in, 0, d_out, d_in);
  EXPECT(variant() == fast);
  g.execute_kernel(2, dim3(8, 8), 5, cudaStream_t{}, out, in, 0, d_out, d_in);
  EXPECT(variant() == general);
  g.execute_kernel(2, 512, out, in, 0, d_out, d_in);
  EXPECT(variant() == general);
  EXPECT_ERROR("its own adjoint", g.execute_kernel(2, 64, out, in, 0, out, d_in));

  // Many threads that need a few chunks, then one that needs very many.
  g.execute_kernel(12, 70, out, in, 150, d_out, d_in);
  g.execute_kernel(1, 1, out, in, 60000, d_out, d_in);
  EXPECT(d_ins.read()[0] == 0 && d_outs.read()[1] == 0);
  size_t stack = 0;
  EXPECT_OK(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
  EXPECT(stack >= 2048);

  original<<<0, 64>>>(out, in, 0);
  const cudaError_t empty = cudaGetLastError();
  g.execute_kernel(0, 64, out, in, 0, d_out, d_in);
  g.execute_kernel(2, 64, out, in, 0, d_out, d_in);
  EXPECT(empty != cudaSuccess && cudaGetLastError() == empty && variant() == fast);

  int reachesHost = 0;
  EXPECT_OK(cudaDeviceGetAttribute(&reachesHost, cudaDevAttrPageableMemoryAccess, 0));
  if (!reachesHost)
    EXPECT_ERROR("user.cu:3: launching the gradient of kernel 'probe': the adjoint of pointer argument 2",
                 g.execute_kernel(2, 64, out, in, 0, d_out, host));
  EXPECT_ERROR("use smaller blocks", g.execute_kernel(2, 1024, out, in, 0, d_out, d_in));
  EXPECT_ERROR("call execute_kernel", g.execute(out, in, 0, d_out, d_in));
  EXPECT_ERROR("is not a kernel", clad::gradient(three, "", squareEntry).execute_kernel(1, 1, in, in, in, d_in));
  clad::KernelPlan missing("lost", (const void *)probe<1>, (const void *)probe<2>, host);
  EXPECT_ERROR("no device code for the gradient of kernel 'lost'", clad::KernelLaunch(missing, {}, {}));

  OnDevice<float> result(2, 0);
  insideKernel<<<1, 1>>>(result.data);
  EXPECT(result.read() == std::vector<float>{9, 6});
  clad::release_memory();
  return pass();
}
