//===- Type.h - Types of the IR ---------------------------------*- C++ -*-===//

#ifndef CUCLAD_IR_TYPE_H
#define CUCLAD_IR_TYPE_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace cuclad {

struct Type;

/// What an integer was declared to stand for. Only a typedef tells.
enum class Resource { None, Texture, Surface };

struct Field {
  /// Empty for a base class or a lambda's capture, which text cannot name.
  std::string Name;
  const Type *Ty;
  uint64_t Offset;
  bool IsBase = false;
  Resource Names = Resource::None;
};

/// `p_x` for the field `x` of \p Owner. A library's wrappers add nothing.
std::string nameOfField(const std::string &Owner, const Field &Part);

/// Values have scalar types only. Arrays and records live in memory. Types are
/// unique, so their addresses can be compared.
struct Type {
  enum Kind {
    Void,
    Bool,
    Int,
    Real,
    Pointer,
    Array,
    Record,
    /// A scalar that is only passed around: a stream, a function pointer.
    Handle
  };

  Kind TheKind = Void;
  uint64_t Size = 0;
  bool Signed = false;

  const Type *Element = nullptr;
  uint64_t Count = 0;
  bool PointsToConst = false;
  bool PointsToVolatile = false;

  std::vector<Field> Fields;
  bool IsUnion = false;
  /// Declaring one runs no code.
  bool IsPlain = true;
  bool HasDestructor = false;
  /// `&` may not give its address.
  bool OverloadsAddress = false;
  bool HasMutableField = false;
  /// Holds a number in a form that the calculus cannot see, such as `_Float16`.
  bool HidesReal = false;
  /// It may be the base of an object of any class, and so hold anything.
  bool IsOpen = false;
  /// A pointer to it may be cast down to a class that holds reals, as a list
  /// does with its nodes.
  bool HasRealHeirs = false;
  bool IsAbstract = false;
  /// The handle that tells the class of an object with virtual functions.
  bool IsVirtualTable = false;

  bool IsEnum = false;
  std::map<int64_t, std::string> Enumerators;

  /// Called only for types that get printed, as naming may declare an alias.
  std::function<std::string()> Namer;
  /// For messages, if Namer's answer may be such an alias.
  std::function<std::string()> Describer;

  bool isVoid() const { return TheKind == Void; }
  bool isBool() const { return TheKind == Bool; }
  bool isInt() const { return TheKind == Int; }
  bool isReal() const { return TheKind == Real; }
  /// `__half` or `__nv_bfloat16`, which have no arithmetic in the IR.
  bool isNarrow() const { return isReal() && Size == 2; }
  bool isPointer() const { return TheKind == Pointer; }
  bool isArray() const { return TheKind == Array; }
  bool isRecord() const { return TheKind == Record; }
  bool isIntegral() const { return isInt() || isBool(); }
  bool isAggregate() const { return isArray() || isRecord(); }
  /// `void` or a character type, which may stand for anything.
  bool isRaw() const { return isVoid() || (isInt() && Size == 1); }

  /// The element type under all array dimensions.
  const Type *innermost() const;
  /// Whether this or any part of it satisfies \p Test. Stops at pointers.
  bool contains(llvm::function_ref<bool(const Type &)> Test) const;
  bool holdsReals() const;
  bool holdsPointers() const;
  /// Whether even a const one may change.
  bool hasMutable() const;
  /// Like holdsReals, but follows pointers.
  bool reachesReals() const;
  uint64_t countScalars() const;

  std::string describe() const { return Describer ? Describer() : spell(); }
  /// A C++ declaration of \p Name, or the type's name if that is empty.
  std::string spell(const std::string &Name = "", bool Const = false,
                    bool Volatile = false) const;
};

} // namespace cuclad

#endif
