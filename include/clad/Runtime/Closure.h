// A CUDA call that is kept for later. std::function would cost every file that
// uses cuclad its compile time.
#pragma once

#include "Config.h"

namespace clad::detail {

/// Refers to a callable that issues an operation and returns its error.
class Closure {
public:
  template <class Call>
  explicit Closure(const Call &call)
      : object(&call), table(&TableFor<Call>::table) {}

  cudaError_t operator()() const { return table->call(object); }

  /// Returns one that refers to a copy, which it must later destroy.
  Closure clone() const { return {table->clone(object), table}; }
  void destroy() const { table->destroy(object); }

private:
  struct Table {
    cudaError_t (*call)(const void *);
    const void *(*clone)(const void *);
    void (*destroy)(const void *);
  };

  template <class Call> struct TableFor {
    static const Call *cast(const void *p) {
      return static_cast<const Call *>(p);
    }
    static cudaError_t call(const void *p) { return (*cast(p))(); }
    static const void *clone(const void *p) { return new Call(*cast(p)); }
    static void destroy(const void *p) { delete cast(p); }
    static inline Table table{call, clone, destroy};
  };

  Closure(const void *callable, const Table *functions)
      : object(callable), table(functions) {}

  const void *object;
  const Table *table;
};

} // namespace clad::detail
