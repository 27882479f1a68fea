// Runs any case that uses CHECK_HOST or CHECK_KERNEL through clad::jvp or clad::hvp.
// Included by check.h.
#pragma once

namespace check {

template <class T>
std::vector<T> as(const Values &values) { return {values.begin(), values.end()}; }

template <class T, class Jvp>
int hostTangent(T (*f)(const T *), size_t n, Jvp jvp) {
  const Values x = uniform(n, 0.5, 1.5, 1);
  auto loss = [&](const Values &at) { return double(f(as<T>(at).data())); };
  auto along = [&](const Values &v) { return double(jvp.execute(as<T>(x).data(), as<T>(v).data()).pushforward); };
  return compareSlopes<T>(loss, x, along, Precision<T>::tolerance, "wrong tangent");
}

template <class T, class Jvp>
int kernelTangent(void (*k)(T *, const T *, int), dim3 grid, dim3 block, size_t smem, size_t nOut, size_t nIn, int n,
                  Jvp jvp) {
  const Values x = uniform(nOut + nIn, 0.5, 1.5, 1), weights = uniform(nOut, -1, 1, 3);
  auto loss = [&](const Values &at) {
    DeviceArray<T> out(at.data(), nOut), in(at.data() + nOut, nIn);
    void *arguments[] = {&out.data, &in.data, &n};
    cudaLaunchKernel(reinterpret_cast<const void *>(k), grid, block, arguments, smem, nullptr);
    return dot(out.read(), weights);
  };
  auto along = [&](const Values &v) {
    DeviceArray<T> out(x.data(), nOut), in(x.data() + nOut, nIn), tOut(v.data(), nOut), tIn(v.data() + nOut, nIn);
    jvp.execute_kernel(grid, block, smem, cudaStream_t{}, out.data, in.data, n, tOut.data, tIn.data);
    return dot(tOut.read(), weights);
  };
  return compareSlopes<T>(loss, x, along, Precision<T>::tolerance, "wrong tangent");
}

// H v is the gradient of (gradient . v). Half of |x|^2 is added, so that a linear function is a case too.
template <class T, class Gradient, class Hvp>
int hostHessian(T (*)(const T *), size_t n, Gradient gradient, Hvp hvp) {
  const Values x = uniform(n, 0.5, 1.5, 1), v = uniform(n, -1, 1, 4);
  auto loss = [&](const Values &at) {
    std::vector<T> d(n);
    gradient.execute(as<T>(at).data(), d.data());
    return dot(Values(d.begin(), d.end()), v) + dot(at, at) / 2;
  };
  std::vector<T> d(n), product = as<T>(x);
  hvp.execute(as<T>(x).data(), as<T>(v).data(), d.data(), product.data());
  const Values result(product.begin(), product.end());
  return compare<T>(loss, x, &result);
}

} // namespace check

#if defined MODE_TANGENT
#define CHECK_HOST(f, n) check::hostTangent(f, n, clad::jvp(f, "x"))
#define CHECK_KERNEL(k, grid, block, smem, no, ni, n) \
  check::kernelTangent(k, grid, block, smem, no, ni, n, clad::jvp(k, "out, in"))
#else // for host functions only
#define CHECK_HOST(f, n) check::hostHessian(f, n, clad::gradient(f, "x"), clad::hvp(f, "x"))
#endif
