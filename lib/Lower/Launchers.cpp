//===- Launchers.cpp - The host's side of a generated kernel --------------===//

#include "Lower/Launchers.h"

#include "Lower/Holes.h"
#include "Normalize/Passes.h"

#include "llvm/Support/FormatVariadic.h"

using namespace cuclad;

std::string cuclad::spellKernelParameters(Function &Primal,
                                          ArrayRef<bool> Requested) {
  std::string Own, Adjoints;
  for (auto [V, IsRequested] : llvm::zip(Primal.Params, Requested)) {
    Own += V->Ty->spell() + ", ";
    if (IsRequested)
      Adjoints += adjointType(*Primal.Ctx, V->Ty)->spell() + ", ";
  }
  return "(" + Own + Adjoints + "clad::KernelContext)";
}

/// The device's pass fills this in, and the host reads it once for each device.
static std::string defineVariable(const std::string &Name,
                                  const std::string &Initializer) {
  return "static __device__ clad::KernelNeeds " + Name +
         "_needs = " + Initializer + ";\n";
}

static std::string spell(const LauncherNeeds *Needs) {
  return Needs ? Needs->str() : "{}";
}

std::string cuclad::definePlan(const std::string &Kernel, Function &Primal,
                               ArrayRef<bool> Requested,
                               const LauncherNeeds *Needs) {
  bool Converts = llvm::any_of(Primal.Params, [&](Value *V) {
    return Requested[V->Index] && mayBeWidened(adjointType(*Primal.Ctx, V->Ty));
  });
  bool Truncates = llvm::any_of(Primal.Params, [&](Value *V) {
    return Requested[V->Index] && V->Ty->isInt();
  });
  return defineVariable(Kernel, spell(Needs)) + "static clad::KernelPlan &" +
         planOf(Kernel) + " {\n  static clad::KernelPlan _plan(" +
         quote(Primal.Name) + ", (const void *)" + Kernel + ", (const void *)" +
         variantName(Kernel, false) + ", &" + Kernel + "_needs" +
         (Converts    ? ", clad::sum_converter()"
          : Truncates ? ", nullptr"
                      : "") +
         (Truncates ? ", clad::integer_adder()" : "") +
         ");\n  return _plan;\n}\n";
}

static std::string defineReader(const std::string &Name, const Callee &Kernel,
                                const std::string &Initializer) {
  return defineVariable(Name, Initializer) +
         "static const clad::KernelNeeds &" + Name +
         "() {\n  static const auto _answer = clad::detail::readNeeds(&" +
         Name + "_needs, " + quote(Kernel.Name) + ");\n  return _answer;\n}\n";
}

std::string cuclad::defineNeeds(const std::string &Name, const Callee &Kernel,
                                const LauncherNeeds *Needs) {
  return defineReader(Name, Kernel, spell(Needs));
}

std::string cuclad::defineTangentLayout(const std::string &Tangent,
                                        const Callee &Kernel,
                                        uint64_t ExtraSharedBytes,
                                        const LauncherNeeds *Original) {
  return defineReader(Tangent + "_layout", Kernel,
                      "clad::tangent_layout(" +
                          std::to_string(ExtraSharedBytes) +
                          (Original ? ", " + Original->str() : "") + ")");
}

/// The adjoint of an object is in device memory. It holds the adjoints of its
/// reals, and points to those of its buffers.
void Launcher::addObject(Value *Object, Value *Adjoint) {
  SmallVector<Value *> Views = {Object};
  const Type *Ty = Object->Ty->Element;
  if (Adjoint)
    Views.append({Adjoint, Adjoint});
  if (Adjoint && Ty->holdsPointers()) {
    Views[2] = B.var(Ty);
    const Type *Bytes = Ctx.namedType(
        Type::Record, "clad::Storage<" + Ty->spell() + ">", Ty->Size);
    B.verbatim(
        "::new ((void *)$0) auto(clad::fetch($1, #2stream))",
        {Views[2], B.cast(Adjoint, Ctx.pointerTo(Bytes)), Configuration});
  }
  B.forEachScalar(Views, [&](ArrayRef<Value *> At) {
    const Type *Part = Scalars.emplace_back(B.load(At[0]))->Ty;
    Value *Own = nullptr;
    if (Adjoint && Part->isReal())
      Own = At[1];
    else if (Adjoint && Part->isPointer() && Part->reachesReals())
      Own = B.cast(B.load(At[2]), adjointType(Ctx, Part));
    Adjoints.push_back(Own);
  });
}

