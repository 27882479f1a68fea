//===- Runtime.cpp - Allocations, copies and launches in both sweeps ------===//
//
// The forward sweep makes these calls through a clad::Run, which defers
// releases, takes snapshots and remembers launches.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Holes.h"
#include "AD/Reverse/Sweeps.h"
#include "IR/Kernels.h"
#include "Support/Compatibility.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace cuclad;

static ArrayRef<Value *> argumentsOf(const Op &Launch) {
  return Launch.operands().drop_front(LaunchArguments);
}

bool cuclad::mayReuseBuffer(const Op &O) {
  bool Repeats = false;
  for (Op *Outer = O.parentOp(); Outer; Outer = Outer->parentOp())
    Repeats |= Outer->repeats();
  return Repeats && O.is(Opcode::Alloc) &&
         llvm::is_contained(
             {"cudaMalloc", "cudaMallocAsync", "cudaMallocFromPoolAsync"},
             StringRef(O.Text).split('(').first);
}

/// The Run, told which of the user's lines its next error is about.
std::string Sweeps::located(const Op &O) {
  return "_run.at(" + escapePattern(quote(P.Outside.describe(O.Where))) + ")";
}

/// A copy of the steps from a variable to \p Address, as the original took
/// them.
static Value *byName(Value *Address, Builder &At, Cloner &Copy) {
  SmallVector<Value *> Operands = Copy.map(Address->Def->operands());
  if (!Operands.empty())
    Operands[0] = byName(Address->Def->operand(0), At, Copy);
  return At.cloneShell(*Address->Def, Operands).result();
}

bool Sweeps::forwardRuntime(Op &O, Pass &Into, Builder &At) {
  if (P.Request.side() != Side::Host)
    return false;
  if (forwardCall(O, Into, At))
    return true;
  if (O.is(Opcode::Launch)) {
    forwardLaunch(O, Into, At);
    return true;
  }
  if (O.is(Opcode::Global) && O.Sym->isOnDevice()) {
    Value *Variable = At.cloneShell(O, {}).result();
    Into.Copy.Values[O.result()] =
        At.verbatim("_run.symbol(@0)", Variable, Variable->Ty).result();
    return true;
  }
  // A call may pass a device variable on to CUDA, which knows it by its name.
  if (O.is(Opcode::Call)) {
    Op &Call = Into.Copy.cloneShell(O, At);
    for (auto [I, V] : llvm::enumerate(O.operands()))
      if (Op *Named = baseOf(V)->from(Opcode::Global);
          Named && Named->Sym->isOnDevice() && Named->Effects == Effect::Pure) {
        Builder Before = At.before(Call);
        Call.setOperand(I, byName(V, Before, Into.Copy));
      }
    return true;
  }
  bool IsCopy = O.is(Opcode::Copy, Opcode::Fill);
  if (IsCopy ? !StringRef(O.Text).starts_with("cuda")
             : !O.is(Opcode::Alloc, Opcode::Free))
    return false;
  Op &Copy = Into.Copy.cloneShell(O, At);
  Copy.Code = Opcode::Verbatim;
  bool MayFail = IsCopy || (O.Text == "shadow($0)" && O.operand(0)->Index);
  Copy.Text = (MayFail ? located(O) : "_run") +
              (mayReuseBuffer(O) ? ".again()." : ".") + O.Text;
  if (IsCopy) {
    Holes Hole;
    Copy.Text +=
        "(" + list(llvm::map_to_vector(O.operands(), std::ref(Hole))) + ")";
  }
  return true;
}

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

