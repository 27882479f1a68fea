// Where cuclad's parts, Clang and CUDA are on the machine that runs a tool.

#ifndef CUCLAD_DRIVER_INSTALLATION_H
#define CUCLAD_DRIVER_INSTALLATION_H

#include <filesystem>
#include <string>

namespace cuclad::driver {

/// The folder that holds the plugin and the simulator.
std::filesystem::path libraryFolder();

std::filesystem::path includeFolder();

/// The clang++ that CUCLAD_CLANG names, or else the one that cuclad was built
/// with, or else one on the PATH. Empty if there is none.
const std::filesystem::path &clangProgram();

/// Why clangProgram() will not do, or the empty string.
std::string findClangFault();

/// The CUDA toolkit that the environment names, or else the one that cuclad was
/// built with, or else one in a usual place. Empty if there is none.
const std::filesystem::path &cudaToolkit();

/// Why the simulator cannot run what is built with \p Toolkit, or the empty
/// string.
std::string findSimulatorFault(const std::filesystem::path &Toolkit,
                               bool Links);

} // namespace cuclad::driver

#endif