Launcher::Launcher(Context &Ctx, const Request &R)
    : Ctx(Ctx), F(Ctx.newFunction(R.Name, R.Where)), B(Ctx, F.Body->yield()),
      Configuration(F.addParam(
          {"_config",
           Ctx.pointerTo(Ctx.namedType(Type::Record, "clad::LaunchConfig", 1),
                         true),
           Passing::Reference})) {
  for (const Parameter &P : R.Target->Parameters)
    F.addParam(P);
  Value *List =
      F.addParam({"_adjoints", Ctx.pointerTo(Ctx.pointerTo(Ctx.Void), true)});
  int Next = 0;
  for (auto [I, P] : llvm::enumerate(R.Target->Parameters)) {
    Starts.push_back(Scalars.size());
    Value *Adjoint = nullptr;
    if (R.Requested[I])
      Adjoint = B.cast(B.load(B.offset(List, Ctx.constant(Ctx.Int, Next++))),
                       adjointType(Ctx, P.Ty));
    if (Adjoint && (P.How == Passing::Copy || !P.Ty->isPointer()))
      OfValues.emplace_back(I, Adjoint);
    if (P.How == Passing::Copy) {
      addObject(F.Params[I + 1], Adjoint);
    } else {
      Scalars.push_back(F.Params[I + 1]);
      Adjoints.push_back(Adjoint);
    }
  }
}

void Launcher::checkTextures(const Request &R, const std::string &Where) {
  SmallVector<Resource> Resources = resourcesOf(*R.Target);
  if (!llvm::is_contained(Resources, Resource::Texture))
    return;
  B.verbatim("clad::Textures _textures");
  for (auto [V, Adjoint] : llvm::zip(Scalars, Adjoints))
    // A tangent program does not tell which of its buffers have tangents.
    if ((Adjoint || R.IsComposed) && V->Ty->isPointer())
      B.verbatim("_textures.differentiate($0)", V);
  for (auto [V, Names] : llvm::zip(Scalars, Resources))
    if (Names == Resource::Texture)
      B.verbatim("_textures.sample($0, " + literal(Where) + ", false)", V);
}

void Launcher::checkTangents(const Request &R, ArrayRef<bool> Varied,
                             const std::string &Where) {
  Holes Hole{{Configuration}};
  SmallVector<std::string> Buffers, Integers;
  size_t Tangent = Starts[Varied.size()];
  for (auto [I, HasTangent] : llvm::enumerate(Varied))
    for (Value *V :
         ArrayRef(Scalars).slice(Starts[I], Starts[I + 1] - Starts[I])) {
      if (V->Ty->isPointer()) {
        std::string Primal = Hole(V);
        Buffers.push_back(spellBuffer(
            Primal, HasTangent ? Hole(Scalars[Tangent]) : "nullptr", false));
      }
      Tangent += HasTangent;
    }
  for (Value *V : Scalars)
    if (V->Ty->isInt())
      Integers.push_back(Hole(B.cast(V, Ctx.Long)));
  B.verbatim("clad::check_tangent_reads(" + planOf(R.Name) + ", {" +
                 literal(R.Target->Name) + ", " + literal(Where) +
                 ", #0grid, #0block, {" + list(Buffers) + "}, {" +
                 list(Integers) + "}})",
             Hole.Operands);
}

Function &Launcher::finish(const std::string &Kernel,
                           const std::string &Where) {
  Value *Launch =
      B.var(Ctx.namedType(Type::Record, "clad::KernelLaunch", 1), "_launch");
  auto Hole = [](Op &O, Value *V) {
    O.addOperand(V);
    return hole(O.operands().size() - 1);
  };
  Op &Made = *Launch->Def;
  Made.addOperand(Configuration);
  SmallVector<std::string> Buffers;
  for (auto [V, Adjoint] : llvm::zip(Scalars, Adjoints))
    if (V->Ty->isPointer()) {
      bool IsField = V->TheKind != Value::Param;
      std::string Primal = Hole(Made, V);
      Buffers.push_back(spellBuffer(
          Primal, Adjoint ? Hole(Made, Adjoint) : "nullptr", IsField));
    }
  SmallVector<std::string> Integers;
  for (Value *V : Scalars)
    if (V->Ty->isInt())
      Integers.push_back(Hole(Made, B.before(Made).cast(V, Ctx.Long)));
  Made.Pattern = "(" + planOf(Kernel) + ", @0, {" + list(Buffers) + "}, " +
                 literal(Where) + ", {" + list(Integers) + "})";

  for (auto [Position, Adjoint] : OfValues)
    B.verbatim("#0checkAdjointOfValue($1, " + std::to_string(Position) + ")",
               {Launch, Adjoint});
  Op &Choice = B.createIf(
      B.verbatim("#0fast()", Launch, Ctx.Bool, Effect::Reads).result());
  for (auto [Arm, IsFast] :
       llvm::zip(Choice.Regions, std::array{true, false})) {
    Op &Start = B.atEnd(*Arm).verbatim("#0start(" + variantName(Kernel, IsFast),
                                       Launch);
    for (Value *V : Scalars)
      Start.Pattern += ", " + Hole(Start, V);
    for (auto [V, Adjoint] : llvm::zip(Scalars, Adjoints)) {
      if (!Adjoint)
        continue;
      std::string Argument = Hole(Start, Adjoint);
      bool IsInteger = V->Ty->isInt();
      // The first operand is the launch.
      if (IsInteger || mayBeWidened(Adjoint->Ty))
        Argument =
            llvm::formatv("#0{0}({1}, {2})", IsInteger ? "summed" : "widened",
                          Start.operands().size() - 2, Argument);
      Start.Pattern += ", " + Argument;
    }
    Start.Pattern += ")";
  }
  B.verbatim("#0finish()", Launch);
  removeDeadCode(F);
  return F;
}