void Sweeps::forwardLaunch(Op &O, Pass &Into, Builder &At) {
  SmallVector<Value *> Operands = Into.Copy.map(O.operands());
  Holes Hole;
  SmallVector<std::string> Configuration = {
      Hole(dimensions(At, ArrayRef(Operands).slice(LaunchGrid, 3), "grid")),
      Hole(dimensions(At, ArrayRef(Operands).slice(LaunchBlock, 3), "block"))};
  if (!Operands[LaunchSharedBytes]->equals(0) ||
      !Operands[LaunchStream]->equals(0))
    Configuration.append(
        {Hole(Operands[LaunchSharedBytes]), Hole(Operands[LaunchStream])});

  // Objects are put together again from their scalars.
  SmallVector<std::string> Arguments;
  SmallVector<bool> IsField;
  ArrayRef<Value *> Scalars = ArrayRef(Operands).drop_front(LaunchArguments);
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

  IsField.resize(Operands.size() - LaunchArguments);

  bool HasPullback = P.Work.contains(&O);
  SmallVector<std::string> Buffers, Integers;
  SmallVector<bool> Active;
  for (unsigned I = LaunchArguments; I < Operands.size(); ++I) {
    Value *Shadow = HasPullback ? P.Shadows[&O][I] : nullptr;
    Active.push_back(Shadow || P.Active.isActive(O.operand(I)));
    if (HasPullback && Operands[I]->Ty->isInt())
      Integers.push_back(Hole(At.cast(Operands[I], Ctx.Long)));
    if (!Operands[I]->Ty->isPointer())
      continue;
    std::string Primal = Hole(Operands[I]);
    Buffers.push_back(
        !HasPullback ? Primal
                     : "{" + Primal + ", " +
                           (Shadow ? Hole(Into.Copy.map(Shadow)) : "nullptr") +
                           (IsField[I - LaunchArguments] ? ", true}" : "}"));
  }

  std::string Pattern;
  if (HasPullback) {
    Pullbacks[&O] = P.Outside.pullbackOf(O, Active);
    Pattern = Pullbacks[&O] + "_plan()";
  } else {
    // What lies under a texture may have changed by the time of a replay.
    bool Samples = llvm::any_of(resourcesOf(*O.Target), [](Resource Names) {
      return Names != Resource::None;
    });
    Pattern = P.Outside.needsOf(O) + (Samples ? ", false" : ", true");
  }
  Arguments.insert(Arguments.begin(), addressOfKernel(*O.Target));
  Pattern =
      "_run.launch(" + Pattern + ", {" + list(Configuration) + "},\n{" +
      list(Buffers) + "}, " +
      escapePattern(quote(P.Outside.describe(O.Where))) +
      ",\n[=](const clad::LaunchConfig &_config) { return _config.launch(" +
      list(Arguments) + "); }" +
      (Integers.empty() ? ")" : ", {" + list(Integers) + "})");
  Op &Made = At.verbatim(Pattern, Hole.Operands);
  Made.CapturesOperands = true;
  for (Value *Status : O.Results)
    Into.Copy.Values[Status] = Ctx.addResult(Made, Status->Ty);
}

void Sweeps::reverseLaunch(Op &O) {
  Holes Hole;
  Value *Back =
      B.var(Ctx.namedType(Type::Record, "clad::Pullback", 1), "_launch");
  Back->Def->Text = "(_run)";
  std::string Self = Hole(Back, '#');
  auto Member = [&](const char *Name, const Type *Ty, bool Const,
                    unsigned Index) {
    return Self + Name + "<" + escapePattern(Ty->spell("", Const)) + ">(" +
           std::to_string(Index) + ")";
  };

  SmallVector<std::string> Arguments, Adjoints;
  SmallVector<Value *> Sums;
  auto AddAdjoint = [&](Value *Of, std::string Text) {
    if (mayBeWidened(adjointType(Ctx, Of->Ty)))
      Text = Self + "widened(" +
             std::to_string(argumentsOf(O).size() + Adjoints.size()) + ", " +
             Text + ")";
    Adjoints.push_back(Text);
  };
  auto SumType = [&](Value *V) { return V->Ty->isInt() ? Ctx.Double : V->Ty; };
  unsigned Buffer = 0;
  for (auto [I, V] : llvm::enumerate(argumentsOf(O))) {
    if (!V->Ty->isPointer()) {
      Arguments.push_back(Hole(recall(V)));
      if (P.Active.isActive(V)) {
        AddAdjoint(V, (V->Ty->isInt() ? "(" + V->Ty->spell("*)") : "") +
                          Member("sum", SumType(V), false, Sums.size()));
        Sums.push_back(V);
      }
      continue;
    }
    Arguments.push_back(
        Member("primal", V->Ty->Element, V->Ty->PointsToConst, Buffer));
    if (P.Shadows[&O][LaunchArguments + I])
      AddAdjoint(V, Member("adjoint", V->Ty->Element, false, Buffer));
    ++Buffer;
  }
  std::string Launch;
  for (const std::string &Each : llvm::concat<std::string>(Arguments, Adjoints))
    Launch +=
        (!Adjoints.empty() && &Each == &Adjoints.front() ? ",\n" : ", ") + Each;
  for (auto [Test, Suffix] :
       {std::pair("fast", ""), std::pair("general", "_general")}) {
    Value *Runs =
        B.verbatim(Self + Test + "()", Back, Ctx.Bool, Effect::Reads).result();
    B.atEnd(*B.createIf(Runs).Regions[0])
        .verbatim(llvm::formatv("{0}start({1}{2}{3})", Self, Pullbacks[&O],
                                Suffix, Launch),
                  Hole.Operands);
  }
  B.verbatim(Self + "finish()", Back);
  for (auto [I, V] : llvm::enumerate(Sums))
    accumulate(V, B.verbatim(Member("result", SumType(V), false, I), Back,
                             SumType(V), Effect::Reads)
                      .result());
}

