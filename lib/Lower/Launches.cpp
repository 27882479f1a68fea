//===- Launches.cpp - A host gradient's launches as C++ -------------------===//

#include "AD/Reverse/Reverse.h"
#include "IR/Kernels.h"
#include "Lower/Launchers.h"
#include "Lower/Speller.h"
#include "Support/Compatibility.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace cuclad;

static Value *dimensions(Builder &At, ArrayRef<Value *> Sizes,
                         const char *Name) {
  while (Sizes.size() > 1 && Sizes.back()->equals(1))
    Sizes = Sizes.drop_back();
  Holes Hole;
  std::string Pattern =
      "dim3(" + list(llvm::map_to_vector(Sizes, std::ref(Hole))) + ")";
  Value *V =
      At.verbatim(Pattern, Sizes, At.Ctx->namedType(Type::Handle, "dim3", 12),
                  Effect::Pure)
          .result();
  V->Name = Name;
  return V;
}

/// \p Address by its offset, if the way to it passes base classes that text
/// would have to spell. A library's iterators have many.
static Value *shortened(Builder &At, Value *Address) {
  uint64_t Offset = 0;
  unsigned Unnamed = 0;
  Value *Object = Address;
  for (; Op *Step = Object->from(Opcode::Member); Object = Step->operand(0)) {
    const Field &Part = Step->operand(0)->Ty->Element->Fields[Step->FieldIndex];
    Offset += Part.Offset;
    Unnamed += Part.Name.empty();
  }
  if (Unnamed < 2)
    return Address;
  Value *Bytes = At.cast(Object, At.Ctx->pointerTo(At.Ctx->Char));
  return At.cast(At.offset(Bytes, At.Ctx->constant(At.Ctx->Int, Offset)),
                 At.Ctx->pointerTo(Address->Ty->Element));
}

static void findPointers(const Type *Ty, uint64_t Offset,
                         SmallVector<std::string> &ToReals,
                         SmallVector<std::string> &ToOthers) {
  if (Ty->isPointer())
    (Ty->reachesReals() || Ty->Element->isRaw() ? ToReals : ToOthers)
        .push_back(std::to_string(Offset));
  for (uint64_t I = 0; Ty->isArray() && Ty->holdsPointers() && I < Ty->Count;
       ++I)
    findPointers(Ty->Element, Offset + I * Ty->Element->Size, ToReals,
                 ToOthers);
  for (const Field &Part : Ty->Fields)
    findPointers(Part.Ty, Offset + Part.Offset, ToReals, ToOthers);
}

/// The initialiser of a clad::PointerLayout.
static std::string layoutOf(const Type *Element) {
  SmallVector<std::string> ToReals, ToOthers;
  findPointers(Element, 0, ToReals, ToOthers);
  return "{" + std::to_string(Element->Size) + ", {" + list(ToReals) + "}, {" +
         list(ToOthers) + "}}";
}

void Speller::pairPointers(Op &O) {
  O.Pattern = expand("{run}.pairPointers($0, $1, $2, ", O) +
              layoutOf(O.ElementType) + ")";
}

/// After the offset come the grid and the block, and then the kernel's integers
/// and its buffers, each of those with its tangent.
void Speller::prepareTangent(Op &O) {
  SmallVector<std::string> Buffers, Integers;
  for (size_t I = 7; I < O.operands().size(); ++I) {
    if (O.operand(I)->Ty->isInt()) {
      Integers.push_back("(long)" + hole(I));
      continue;
    }
    Buffers.push_back(spellBuffer(hole(I), hole(I + 1), false));
    ++I;
  }
  O.Pattern = expand("clad::prepare_tangent((const void *){function}, "
                     "{function}_layout(), $0,\n",
                     O) +
              "{" + expand("{message}, {where}", O) +
              ", dim3($1, $2, $3), dim3($4, $5, $6), {" + list(Buffers) +
              "}, {" + list(Integers) + "}})";
}

/// What the run time is to know of the kernel.
static std::string knowledgeOf(const Op &Launch) {
  if (Launch.IsReversed)
    return planOf(Launch.FunctionName);
  bool HasTables = llvm::any_of(Launch.operands(), [](Value *V) {
    return V->Ty->isPointer() && V->Ty->Element->holdsPointers();
  });
  // What lies under a texture may have changed by the time of a replay.
  bool Samples = llvm::any_of(resourcesOf(*Launch.Target), [](Resource Names) {
    return Names != Resource::None;
  });
  return (!Launch.FunctionName.empty() ? Launch.FunctionName + "()"
          : HasTables                  ? "clad::unknown_kernel(true)"
                                       : "clad::unknown_kernel(false)") +
         (Samples ? ", false" : ", true");
}

