// The device side of one source file.

#ifndef CUCLAD_SIMULATOR_JIT_PROGRAM_H
#define CUCLAD_SIMULATOR_JIT_PROGRAM_H

#include "Device/Kernel.h"

#include <map>
#include <set>

namespace llvm {
class GlobalValue;
class Module;
} // namespace llvm

namespace cuclad::sim {

struct Allocation;

/// Does nothing until it is used: a kernel is compiled at its first launch, and
/// each device gets its own code and variables. Programs live until exit,
/// because static destructors may still launch kernels.
class Program {
public:
  /// \p Image is what the host object carries in place of a fat binary.
  explicit Program(const void *Image) : Image(Image) {}

  /// Says that the host can name this variable, even if it is constant.
  void exposeVariable(const std::string &Symbol) { Exposed.insert(Symbol); }

  /// These return null if the device side has no such symbol.
  Kernel *kernel(const std::string &Symbol, int Device);
  Allocation *variable(const std::string &Symbol, int Device);

  /// Drops the state that a device's reset destroys.
  void unload(int Device) { Instances.erase(Device); }

private:
  struct Instance {
    std::map<std::string, Allocation *> Variables;
    std::map<std::string, Kernel> Kernels;
  };

  llvm::Module &source();
  Instance &instance(int Device);
  void initializeVariables(Instance &Loaded);
  void *compileFrom(const llvm::GlobalValue &Root, const Instance &Loaded,
                    Kernel &Result);

  const void *Image;
  llvm::Module *Source = nullptr;
  int Architecture = 0;
  std::set<std::string> Exposed;
  std::map<int, Instance> Instances;
};

} // namespace cuclad::sim

#endif
