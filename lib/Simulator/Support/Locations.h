// Source lines of device code and of host code, for reports.

#ifndef CUCLAD_SIMULATOR_SUPPORT_LOCATIONS_H
#define CUCLAD_SIMULATOR_SUPPORT_LOCATIONS_H

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace cuclad::sim {

/// Names an instruction of device code. Zero is an unknown place.
using SiteId = uint32_t;
constexpr unsigned SiteBits = 20;

SiteId addSite(std::string Location);
const std::string &describeSite(SiteId Site);

/// Whether \p Path is a header of CUDA, Clang or the system. Reports skip
/// these and name the user's line that called into them.
bool isLibraryFile(std::string_view Path);

/// The host's call stack at a runtime call.
class HostTrace {
public:
  /// Returns an empty trace outside checking mode.
  static HostTrace capture();

  /// Returns the user's innermost lines, as "file:line, called from ...".
  std::string describe() const;

private:
  std::array<void *, 12> Frames{};
};

} // namespace cuclad::sim

#endif
