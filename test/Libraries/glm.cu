// GLM's vectors, matrices and quaternions, in a kernel and on the host.
//
// REQUIRES: glm
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-2: PASS

#include "check.h"

#include <cuda.h>

#define GLM_FORCE_CUDA
#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>

__host__ __device__ double shade(const glm::dvec3 &position, const glm::dvec4 &turn) {
  const glm::dmat3 rotation = glm::mat3_cast(glm::normalize(glm::dquat(turn.w, turn.x, turn.y, turn.z)));
  glm::dmat3 scale(1.0);
  for (int i = 0; i < 3; ++i)
    scale[i][i] = position[i];
  const glm::dmat3 shape = scale * rotation, covariance = glm::transpose(shape) * shape;
  const glm::dvec3 light = glm::normalize(glm::cross(position, glm::dvec3(turn)));
  const glm::dvec3 colour = glm::max(glm::mix(position, glm::inverse(covariance) * light, 0.25), 0.0);
  return glm::length(colour) + colour.r * glm::determinant(covariance);
}

__global__ void shadeAll(double *out, const double *in, int n) {
  out[threadIdx.x] = shade(reinterpret_cast<const glm::dvec3 *>(in)[threadIdx.x], reinterpret_cast<const glm::dvec4 *>(in + 3 * n)[threadIdx.x]);
}

double onTheHost(const double *x) { return shade({x[0], x[1], x[2]}, {x[3], x[4], x[5], x[6]}); }

int main() {
  CHECK_KERNEL(shadeAll, 1, 4, 0, 4, 28, 4);
  CHECK_HOST(onTheHost, 7);
}
