// The texture objects that exist. All are over linear memory.

#ifndef CUCLAD_SIMULATOR_MACHINE_TEXTURES_H
#define CUCLAD_SIMULATOR_MACHINE_TEXTURES_H

#include <driver_types.h>
#include <map>

namespace cuclad::sim {

/// By handle. It has no destructor, as it must serve static destructors too.
inline std::map<unsigned long long, cudaResourceDesc> &textures() {
  static auto *Table = new std::map<unsigned long long, cudaResourceDesc>;
  return *Table;
}

} // namespace cuclad::sim

#endif
