//===- Views.cpp - Reals that are accessed as another type ----------------===//

#include "Analysis/Views.h"

#include "Analysis/Contents.h"
#include "Analysis/LinearForm.h"

using namespace cuclad;

bool cuclad::isTaggedUnion(const Type *Ty) {
  return Ty->IsUnion &&
         StringRef(Ty->describe()).starts_with("std::__detail::__variant::");
}

/// The real that covers byte \p Offset of \p Ty.
static std::optional<RealCell> cellIn(const Type *Ty, uint64_t Offset) {
  if (Ty->isReal())
    return RealCell{Ty, unsigned(Offset)};
  if (Ty->isArray())
    return Ty->Element->Size ? cellIn(Ty->Element, Offset % Ty->Element->Size)
                             : std::nullopt;
  if (Ty->IsUnion && Ty->holdsPointers())
    return std::nullopt;
  std::optional<RealCell> Found;
  for (const Field &Part : Ty->Fields) {
    if (Offset < Part.Offset || Offset >= Part.Offset + Part.Ty->Size)
      continue;
    std::optional<RealCell> Own = cellIn(Part.Ty, Offset - Part.Offset);
    if (Own && Found && Own->Real != Found->Real)
      return std::nullopt;
    if (Own)
      Found = Own;
  }
  return Found;
}

/// The distance from \p Start to \p Address, modulo \p Period.
static std::optional<uint64_t> offsetFrom(Value *Start, Value *Address,
                                          int64_t Period) {
  LinearForm Distance(Address), Origin(Start);
  for (auto [V, Factor] : Origin.Terms)
    Distance.Terms[V] -= Factor;
  if (llvm::any_of(Distance.Terms,
                   [&](const auto &Term) { return Term.second % Period; }))
    return std::nullopt;
  return ((Distance.Constant - Origin.Constant) % Period + Period) % Period;
}

/// As realUnder, for an address that was derived from \p Whole.
static std::optional<RealCell> realIn(Value *Whole, Value *Address) {
  const Type *Ty = Whole->Ty->Element, *Real = soleReal(Ty);
  uint64_t Size = Address->Ty->Element->Size;
  if (Real && Size >= Real->Size)
    return RealCell{Real, 0};
  std::optional<uint64_t> Offset =
      offsetFrom(Whole, Address, int64_t(Real ? Real->Size : Ty->Size));
  std::optional<RealCell> First = Offset ? cellIn(Ty, *Offset) : std::nullopt;
  if (!First || First->Skipped + Size <= First->Real->Size)
    return First;
  for (uint64_t At = 0; At < Size; At += First->Real->Size)
    if (std::optional<RealCell> Next = cellIn(Ty, (*Offset + At) % Ty->Size);
        !Next || Next->Real != First->Real || Next->Skipped)
      return std::nullopt;
  return First;
}

std::optional<RealCell> cuclad::realUnder(Value *Address) {
  const Type *Word = Address->Ty->Element;
  // Untyped memory is carved into arrays of several kinds of reals.
  if (!Word->isInt() && (!Word->isReal() || isUntyped(Address)))
    return std::nullopt;
  // The first pointer to reals in a chain of casts tells what is there.
  Value *Whole = nullptr;
  for (Op *Step = Address->producer(); Step && Step->isAddressStep();
       Step = Step->operand(0)->producer()) {
    const Type *From = Step->operand(0)->Ty->Element;
    const Type *To = Step->result()->Ty->Element;
    // A class with several kinds of fields is no view: it may be derived.
    if (!To->isVoid() && !soleScalar(To))
      break;
    if ((Step->is(Opcode::Cast) || (From->IsUnion && !isTaggedUnion(From))) &&
        From->Size && From->holdsReals())
      Whole = Step->operand(0);
  }
  std::optional<RealCell> Found = Whole ? realIn(Whole, Address) : std::nullopt;
  return Found && Found->Real != Word ? Found : std::nullopt;
}

/// Such a type is aligned to its size.
static bool isVector(const Type *Ty) {
  if (Ty->Size > 16 || Ty->Fields.empty() || Ty->Fields[0].Name != "x")
    return false;
  std::string Spelling = Ty->describe();
  StringRef Name = Spelling;
  Name.consume_front("u");
  return (Name.consume_back("2") || Name.consume_back("4")) &&
         llvm::is_contained(
             {"char", "short", "int", "long", "longlong", "float", "double"},
             Name);
}

Value *cuclad::vectorAround(Value *Address) {
  Op *Part = Address->from(Opcode::Member);
  return Part && isVector(Part->operand(0)->Ty->Element) ? Part->operand(0)
                                                         : Address;
}

std::optional<RealCell> cuclad::cellOf(Value *Address, const Type *Real) {
  std::optional<RealCell> Known = realUnder(Address);
  if (Known && (Known->Real == Real || !isUntyped(Address)))
    return Known->Real == Real ? Known : std::nullopt;
  Value *Whole = vectorAround(Address);
  if (Whole->Ty->Element->Size < Real->Size)
    return std::nullopt;
  return RealCell{Real,
                  unsigned(*offsetFrom(Whole, Address, int64_t(Real->Size)))};
}

bool cuclad::isUntyped(Value *Address) {
  Value *Base = baseOf(Address);
  if (Op *Global = Base->from(Opcode::Global);
      Global && Global->Sym->Where == Space::DynamicShared)
    return true;
  return Base->Ty->Element->innermost()->isRaw();
}
