#ifndef CUCLAD_DRIVER_TEMPORARYFOLDER_H
#define CUCLAD_DRIVER_TEMPORARYFOLDER_H

#include <cstdlib>
#include <filesystem>

namespace cuclad::driver {

class TemporaryFolder {
public:
  TemporaryFolder() {
    std::error_code Ignored;
    std::string Pattern =
        std::filesystem::temp_directory_path(Ignored) / "cuclad-XXXXXX";
    if (mkdtemp(Pattern.data()))
      Path = Pattern;
  }
  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;
  ~TemporaryFolder() {
    std::error_code Ignored;
    std::filesystem::remove_all(Path, Ignored);
  }

  /// Empty if the folder could not be made.
  const std::filesystem::path &path() const { return Path; }

private:
  std::filesystem::path Path;
};

} // namespace cuclad::driver

#endif