void Speller::recordLaunch(Op &O) {
  Builder At(Ctx, O);
  ArrayRef<Value *> Operands = O.operands(), Given = launchArguments(O);
  Holes Hole;
  SmallVector<std::string> Configuration = {
      Hole(dimensions(At, Operands.slice(LaunchGrid, 3), "grid")),
      Hole(dimensions(At, Operands.slice(LaunchBlock, 3), "block"))};
  if (!Operands[LaunchSharedBytes]->equals(0) ||
      !Operands[LaunchStream]->equals(0))
    Configuration.append(
        {Hole(Operands[LaunchSharedBytes]), Hole(Operands[LaunchStream])});

  // Objects are put together again from their scalars.
  SmallVector<std::string> Arguments = {addressOfKernel(*O.Target)};
  SmallVector<bool> IsField;
  ArrayRef<Value *> Scalars = Given;
  for (const Parameter &Param : O.Target->Parameters) {
    if (Param.How != Passing::Copy) {
      IsField.push_back(false);
      Arguments.push_back(Hole(takeFront(Scalars)));
      continue;
    }
    Value *Object = At.var(Param.Ty->Element, Param.Name);
    At.forEachScalar(Object, [&](ArrayRef<Value *> Part) {
      IsField.push_back(true);
      At.store(shortened(At, Part[0]), takeFront(Scalars));
    });
    Arguments.push_back(Hole(Object, '@'));
  }
  IsField.resize(Given.size());

  SmallVector<std::string> Buffers, Integers;
  ArrayRef<Value *> Shadows =
      Operands.drop_front(LaunchArguments + Given.size());
  for (auto [I, V] : llvm::enumerate(Given)) {
    if (V->Ty->isInt())
      Integers.push_back(Hole(At.cast(V, Ctx.Long)));
    if (!V->Ty->isPointer())
      continue;
    std::string Primal = Hole(V);
    Buffers.push_back(
        !O.IsReversed
            ? Primal
            : spellBuffer(
                  Primal, O.Active[I] ? Hole(takeFront(Shadows)) : "nullptr",
                  IsField[I],
                  V->Ty->Element->holdsPointers() ? layoutOf(V->Ty->Element)
                                                  : ""));
  }

  O.CapturesOperands = true;
  replace(
      O,
      expand("{run}.launch(", O) + knowledgeOf(O) + ", {" +
          list(Configuration) + "},\n{" + list(Buffers) + "}, " +
          expand("{where}", O) +
          ",\n[=](const clad::LaunchConfig &_config) { return _config.launch(" +
          list(Arguments) + "); }" +
          (Integers.empty() ? ")" : ", {" + list(Integers) + "})"),
      Hole);
}

/// The clad::Pullback says which variant to start, if the launch ran at all.
void Speller::launchPullback(Op &O) {
  Value *Back = O.operand(0);
  ArrayRef<Value *> Given = launchArguments(O);
  Holes Hole;
  std::string Self = Hole(Back, '#');
  auto Member = [&](const char *Name, const Type *Ty, bool Const,
                    unsigned Index) {
    return Self + Name + "<" + escapePattern(Ty->spell("", Const)) + ">(" +
           std::to_string(Index) + ")";
  };

  SmallVector<std::string> Arguments, Adjoints;
  unsigned Buffers = 0, Sums = 0;
  for (auto [I, V] : llvm::enumerate(Given)) {
    const Type *Ty = V->Ty;
    Arguments.push_back(Ty->isPointer() ? Member("primal", Ty->Element,
                                                 Ty->PointsToConst, Buffers++)
                                        : Hole(V));
    if (!O.Active[I])
      continue;
    std::string Adjoint =
        Ty->isPointer() ? Member("adjoint", Ty->Element, false, Buffers - 1)
        : Ty->isInt()   ? "(" + escapePattern(Ty->spell("*")) + ")" +
                              Member("sum", Ctx.Double, false, Sums++)
                        : Member("sum", Ty, false, Sums++);
    if (mayBeWidened(adjointType(Ctx, Ty)))
      Adjoint = llvm::formatv("{0}widened({1}, {2})", Self,
                              Given.size() + Adjoints.size(), Adjoint);
    Adjoints.push_back(Adjoint);
  }
  std::string Passed = (Arguments.empty() ? "" : ", ") + list(Arguments) +
                       (Adjoints.empty() ? "" : ",\n") + list(Adjoints);

  Builder B(Ctx, O);
  for (bool IsFast : {true, false}) {
    Value *Runs = B.verbatim(Self + (IsFast ? "fast()" : "general()"), Back,
                             Ctx.Bool, Effect::Reads)
                      .result();
    B.atEnd(*B.createIf(Runs).Regions[0])
        .verbatim(llvm::formatv("{0}start({1}{2})", Self,
                                variantName(O.FunctionName, IsFast), Passed),
                  Hole.Operands);
  }
  replace(O, Self + "finish()", {{Back}});
}
