// The compiler follows a derivative through the caller's memory by its names.
// This stops a gradient that reads it under another name than it was written.
#pragma once

#include "Config.h"

namespace clad {

class Written : detail::Immovable {
public:
  struct Range {
    const volatile void *start;
    size_t bytes;
  };
  /// Words of device memory, any of which may be a pointer.
  struct Pointers {
    const void *const *first;
    size_t count;
  };

  Written();
  ~Written();

  void add(const volatile void *start, size_t bytes);
  void add(Range range) { add(range.start, range.bytes); }
  void add(Pointers pointers);

  /// Throws if any of the memory has been added.
  void avoid(const volatile void *start, size_t bytes, const char *where,
             const char *name) const;
  void avoid(Range range, const char *where, const char *name) const {
    avoid(range.start, range.bytes, where, name);
  }
  void avoid(Pointers pointers, const char *where, const char *name) const;

private:
  class Words;
  Words *words;
};

} // namespace clad
