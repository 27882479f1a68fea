// Models of the steps of Thrust's CUDA back end that start CUB's kernels, or
// that differ between the host's compile and the device's. Containers,
// iterators and the algorithms that lead here are differentiated as they are
// written.
#pragma once

#include "../Differentiator/Differentiator.h"
#include "ThrustKernels.h"

#include <thrust/device_allocator.h>
#include <thrust/iterator/transform_iterator.h>

// The names are Thrust's.
// NOLINTBEGIN(readability-identifier-naming)

namespace clad::parallel {

template <class Derived>
using Policy = thrust::cuda_cub::execution_policy<Derived>;
template <class Iterator>
using ValueOf = typename std::iterator_traits<Iterator>::value_type;
/// The type in which CUB folds.
template <class Fold, class Left, class Right>
using Accumulator = std::decay_t<decltype(std::declval<Fold &>()(
    std::declval<Left>(), std::declval<Right>()))>;

inline void conclude(cudaStream_t stream, bool waits) {
  const cudaError_t status = cudaPeekAtLastError();
  thrust::cuda_cub::throw_on_error(
      status || !waits ? status : cudaStreamSynchronize(stream),
      "an algorithm failed");
}

/// Waits, unless the policy is `par_nosync`.
template <class Derived> void conclude(Policy<Derived> &policy) {
  conclude(thrust::cuda_cub::stream(policy),
           thrust::cuda_cub::must_perform_optional_synchronization(policy));
}

template <class Derived, class Body>
void run(Policy<Derived> &policy, long count, const Body &body) {
  forEachIndex(thrust::cuda_cub::stream(policy), count, body);
  parallel::conclude(policy);
}

template <class Input, class Action> struct Visit {
  Input in;
  Action action;
  __device__ void operator()(long i) {
    action(thrust::raw_reference_cast(in[i]));
  }
};

template <class Input, class Output> struct Assign {
  Input in;
  Output out;
  __device__ void operator()(long i) {
    out[i] = thrust::raw_reference_cast(in[i]);
  }
};

template <class Input, class Output, class Map> struct MapOne {
  Input in;
  Output out;
  Map map;
  __device__ void operator()(long i) {
    out[i] = map(thrust::raw_reference_cast(in[i]));
  }
};

template <class Left, class Right, class Output, class Map> struct MapTwo {
  Left left;
  Right right;
  Output out;
  Map map;
  __device__ void operator()(long i) {
    out[i] = map(thrust::raw_reference_cast(left[i]),
                 thrust::raw_reference_cast(right[i]));
  }
};

template <class Input, class Map> struct Mapped {
  Input in;
  Map map;
  __device__ auto operator[](long i) {
    return map(thrust::raw_reference_cast(in[i]));
  }
};

template <class Value>
void copyOne(Value *to, const Value *from, cudaStream_t stream) {
  if (clad::on_device()) {
    *to = *from;
    return;
  }
  cudaMemcpyAsync(to, from, sizeof(Value), cudaMemcpyDefault, stream);
  thrust::cuda_cub::throw_on_error(cudaStreamSynchronize(stream),
                                   "copying an element failed");
}

[[noreturn]] inline void failToAllocate(cudaError_t status) {
  cudaGetLastError();
  throw thrust::system::detail::bad_alloc(cudaGetErrorString(status));
}

template <class Element, class Resource>
using IfOnDevice = std::enable_if_t<
    std::is_same_v<Resource, thrust::device_ptr_memory_resource<
                                 thrust::device_memory_resource>>,
    Element>;

} // namespace clad::parallel

