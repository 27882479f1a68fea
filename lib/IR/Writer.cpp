//===- Writer.cpp - Attributes as text ------------------------------------===//

#include "IR/Writer.h"

#include "IR/Lexer.h"

#include <cmath>
#include <cstdio>

using namespace cuclad;

std::string NameTable::of(const void *Thing, StringRef Name) {
  std::string &Own = Given[Thing];
  if (!Own.empty())
    return Own;
  const unsigned Count = Counts[Name]++;
  if (Name.empty())
    return Own = Sigil + std::to_string(Count);
  return Own = Sigil + spellName(Name) +
               (Count ? "." + std::to_string(Count) : "");
}

std::string Writer::write(const llvm::SmallBitVector &Bits) {
  SmallVector<bool> Each;
  for (size_t I = 0; I < Bits.size(); ++I)
    Each.push_back(Bits[I]);
  return write(Each);
}

std::string Writer::refer(const Type &Ty) {
  if (Ty.isPointer())
    return refer(*Ty.Element) + (Ty.PointsToConst ? " const" : "") +
           (Ty.PointsToVolatile ? " volatile" : "") + "*";
  if (Ty.isArray())
    return refer(*Ty.Element) + "[" + std::to_string(Ty.Count) + "]";
  for (auto [Name, Builtin] : builtinTypes(Ctx))
    if (Builtin == &Ty)
      return Name.str();
  if (!Types.insert(&Ty))
    return TypeNames.of(&Ty, "");
  // `std::vector<double>` becomes `!vector`.
  const std::string Whole = Ty.describe();
  const StringRef Path = StringRef(Whole).split('<').first;
  return TypeNames.of(&Ty, Path.drop_front(Path.rfind(':') + 1));
}

std::string Writer::refer(const Op &O) {
  return Labels.contains(&O) ? labelOf(O) : "erased";
}

void Writer::enter(Function &F) {
  Values = NameTable('%');
  Labels.clear();
  llvm::DenseSet<const Op *> Referred;
  walk(*F.Body, [&](Op &O) {
    describe(Tag<OpAttributes>(), [&](StringRef, auto Member) {
      if constexpr (std::is_same_v<decltype(O.*Member), Op *&>)
        Referred.insert(O.*Member);
    });
  });
  walk(*F.Body, [&](Op &O) {
    if (Referred.contains(&O))
      Labels.try_emplace(&O, "^" + std::to_string(Labels.size()));
  });
}

/// The fewest digits that read back as the constant \p V.
static std::string spellReal(Context &Ctx, const Value *V) {
  char Text[64];
  for (int Digits = 6;; ++Digits) {
    std::snprintf(Text, sizeof Text, "%.*Lg", Digits, V->Real);
    if (!std::isfinite(V->Real))
      return Text;
    if (Ctx.real(V->Ty, std::strtold(Text, nullptr)) == V)
      break;
  }
  return Text + std::string(StringRef(Text).contains('.') ||
                                    StringRef(Text).contains('e')
                                ? ""
                                : ".0");
}

std::string Writer::literal(const Value *V) {
  if (V->isUndefined())
    return "undefined:" + write(V->Ty);
  if (V->Ty == Ctx.Bool)
    return write(V->Int != 0);
  const std::string Number =
      V->Ty->isReal() ? spellReal(Ctx, V) : std::to_string(V->Int);
  return V->Ty == Ctx.Int || V->Ty == Ctx.Double ? Number
                                                 : Number + ":" + write(V->Ty);
}

std::string Writer::value(const Value *V) {
  return V->isLiteral() ? literal(V) : Values.of(V, V->Name);
}
