// The wrapper's view of a command line.

#ifndef CUCLAD_DRIVER_ARGUMENTS_H
#define CUCLAD_DRIVER_ARGUMENTS_H

#include <cstdint>
#include <string>
#include <vector>

namespace cuclad::driver {

using Command = std::vector<std::string>;

inline Command &operator+=(Command &Left, const Command &Right) {
  Left.insert(Left.end(), Right.begin(), Right.end());
  return Left;
}

inline Command operator+(Command Left, const Command &Right) {
  return Left += Right;
}

/// An option with its value, or an input.
struct Argument {
  enum Role : uint8_t {
    Option,
    Output,
    /// Asks for a file of dependencies beside the output.
    Dependencies,
    Architecture,
    Language,
    CudaSource,
    OtherInput,
  };

  Role Is = Option;
  Command Words;
  /// For an input, what the last -x said.
  std::string InLanguage = "none";
};

struct Arguments {
  enum Stage : uint8_t {
    /// Nothing is generated, or not for both the host and the device.
    Inspect,
    Compile,
    Link,
  };

  /// Everything that goes on to Clang, in order.
  std::vector<Argument> List;
  Stage Goal = Link;
  bool Help = false;
  bool Version = false;
  bool Simulated = false;
  bool Plugin = true;
  bool SharedRuntime = false;
  std::string CudaPath;

  bool has(Argument::Role Role) const;
  bool hasOption(const std::string &Prefix) const;
  bool isRelocatable() const {
    return hasOption("-fgpu-rdc") || hasOption("-fcuda-rdc");
  }
  /// The value of the last option with this prefix, or the empty string.
  std::string valueOf(const std::string &Prefix) const;
  /// The words of the arguments that have one of these roles.
  Command select(std::initializer_list<Argument::Role> Roles) const;
  Command all() const;
};

Arguments parseArguments(const Command &Given);

} // namespace cuclad::driver

#endif