namespace clad::custom_derivatives::thrust {

// Memory.

namespace mr {
template <class... Any> void get_global_resource_model(Any &&...) = delete;

namespace allocator {
template <class Element, class Resource>
parallel::IfOnDevice<::thrust::device_ptr<Element>, Resource>
allocate_model(::thrust::mr::allocator<Element, Resource> *, size_t count) {
  Element *memory = nullptr;
  if (const cudaError_t status = cudaMalloc(&memory, count * sizeof(Element)))
    parallel::failToAllocate(status);
  return ::thrust::device_ptr<Element>(memory);
}

template <class Element, class Resource>
parallel::IfOnDevice<void, Resource>
deallocate_model(::thrust::mr::allocator<Element, Resource> *,
                 ::thrust::device_ptr<Element> memory, size_t) {
  cudaFree(memory.get());
}
} // namespace allocator
} // namespace mr

namespace cuda_cub {

using parallel::Policy;
using ::thrust::cuda_cub::stream;

template <class... Any> void throw_on_error_model(Any &&...) = delete;

template <class Derived, class Pointer>
parallel::ValueOf<Pointer> get_value_model(Policy<Derived> &policy,
                                           Pointer from) {
  if (clad::on_device())
    return *::thrust::raw_pointer_cast(from);
  parallel::ValueOf<Pointer> value;
  parallel::copyOne(&value, ::thrust::raw_pointer_cast(from), stream(policy));
  return value;
}

template <class Derived, class To, class From>
void assign_value_model(Policy<Derived> &policy, To to, From from) {
  if (clad::on_device())
    *::thrust::raw_pointer_cast(to) = *::thrust::raw_pointer_cast(from);
  else
    parallel::run(policy, 1, parallel::Assign<From, To>{from, to});
}

/// Thrust has converted the value to the element's type.
template <class First, class Second, class To, class From>
void assign_value_model(::thrust::cuda_cub::cross_system<First, Second> &,
                        To to, From from) {
  parallel::copyOne(::thrust::raw_pointer_cast(to),
                    ::thrust::raw_pointer_cast(from),
                    ::thrust::cuda_cub::default_stream());
}

// Maps.

template <class Derived, class Body, class Size>
void parallel_for_model(Policy<Derived> &policy, Body body, Size count) {
  parallel::run(policy, count, body);
}

template <class Derived, class Input, class Size, class Action>
Input for_each_n_model(Policy<Derived> &policy, Input first, Size count,
                       Action action) {
  parallel::run(policy, count, parallel::Visit<Input, Action>{first, action});
  return first + count;
}

template <class Derived, class Input, class Size, class Output>
Output copy_n_model(Policy<Derived> &policy, Input first, Size count,
                    Output result) {
  parallel::run(policy, count, parallel::Assign<Input, Output>{first, result});
  return result + count;
}

template <class Derived, class Input, class Output>
Output copy_model(Policy<Derived> &policy, Input first, Input last,
                  Output result) {
  return copy_n_model(policy, first, last - first, result);
}

template <class Derived, class Input, class Output, class Map>
Output transform_model(Policy<Derived> &policy, Input first, Input last,
                       Output result, Map map) {
  parallel::run(policy, last - first,
                parallel::MapOne<Input, Output, Map>{first, result, map});
  return result + (last - first);
}

template <class Derived, class Left, class Right, class Output, class Map>
Output transform_model(Policy<Derived> &policy, Left first, Left last,
                       Right second, Output result, Map map) {
  parallel::run(
      policy, last - first,
      parallel::MapTwo<Left, Right, Output, Map>{first, second, result, map});
  return result + (last - first);
}

// Reductions.

template <class Derived, class Input, class Size, class Value, class Fold>
Value reduce_n_model(Policy<Derived> &policy, Input first, Size count,
                     Value initial, Fold fold) {
  using Sum = parallel::Accumulator<Fold, Value, parallel::ValueOf<Input>>;
  return parallel::reduce<Sum>(stream(policy), first, count, initial, fold);
}

template <class Derived, class Input, class Map, class Value, class Fold>
Value transform_reduce_model(Policy<Derived> &policy, Input first, Input last,
                             Map map, Value initial, Fold fold) {
  using Term = decltype(map(std::declval<parallel::ValueOf<Input> &>()));
  using Sum = parallel::Accumulator<Fold, Value, Term>;
  return parallel::reduce<Sum>(stream(policy),
                               parallel::Mapped<Input, Map>{first, map},
                               last - first, initial, fold);
}

// Scans.

template <class Derived, class Input, class Size, class Output, class Fold>
Output inclusive_scan_n_model(Policy<Derived> &policy, Input first, Size count,
                              Output result, Fold fold) {
  parallel::scan<parallel::Scan::Inclusive, parallel::ValueOf<Input>>(
      stream(policy), first, count, result, false, fold);
  parallel::conclude(policy);
  return result + count;
}

template <class Derived, class Input, class Size, class Output, class Value,
          class Fold>
Output inclusive_scan_n_model(Policy<Derived> &policy, Input first, Size count,
                              Output result, Value initial, Fold fold) {
  parallel::scan<parallel::Scan::Seeded,
                 parallel::Accumulator<Fold, Value, parallel::ValueOf<Input>>>(
      stream(policy), first, count, result, initial, fold);
  parallel::conclude(policy);
  return result + count;
}

template <class Derived, class Input, class Size, class Output, class Value,
          class Fold>
Output exclusive_scan_n_model(Policy<Derived> &policy, Input first, Size count,
                              Output result, Value initial, Fold fold) {
  parallel::scan<parallel::Scan::Exclusive, Value>(stream(policy), first, count,
                                                   result, initial, fold);
  parallel::conclude(policy);
  return result + count;
}

} // namespace cuda_cub

// These have kernels of their own, and no model. They stay calls, which is an
// error if a derivative flows through one.
#define CLAD_NO_MODEL(name)                                                    \
  template <class... Any> void name##_model(Any &&...) = delete;
CLAD_NO_MODEL(adjacent_difference)
CLAD_NO_MODEL(copy_if)
CLAD_NO_MODEL(exclusive_scan_by_key)
CLAD_NO_MODEL(inclusive_scan_by_key)
CLAD_NO_MODEL(max_element)
CLAD_NO_MODEL(merge)
CLAD_NO_MODEL(merge_by_key)
CLAD_NO_MODEL(min_element)
CLAD_NO_MODEL(minmax_element)
CLAD_NO_MODEL(partition)
CLAD_NO_MODEL(partition_copy)
CLAD_NO_MODEL(reduce_by_key)
CLAD_NO_MODEL(remove)
CLAD_NO_MODEL(remove_copy)
CLAD_NO_MODEL(remove_copy_if)
CLAD_NO_MODEL(remove_if)
CLAD_NO_MODEL(set_difference)
CLAD_NO_MODEL(set_intersection)
CLAD_NO_MODEL(set_symmetric_difference)
CLAD_NO_MODEL(set_union)
CLAD_NO_MODEL(shuffle)
CLAD_NO_MODEL(sort)
CLAD_NO_MODEL(sort_by_key)
CLAD_NO_MODEL(stable_partition)
CLAD_NO_MODEL(stable_sort)
CLAD_NO_MODEL(stable_sort_by_key)
CLAD_NO_MODEL(unique)
CLAD_NO_MODEL(unique_by_key)
CLAD_NO_MODEL(unique_copy)
#undef CLAD_NO_MODEL

} // namespace clad::custom_derivatives::thrust

// NOLINTEND(readability-identifier-naming)
