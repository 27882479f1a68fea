//===- Writer.h - Attributes as text ----------------------------*- C++ -*-===//

#ifndef CUCLAD_IR_WRITER_H
#define CUCLAD_IR_WRITER_H

#include "IR/Fields.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace cuclad {

/// Gives each thing a name of its own: `%x`, `%x.1`, or for no name `%0`.
class NameTable {
public:
  explicit NameTable(char Sigil) : Sigil(Sigil) {}
  std::string of(const void *Thing, StringRef Name);

private:
  char Sigil;
  DenseMap<const void *, std::string> Given;
  llvm::StringMap<unsigned> Counts;
};

/// Writes whatever Fields.h describes. Reader is its reverse.
class Writer {
public:
  explicit Writer(Context &Ctx) : Ctx(Ctx) {}

  /// ` <A = 1, B>` for the fields that differ from \p Usual's, or nothing.
  template <class T> std::string attributes(const T &Of, const T &Usual = {}) {
    SmallVector<std::string> Parts;
    describe(Tag<T>(), [&](StringRef Name, auto Member) {
      if (std::string Own = write(Of.*Member); Own != write(Usual.*Member))
        Parts.push_back(Name.str() + (Own == "true" ? "" : " = " + Own));
    });
    return Parts.empty() ? "" : " <" + llvm::join(Parts, ", ") + ">";
  }

  template <class T> std::string write(const T &What) {
    if constexpr (std::is_same_v<T, bool>) {
      return What ? "true" : "false";
    } else if constexpr (std::is_integral_v<T>) {
      return std::to_string(What);
    } else if constexpr (std::is_enum_v<T>) {
      std::string Found = std::to_string(int(What));
      describe(Tag<T>(), [&](StringRef Name, T Case) {
        if (Case == What)
          Found = Name;
      });
      return Found;
    } else if constexpr (IsText<T>) {
      return quote(What);
    } else if constexpr (std::is_pointer_v<T>) {
      return What ? refer(*What) : "none";
    } else if constexpr (IsList<T>) {
      SmallVector<std::string> Parts;
      for (const auto &Each : What)
        Parts.push_back(write(Each));
      return "[" + llvm::join(Parts, ", ") + "]";
    } else {
      const std::string Text = attributes(What);
      return Text.empty() ? "<>" : Text.substr(1);
    }
  }
  template <class T> std::string write(const std::optional<T> &What) {
    return What ? write(*What) : "none";
  }
  template <class K, class V> std::string write(const std::pair<K, V> &What) {
    const std::string Key = write(What.first);
    return Key + ": " + write(What.second);
  }
  std::string write(const llvm::SmallBitVector &Bits);

  std::string value(const Value *V);
  /// Starts the names of values and labels anew.
  void enter(Function &F);
  /// `^0`, if another operation refers to \p O.
  std::string labelOf(const Op &O) const { return Labels.lookup(&O); }

  /// Those that have been mentioned, and need a declaration.
  llvm::SetVector<const Type *> Types;

private:
  std::string refer(const Type &Ty);
  std::string refer(const Symbol &Sym) { return Statics.of(&Sym, Sym.Name); }
  std::string refer(const Callee &C) { return Statics.of(&C, C.Name); }
  std::string refer(const Rule &Given) { return write(Given); }
  std::string refer(const Op &O);
  std::string literal(const Value *V);

  Context &Ctx;
  NameTable Values{'%'}, Statics{'@'}, TypeNames{'!'};
  DenseMap<const Op *, std::string> Labels;
};

} // namespace cuclad

#endif