static void describeReals(const Type *Ty, uint64_t Offset,
                          SmallVector<std::string> &Into) {
  if (Ty->isReal())
    Into.push_back("{" + std::to_string(Offset) + ", " +
                   std::to_string(Ty->Size) + "}");
  for (uint64_t I = 0; Ty->isArray() && Ty->holdsReals() && I < Ty->Count; ++I)
    describeReals(Ty->Element, Offset + I * Ty->Element->Size, Into);
  for (const Field &Part : Ty->Fields)
    describeReals(Part.Ty, Offset + Part.Offset, Into);
}

const Type *cuclad::soleScalar(const Type *Ty) {
  const Type *Sole = nullptr;
  bool IsMixed = Ty->contains([&](const Type &Part) {
    if (!Part.isAggregate() && !Sole)
      Sole = &Part;
    return !Part.isAggregate() && &Part != Sole;
  });
  return !IsMixed && Sole && Ty->countScalars() * Sole->Size == Ty->Size
             ? Sole
             : nullptr;
}

const Type *cuclad::soleReal(const Type *Ty) {
  const Type *Sole = soleScalar(Ty);
  return Sole && Sole->isReal() ? Sole : nullptr;
}

void Sweeps::reverseCopy(Op &O) {
  const Type *Element = P.IntegerShadows.lookup(&O);
  if (!Element)
    Element = copiedType(P, O);
  const Type *Real = soleScalar(Element);
  const Type *Typed = Ctx.pointerTo(Real ? Real : Ctx.Char);
  Holes Hole;
  SmallVector<std::string> Arguments;
  for (Value *V : O.operands())
    Arguments.push_back(Hole(recall(V)));
  auto AddShadow = [&](Value *Shadow) {
    Arguments.push_back(Shadow ? Hole(B.cast(recall(Shadow), Typed))
                               : "nullptr");
  };
  AddShadow(P.Shadows[&O][0]);
  if (O.is(Opcode::Copy))
    AddShadow(P.Shadows[&O][O.SourceIndex]);
  if (!Real) {
    SmallVector<std::string> Reals;
    describeReals(Element, 0, Reals);
    Arguments.push_back("clad::Layout(" + std::to_string(Element->Size) +
                        ", {" + list(Reals) + "})");
  }
  // A call that failed has changed nothing.
  Builder At = B;
  for (Value *Status : O.Results) {
    Value *Succeeded =
        B.binary(Opcode::Eq, recall(Status), Ctx.constant(Status->Ty, 0));
    At = B.atEnd(*B.createIf(Succeeded).Regions[0]);
    At.verbatim(located(O));
  }
  if (Real && Real->isNarrow() && O.is(Opcode::Copy))
    B.verbatim("#0serveCopies()", hostSums());
  std::string Name = O.Text == "memmove" ? "memcpy" : O.Text;
  At.verbatim("clad::custom_derivatives::" + Name + "_pullback(\n" +
                  list(Arguments) + ")",
              Hole.Operands);
}
