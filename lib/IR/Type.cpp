//===- Type.cpp - Types of the IR -----------------------------------------===//

#include "IR/Type.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ADT/StringRef.h"

using namespace cuclad;

std::string cuclad::nameOfField(const std::string &Owner, const Field &Part) {
  llvm::StringRef Suffix = llvm::StringRef(Part.Name).trim('_');
  Suffix.consume_front_insensitive("m_");
  return llvm::is_contained({"", "impl", "elems", "storage", "iterator"},
                            Suffix)
             ? Owner
             : Owner + "_" + Suffix.str();
}

const Type *Type::innermost() const {
  return isArray() ? Element->innermost() : this;
}

bool Type::contains(llvm::function_ref<bool(const Type &)> Test) const {
  return Test(*this) || (isArray() && Element->contains(Test)) ||
         llvm::any_of(Fields,
                      [&](const Field &F) { return F.Ty->contains(Test); });
}

bool Type::holdsReals() const {
  return contains(
      [](const Type &T) { return T.isReal() || T.HidesReal || T.IsOpen; });
}

bool Type::holdsPointers() const {
  return contains([](const Type &T) { return T.isPointer() || T.IsOpen; });
}

bool Type::hasMutable() const {
  return contains([](const Type &T) { return T.HasMutableField; });
}

static bool reaches(const Type &From,
                    llvm::SmallPtrSetImpl<const Type *> &Seen) {
  return Seen.insert(&From).second && From.contains([&](const Type &T) {
    return T.isReal() || T.HidesReal || T.IsOpen ||
           (T.isPointer() && (T.Element->isVoid() || T.Element->HasRealHeirs ||
                              reaches(*T.Element, Seen)));
  });
}

bool Type::reachesReals() const {
  llvm::SmallPtrSet<const Type *, 8> Seen;
  return reaches(*this, Seen);
}

uint64_t Type::countScalars() const {
  if (isArray())
    return Count * Element->countScalars();
  if (!isRecord())
    return 1;
  // Which member is live is not known, so each byte counts.
  if (IsUnion && Fields.size() > 1)
    return Size;
  uint64_t Total = 0;
  for (const Field &F : Fields)
    Total += F.Ty->countScalars();
  return Total;
}

std::string Type::spell(const std::string &Name, bool Const,
                        bool Volatile) const {
  std::string Qualifiers =
      std::string(Const ? "const " : "") + (Volatile ? "volatile " : "");
  if (isPointer())
    return Element->spell("*" + Qualifiers + Name, PointsToConst,
                          PointsToVolatile);
  if (isArray()) {
    bool Wrap = !Name.empty() && (Name[0] == '*' || Name[0] == '&');
    return Element->spell((Wrap ? "(" + Name + ")" : Name) + "[" +
                              (Count ? std::to_string(Count) : "") + "]",
                          Const, Volatile);
  }
  bool Space = !Name.empty() && Name[0] != '[';
  return Qualifiers + Namer() + (Space ? " " : "") + Name;
}
