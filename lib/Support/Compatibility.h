//===- Compatibility.h - What older versions of LLVM lack -------*- C++ -*-===//

#ifndef CUCLAD_SUPPORT_COMPATIBILITY_H
#define CUCLAD_SUPPORT_COMPATIBILITY_H

#include "llvm/ADT/ArrayRef.h"

#include <utility>

namespace cuclad {

/// Removes the first element from the view, and returns it.
template <class T> const T &takeFront(llvm::ArrayRef<T> &Items) {
  return std::exchange(Items, Items.drop_front()).front();
}

template <class Map>
typename Map::mapped_type lookupOr(const Map &In,
                                   const typename Map::key_type &Key,
                                   typename Map::mapped_type Otherwise) {
  auto Found = In.find(Key);
  return Found == In.end() ? Otherwise : Found->second;
}

} // namespace cuclad

#endif
