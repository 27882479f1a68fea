//===- Reader.h - Attributes from text --------------------------*- C++ -*-===//

#ifndef CUCLAD_IR_READER_H
#define CUCLAD_IR_READER_H

#include "IR/Fields.h"
#include "IR/Lexer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace cuclad {

/// Reads whatever Fields.h describes. Writer is its reverse.
class Reader : public Lexer {
public:
  Reader(Module &M, StringRef Text, unsigned FirstLine)
      : Lexer(Text, FirstLine), M(M), Ctx(M.Ctx) {}

  /// `<A = 1, B>`, if that comes next.
  template <class T> void attributes(T &Into) {
    if (at("<"))
      list("<", ">", [&] { field(Into); });
  }

  template <class T> void read(T &Into) {
    if constexpr (std::is_integral_v<T>) {
      if (peek().Text.getAsInteger(10, Into))
        expected("an integer in range");
      take();
    } else if constexpr (std::is_enum_v<T>) {
      choose<T>("value", [&](T Case) { Into = Case; });
    } else if constexpr (IsList<T>) {
      Into.clear();
      list("[", "]", [&] { readElement(Into); });
    } else {
      list("<", ">", [&] { field(Into); });
    }
  }
  template <class T> void read(std::optional<T> &Into) {
    if (!accept("none"))
      read(Into.emplace());
  }
  void read(bool &Into);
  void read(std::string &Into);
  void read(StringRef &Into);
  void read(llvm::SmallBitVector &Into);
  void read(const Type *&Into);
  void read(const Symbol *&Into);
  void read(Callee *&Into);
  void read(const Rule *&Into);
  void read(Op *&Into);

  const Type *type();
  Value *literal();

  /// Calls \p Each for the items between \p Open and \p Close.
  void list(StringRef Open, StringRef Close, llvm::function_ref<void()> Each);

  /// What the names in the text stand for, as they are written there.
  llvm::StringMap<Type *> Types;
  llvm::StringMap<Symbol *> Symbols;
  llvm::StringMap<PlainCallee *> Callees;
  llvm::StringMap<Op *> Labels;

protected:
  void unknown(const Token &Name, StringRef Noun, ArrayRef<StringRef> Known);

  Module &M;
  Context &Ctx;

private:
  /// Calls \p Found with the member or the case of \p T that is named next.
  template <class T, class Action> void choose(StringRef Noun, Action Found) {
    SmallVector<StringRef> Names;
    const Token &Name = take();
    describe(Tag<T>(), [&](StringRef Each, auto Meaning) {
      Names.push_back(Each);
      if (Each == Name.Text)
        Found(Meaning);
    });
    if (!llvm::is_contained(Names, Name.Text))
      unknown(Name, Noun, Names);
  }

  template <class T> void field(T &Into) {
    choose<T>("attribute", [&](auto Member) {
      if constexpr (std::is_same_v<decltype(Into.*Member), bool &>) {
        // A name alone stands for true.
        Into.*Member = true;
        if (!at("="))
          return;
      }
      expect("=");
      read(Into.*Member);
    });
  }

  template <class T> void readElement(T &Into) {
    std::remove_const_t<typename T::value_type> Each{};
    read(Each);
    Into.push_back(std::move(Each));
  }
  template <class T> void readElement(llvm::SetVector<T> &Into) {
    T Each{};
    read(Each);
    Into.insert(Each);
  }
  template <class K, class V> void readElement(std::map<K, V> &Into) {
    K Key{};
    read(Key);
    expect(":");
    read(Into[Key]);
  }

  template <class T> T *lookUp(llvm::StringMap<T *> &In, StringRef Noun);
};

/// "; did you mean 'Load'?", if one of \p Known is close to \p Name.
std::string suggest(StringRef Name, ArrayRef<StringRef> Known);

} // namespace cuclad

#endif
