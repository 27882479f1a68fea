// Calls a function or its gradient with arguments that have lost their types.
#pragma once

#include "../Runtime/CladFunction.h"
#include "../Runtime/RuleTypes.h"
#include "DeviceCall.h"

#include <algorithm>
#include <utility>

namespace clad::operators {

/// Returns the text of what \p work throws, or null.
template <class Work> const char *errorOf(Work work) noexcept {
  static thread_local char text[Error::MaxLength];
  try {
    work();
    return nullptr;
  } catch (const std::exception &thrown) {
    std::snprintf(text, sizeof(text), "%s", thrown.what());
    return text;
  } catch (...) {
    return "the function threw something other than a std::exception";
  }
}

template <class R, class... P> class Operator : public Description {
  static_assert(IsOneOf<R, void, float, double> || IsStatus<R>,
                "an operator returns void, float, double or cudaError_t "
                "[cuclad-operator]");

public:
  /// \p requests give the gradient, and perhaps the jvp and the hvp.
  template <class... Request>
  Operator(R (*target)(P...), const char *devicePointers, Request... requests)
      : function(target) {
    static constexpr Parameter described[] = {describe<P>()...};
    parameters = described;
    parameterCount = sizeof...(P);
    onDevice = devicePointers;
    result = std::is_floating_point_v<R> ? dtypeOf<R>() : nullptr;
    call = [](const Description *self, const Call *given) {
      return errorOf([&] {
        static_cast<const Operator *>(self)->run(
            *given, std::index_sequence_for<P...>());
      });
    };
    if (const char *text =
            errorOf([&] { learn({derivativeOf(requests())...}); })) {
      std::snprintf(failure, sizeof(failure), "%s", text);
      error = failure;
    }
  }

private:
  void learn(std::initializer_list<detail::Derivative> all) {
    const detail::Derivative &made = *all.begin();
    if (made.isKernel != !onDevice)
      detail::fail(ErrorId::KernelOrFunction, {},
                   "'%s' is %s kernel: use CLAD_%s_OPERATOR", made.name,
                   made.isKernel ? "a" : "no",
                   made.isKernel ? "KERNEL" : "HOST");
    std::copy(all.begin(), all.end(), derivatives);
    hasSecondOrder = all.size() > 1;
    requested = made.requested;
    names = made.parameters;
  }

  template <class T>
  static auto argument(void *address, [[maybe_unused]] const DeviceCall &on) {
    using Value = std::decay_t<T>;
#if CLAD_HAS_CUDA
    if constexpr (IsStream<Value>)
      return on.config.stream;
    else
#endif
      return *static_cast<Value *>(address);
  }

  template <size_t... I>
  void run(const Call &given, std::index_sequence<I...>) const {
    const DeviceCall on(*this, given);
    if (derivatives->isKernel)
      launch(given, on, argument<P>(given.arguments[I], on)...);
    else
      callOnHost(given, argument<P>(given.arguments[I], on)...);
    on.finish(given.usesHostBuffers, derivatives->name);
  }

  template <class Returned, class... Launch>
  Returned derive(const Call &given,
                  typename detail::Identity<Launch>::Type... launch,
                  P... arguments) const {
    return reinterpret_cast<Returned (*)(Launch..., P..., void *const *)>(
        derivatives[int(given.mode) - 1].invoke)(launch..., arguments...,
                                                 given.derivatives);
  }

  void launch([[maybe_unused]] const Call &given,
              [[maybe_unused]] const DeviceCall &on,
              [[maybe_unused]] P... arguments) const {
#if CLAD_HAS_CUDA
    if (given.mode != Mode::Function)
      derive<void, const LaunchConfig &>(given, on.config, arguments...);
    else
      on.launch(reinterpret_cast<const void *>(function), given.arguments,
                derivatives->name);
#endif
  }

  void callOnHost(const Call &given, P... arguments) const {
    auto perform = [&] {
      if constexpr (!std::is_void_v<R>)
        if (given.mode == Mode::Jvp) {
          const auto both =
              derive<ValueAndPushforward<R, R>>(given, arguments...);
          if (given.result)
            static_cast<R *>(given.result)[1] = both.pushforward;
          return both.value;
        }
      return given.mode == Mode::Function ? function(arguments...)
                                          : derive<R>(given, arguments...);
    };
    if constexpr (std::is_void_v<R>)
      perform();
#if CLAD_HAS_CUDA
    else if constexpr (IsStatus<R>)
      detail::check(perform(), "an error was returned by", derivatives->name);
#endif
    else
      *static_cast<R *>(given.result) = perform();
  }

  R (*function)(P...);
  detail::Derivative derivatives[3] = {};
  char failure[Error::MaxLength] = {};
};

} // namespace clad::operators
