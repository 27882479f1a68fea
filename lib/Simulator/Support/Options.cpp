#include "Support/Options.h"

#include "Support/Report.h"

#include <charconv>
#include <cstdlib>
#include <cstring>

namespace cuclad::sim {

static uint64_t readNumber(const char *Name, uint64_t Default, uint64_t Min,
                           uint64_t Max) {
  const char *Text = std::getenv(Name);
  if (!Text || !*Text)
    return Default;
  const char *End = Text + std::strlen(Text);
  uint64_t Value = 0;
  auto [Rest, Error] = std::from_chars(Text, End, Value);
  if (Error != std::errc() || Rest != End || Value < Min || Value > Max)
    fail(concat(Name, " must be a number from ", Min, " to ", Max, ", not '",
                Text, "'"));
  return Value;
}

static Options readOptions() {
  Options Result;
  Result.Check = readNumber("CUCLAD_SIM_CHECK", 0, 0, 1) != 0;
  Result.Trace = readNumber("CUCLAD_SIM_TRACE", 0, 0, 1) != 0;
  Result.PlainAtomics = readNumber("CUCLAD_SIM_PLAIN_ATOMICS", 0, 0, 1) != 0;
  Result.LeastAlignment =
      readNumber("CUCLAD_SIM_LEAST_ALIGNMENT", 0, 0, 1) != 0 && Result.Check;
  Result.ConcurrentManagedAccess =
      readNumber("CUCLAD_SIM_CONCURRENT_MANAGED", 1, 0, 1) != 0;
  Result.Seed = readNumber("CUCLAD_SIM_SEED", 0, 0, UINT64_MAX);
  Result.FailingAllocation =
      readNumber("CUCLAD_SIM_FAIL_ALLOC", 0, 0, UINT64_MAX);
  Result.Devices =
      static_cast<int>(readNumber("CUCLAD_SIM_DEVICES", 1, 1, MaxDevices));
  Result.MemoryBytes = readNumber("CUCLAD_SIM_MEMORY_MB", 4096, 1, 131072)
                       << 20;
  return Result;
}

const Options &options() {
  static const Options Instance = readOptions();
  return Instance;
}

} // namespace cuclad::sim
