//===- Selection.cpp - The inputs that a request names --------------------===//

#include "Frontend/Selection.h"

#include "llvm/ADT/StringExtras.h"

namespace cuclad {

using Part = Request::Part;
using Step = Request::Step;

static llvm::Error fault(const Twine &Message) {
  return llvm::createStringError(Message);
}

static bool isNumber(const Type *Ty) {
  return Ty->isReal() || (Ty->isInt() && !Ty->IsEnum);
}

/// The position of the parameter that any declaration of \p F calls \p Name.
static std::optional<unsigned> findParameter(const FunctionDecl *F,
                                             StringRef Name) {
  for (const FunctionDecl *Each : llvm::concat<const FunctionDecl *const>(
           ArrayRef(F), llvm::to_vector_of<const FunctionDecl *>(F->redecls())))
    for (const ParmVarDecl *Param : Each->parameters())
      if (identifierOf(Param) == Name)
        return Param->getFunctionScopeIndex();
  return std::nullopt;
}

static std::string suggestParameter(const FunctionDecl *F, StringRef Name) {
  SmallVector<std::string> All;
  for (const ParmVarDecl *Param : F->parameters()) {
    StringRef Own = identifierOf(Param);
    if (Own.size() > 2 &&
        Own.edit_distance_insensitive(Name) <= 1 + Own.size() / 5)
      return "; did you mean '" + Own.str() + "'?";
    if (!Own.empty())
      All.push_back("'" + Own.str() + "'");
  }
  return All.empty() ? "" : "; it has " + llvm::join(All, ", ");
}

Part wholeParameter(const Callee &Target, unsigned I) {
  const Parameter &Param = Target.Parameters[I];
  Part Whole;
  Whole.Parameter = I;
  Whole.Ty = Param.How == Passing::Scalar ? Param.Ty : Param.Ty->Element;
  Whole.Spelling = Param.Name;
  return Whole;
}

bool narrowToNumbers(Part &Whole) {
  Whole.Count = std::max<uint64_t>(Whole.Count, isNumber(Whole.Ty));
  return Whole.Count;
}

/// Moves \p Into to its field \p Name, which may be a base's.
static bool enterField(Part &Into, StringRef Name) {
  for (auto [I, Each] : llvm::enumerate(Into.Ty->Fields)) {
    Part Inner = Into;
    Inner.Path.push_back({Step::Field, I});
    Inner.Ty = Each.Ty;
    if (Each.Name == Name)
      Inner.Access += "." + Each.Name;
    else if (!Each.IsBase || !enterField(Inner, Name))
      continue;
    Into = std::move(Inner);
    return true;
  }
  return false;
}

/// Follows `.x`, `[3]` and `[1:4]` from a whole parameter. \p IsValue says that
/// the parameter is a pointer's value, and not its address.
static llvm::Error follow(Part &Into, StringRef Path, bool IsValue) {
  auto Bad = [&](const Twine &Why) {
    return fault("cannot request '" + Into.Spelling + "': " + Why);
  };
  for (; !(Path = Path.ltrim()).empty(); IsValue = false) {
    if (Into.Count)
      return Bad("a range must come last");
    if (Path.consume_front(".")) {
      StringRef Name = Path.take_front(Path.find_first_of("[."));
      Path = Path.drop_front(Name.size());
      if (Name.trim().empty() || !enterField(Into, Name.trim()))
        return Bad("'" + Into.Ty->describe() + "' has no field '" +
                   Name.trim() + "'");
      continue;
    }
    uint64_t First = 0, Last = 0;
    size_t End = Path.find(']');
    auto [From, To] = Path.slice(1, End).split(':');
    bool IsRange = Path.take_front(End).contains(':');
    if (!Path.starts_with("[") || End == StringRef::npos ||
        From.trim().getAsInteger(10, First) ||
        (IsRange ? To : From).trim().getAsInteger(10, Last) || Last < First)
      return Bad("write an index, as in 'v[3]', or the first and the last, as "
                 "in 'v[1:4]'");
    Path = Path.drop_front(End + 1);
    if (!Into.Ty->isPointer() && !Into.Ty->isArray())
      return Bad("'" + Into.Ty->describe() + "' is no pointer or array");
    if (Into.Ty->isArray() && Last >= Into.Ty->Count)
      return Bad("the array has " + Twine(Into.Ty->Count) + " elements");
    if (!IsValue)
      Into.Path.push_back({Step::Enter, 0});
    Into.Path.push_back({Step::Element, First});
    Into.Access += "[" + std::to_string(First) + "]";
    Into.Ty = Into.Ty->Element;
    Into.Count = IsRange ? Last - First + 1 : 0;
  }
  if (!isNumber(Into.Ty))
    return Bad("'" + Into.Ty->describe() + "' is no number");
  Into.Count = std::max<uint64_t>(Into.Count, 1);
  return llvm::Error::success();
}

static llvm::Expected<Part> readItem(const FunctionDecl *F,
                                     const Callee &Target, StringRef Item) {
  std::string Function = "'" + F->getNameAsString() + "'";
  StringRef Root = Item.take_front(Item.find_first_of("[.")).rtrim();
  std::string Path = Item.drop_front(Root.size()).str();
  unsigned First = Target.Parameters.size() - F->getNumParams(), Index = 0;
  bool IsPosition = !Root.getAsInteger(10, Index);

  // A functor without parameters is a function of its fields.
  if (First && Target.Parameters[First - 1].IsThis && !F->getNumParams() &&
      Root != "this") {
    const auto Fields =
        llvm::to_vector(cast<CXXMethodDecl>(F)->getParent()->fields());
    if (IsPosition && Index >= Fields.size())
      return fault("there is no field " + Root + ", as the class has " +
                   Twine(Fields.size()) + " and they count from 0");
    Path =
        ("." + (IsPosition ? identifierOf(Fields[Index]) : Root) + Path).str();
    Root = "this";
  }
  if (Root == "this" && First && Target.Parameters[First - 1].IsThis) {
    Index = First - 1;
  } else if (IsPosition) {
    if (Index >= F->getNumParams())
      return fault("there is no parameter " + Root + ", as " + Function +
                   " has " + Twine(F->getNumParams()) +
                   " and they count from 0");
    Index += First;
  } else if (std::optional<unsigned> Named = findParameter(F, Root)) {
    Index = First + *Named;
  } else {
    return fault(Function + " has no parameter '" + Root + "'" +
                 suggestParameter(F, Root));
  }
  Part Found = wholeParameter(Target, Index);
  Found.Spelling = Item;
  if (!Path.empty())
    if (llvm::Error Fault = follow(
            Found, Path, Target.Parameters[Index].How == Passing::Scalar))
      return Fault;
  return Found;
}

/// \p A comes first.
static bool overlap(const Part &A, const Part &B) {
  if (A.Parameter != B.Parameter)
    return false;
  if (A.Path.empty())
    return true;
  return ArrayRef(A.Path).drop_back() == ArrayRef(B.Path).drop_back() &&
         B.Path.back().second < A.Path.back().second + A.Count;
}

llvm::Expected<std::vector<Part>>
readSelection(const FunctionDecl *F, const Callee &Target, StringRef Text) {
  SmallVector<StringRef> Items;
  Text.split(Items, ',');
  std::vector<Part> Parts;
  for (StringRef Item : Items) {
    if (Item.trim().empty())
      return fault("a parameter is missing in \"" + Text + "\"");
    llvm::Expected<Part> Found = readItem(F, Target, Item.trim());
    if (!Found)
      return Found.takeError();
    Parts.push_back(std::move(*Found));
  }
  llvm::sort(Parts, [](const Part &A, const Part &B) {
    return std::tie(A.Parameter, A.Path) < std::tie(B.Parameter, B.Path);
  });
  for (size_t I = 1; I < Parts.size(); ++I)
    if (overlap(Parts[I - 1], Parts[I]))
      return fault("parameter '" + Parts[I].Spelling + "' is requested twice");
  return Parts;
}

} // namespace cuclad
