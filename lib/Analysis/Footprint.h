//===- Footprint.h - What a call does to its caller's memory ----*- C++ -*-===//
//
// Where a body is visible, Summaries.h derives this from it, so that no cast,
// `const` or `mutable` can hide an access. Types speak only for unseen code.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_ANALYSIS_FOOTPRINT_H
#define CUCLAD_ANALYSIS_FOOTPRINT_H

#include "Analysis/Contents.h"

#include "llvm/ADT/MapVector.h"

namespace cuclad {

/// Memory, in terms that a callee and its callers share.
struct Place {
  enum Kind { Operand, Global, New };

  Kind Root;
  unsigned Index = 0;
  const Symbol *Sym = nullptr;
  /// If set, not the root's own memory, but what pointers in such slots lead
  /// to, however far from the root they are.
  std::optional<Slot> Via = {};

  auto key() const { return std::tie(Root, Index, Sym, Via); }
  bool operator<(const Place &Other) const { return key() < Other.key(); }
  bool operator==(const Place &Other) const { return key() == Other.key(); }
};

struct Usage {
  /// Each is a set of Contents.
  unsigned Read = 0, Written = 0;
  bool Frees = false;
  /// Its address is turned into an integer.
  bool IsExposed = false;

  void add(const Usage &Other) {
    Read |= Other.Read;
    Written |= Other.Written;
    Frees |= Other.Frees;
    IsExposed |= Other.IsExposed;
  }
  auto key() const { return std::tie(Read, Written, Frees, IsExposed); }
};

struct Footprint {
  struct Entry : Usage {
    /// Where the pointers that are stored here lead.
    SmallVector<std::pair<Slot, Place>, 0> Stored;
    bool IsReturned = false;
  };

  llvm::MapVector<Place, Entry, std::map<Place, unsigned>> Places;
  /// A part of the body could not be lowered.
  bool IsPartial = false;
  /// That is more than its variable argument list, and may access anything.
  bool HasGaps = false;
  /// A kernel may read any device variable, in code that the host cannot see.
  bool Launches = false;
  /// It leads to an indirect or virtual call, which may set any of them.
  bool CallsByPointer = false;
  /// It leads to a rule for a function with no results, which has only its
  /// pullback to offer.
  bool HasHook = false;
  /// Arithmetic on an integer argument may reach an integer in memory.
  bool StoresArguments = false;

  void store(const Place &Holder, Slot In, const Place &Target);
  /// Adds what \p Other does to global variables alone.
  void addGlobals(const Footprint &Other,
                  llvm::function_ref<bool(const Symbol *)> Wanted);
  /// Grows whenever anything is added.
  size_t weight() const;
};

/// For a Call, a Launch, or whatever else only its operands' types describe.
Footprint footprintOf(const Op &O);

} // namespace cuclad

#endif
