// What crosses an operator's C interface. python/cuclad_torch/_abi.py mirrors
// these structures, so a change to them raises Format in both places.
#pragma once

#include "../Runtime/Config.h"

#include <type_traits>

struct __half;
struct __nv_bfloat16;

namespace clad::operators {

inline constexpr int Format = 2;

enum class Passing : int { Value, ConstPointer, Pointer, Stream };

struct Parameter {
  Passing passing;
  const char *dtype; ///< As PyTorch calls it.
  int alignment;
};

struct Span {
  char *base;
  size_t bytes;
};

enum class Mode : int { Function, Gradient, Jvp, Hvp };

struct Call {
  Mode mode;
  /// The address of each argument.
  void **arguments;
  /// What the mode takes after those: adjoints, or the addresses of tangents.
  void *const *derivatives;
  /// For a jvp, its tangent follows it.
  void *result;
  /// The buffers in device memory, none of which overlap.
  const Span *buffers;
  size_t bufferCount;
  void *stream;
  int device; ///< Negative if no argument is in device memory.
  unsigned grid[3], block[3];
  size_t sharedBytes;
  bool usesHostBuffers;
};

struct Description {
  int format = Format;
  /// If this is set, the rest may not be.
  const char *error = nullptr;
  /// Returns an error that lasts until this thread's next call, or null.
  const char *(*call)(const Description *, const Call *) = nullptr;
  const Parameter *parameters = nullptr;
  int parameterCount = 0;
  unsigned long long requested = 0;
  const char *names = nullptr;    ///< With commas between.
  const char *onDevice = nullptr; ///< Null for a kernel.
  const char *result = nullptr;   ///< The dtype, if it returns a real.
  bool hasSecondOrder = false;
  bool hasCuda = CLAD_HAS_CUDA;
  /// Device memory is then the host's.
#ifdef CUCLAD_SIMULATOR
  bool isSimulated = true;
#else
  bool isSimulated = false;
#endif
};

template <class T, class... Choices>
inline constexpr bool IsOneOf = (std::is_same_v<T, Choices> || ...);

/// Null if no tensor holds such numbers.
template <class T> constexpr const char *dtypeOf() {
  if constexpr (std::is_enum_v<T>) {
    return dtypeOf<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return "bool";
  } else if constexpr (std::is_integral_v<T>) {
    constexpr const char *names[2][9] = {
        {{}, "uint8", "uint16", {}, "uint32", {}, {}, {}, "uint64"},
        {{}, "int8", "int16", {}, "int32", {}, {}, {}, "int64"}};
    return names[std::is_signed_v<T>][sizeof(T)];
  } else {
    return std::is_same_v<T, float>    ? "float32"
           : std::is_same_v<T, double> ? "float64"
                                       : nullptr;
  }
}

/// A buffer may also hold the types that Python cannot pass by value.
template <class T> constexpr const char *dtypeOfElement() {
#if CLAD_HAS_CUDA
  if (IsOneOf<T, float2, float3, float4>)
    return "float32";
  if (IsOneOf<T, double2, double3>)
    return "float64";
#endif
  return std::is_same_v<T, __half>          ? "float16"
         : std::is_same_v<T, __nv_bfloat16> ? "bfloat16"
                                            : dtypeOf<T>();
}

#if CLAD_HAS_CUDA
template <class T> inline constexpr bool IsStream = IsOneOf<T, cudaStream_t>;
template <class T> inline constexpr bool IsStatus = IsOneOf<T, cudaError_t>;
#else
template <class T> inline constexpr bool IsStream = false;
template <class T> inline constexpr bool IsStatus = false;
#endif

template <class P> constexpr Parameter describe() {
  using Value = std::remove_cv_t<std::remove_reference_t<P>>;
  using Element = std::remove_pointer_t<Value>;
  constexpr const char *dtype =
      std::is_pointer_v<Value> ? dtypeOfElement<std::remove_cv_t<Element>>()
                               : dtypeOf<Value>();
  constexpr bool isOutput =
      std::is_reference_v<P> && !std::is_const_v<std::remove_reference_t<P>>;
  static_assert(
      (dtype || IsStream<Value>) && !isOutput,
      "an operator takes numbers, pointers to numbers and a "
      "cudaStream_t: wrap the function in one that does [cuclad-operator]");
  if constexpr (!dtype)
    return {Passing::Stream, nullptr, 1};
  else
    return {!std::is_pointer_v<Value>  ? Passing::Value
            : std::is_const_v<Element> ? Passing::ConstPointer
                                       : Passing::Pointer,
            dtype, alignof(Element)};
}

} // namespace clad::operators
