//===- Kernels.cpp - Generated kernels, and their launchers ---------------===//
//
// Each is generated twice. The fast variant assumes what the launcher can test:
// that buffers are disjoint, and that unused dimensions have size one.
//
// Only the device's pass compiles the bodies. It tells the launcher what they
// need through a device variable, as the host may see another kernel.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Pressure.h"
#include "Driver/Generator.h"
#include "Driver/Needs.h"
#include "Emit/Emit.h"
#include "IR/Errors.h"
#include "Normalize/Passes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace cuclad;

static constexpr unsigned MaxBlock = 1024;

/// Whether \p Kernel mostly waits for batches of loads, and would do with the
/// 64 registers that let 1024 threads wait at once.
static bool wantsManyThreads(Function &Kernel) {
  constexpr uint64_t MaxReals = 36;
  return anyOp(*Kernel.Body,
               [](Op &O) {
                 return O.IsBatch && anyOp(O, [](Op &Each) {
                          return Each.is(Opcode::Load) &&
                                 !baseOf(Each.operand(0))->Def;
                        });
               }) &&
         guessRealsInLoops(Kernel) <= MaxReals;
}

/// The parameter list that both variants have, whatever their bodies.
static std::string spellParameters(Function &Primal, ArrayRef<bool> Requested) {
  std::string Own, Adjoints;
  for (auto [V, IsRequested] : llvm::zip(Primal.Params, Requested)) {
    Own += V->Ty->spell() + ", ";
    if (IsRequested)
      Adjoints += adjointType(*Primal.Ctx, V->Ty)->spell() + ", ";
  }
  return "(" + Own + Adjoints + "clad::KernelContext)";
}

/// Whether \p Kernel's gradient may call a function whose registers are
/// allotted apart. The linker rejects a bound that such a function exceeds.
static bool callsSeparateCode(Function &Kernel,
                              const GeneratorOptions &Options) {
  return (Options.IsRelocatable && !Options.IsOptimized) ||
         anyOp(*Kernel.Body, [&](Op &O) {
           return O.is(Opcode::Call) && !O.Target->IsSystem &&
                  (Options.IsRelocatable || !O.Target->body());
         });
}

void Generator::addKernel(const std::string &Name, Function &Wrapper,
                          unsigned LaunchBound, ReverseRequest Request,
                          const BoundSymbols &Bound) {
  preparePrimal(Wrapper, Calls, Request, Bound);
  if (Request.TheKind == ReverseRequest::KernelPullback &&
      !Options.KernelsAreCompiled)
    checkSignature(Wrapper, Out.Problems);
  LauncherNeeds Needs(Wrapper);
  bool OnDevice = Options.Compiling == Side::Device;
  for (bool IsFast : {true, false}) {
    auto HeadingFor = [&](unsigned Threads) {
      // Given the size alone, ptxas would save registers for many blocks.
      return "static __global__ void " +
             (Threads && !callsSeparateCode(Wrapper, Options)
                  ? "__launch_bounds__(" + std::to_string(Threads) + ", 1)\n"
                  : "") +
             Name + (IsFast ? "" : "_general");
    };
    // A block that fits the original must fit one of the two.
    std::string Heading =
        HeadingFor(LaunchBound || IsFast ? LaunchBound : MaxBlock);
    if (!OnDevice)
      Out.Kernels +=
          Heading + spellParameters(Wrapper, Request.Requested) + " {}\n";

    Request.IsFast = IsFast;
    llvm::SaveAndRestore Quiet(IsQuiet, IsQuiet || !IsFast ||
                                            Options.KernelsAreCompiled);
    Reversed Variant = differentiate(cloneFunction(Wrapper), Request, *this);
    if (!Variant.Gradient && Options.KernelsAreCompiled) {
      ++UnshownKernels;
      Out.Shown += "// Only the device's compile can show " + Name + ".\n";
      continue;
    }
    llvm::append_range(Out.Problems, Variant.Problems);
    if (!Variant.Gradient)
      return;
    if (OnDevice)
      refuseUnnameables(*Variant.Gradient);
    Needs.addVariant(Variant, IsFast);
    if (!LaunchBound && wantsManyThreads(*Variant.Gradient))
      Heading = HeadingFor(MaxBlock);
    std::string Text = printFunction(*Variant.Gradient, Heading,
                                     IsFast && mayRestrict(Wrapper));
    Out.Shown += (IsFast ? ""
                         : "// For buffers that overlap, and for launches of "
                           "any shape.\n") +
                 Text + "\n";
    if (OnDevice)
      Out.Kernels += forBothPasses(Text);
  }
  bool Converts = llvm::any_of(Wrapper.Params, [&](Value *V) {
    return Request.Requested[V->Index] && mayBeWidened(adjointType(Ctx, V->Ty));
  });
  Out.Kernels +=
      "static __device__ clad::KernelNeeds " + Name + "_needs" + " = " +
      (OnDevice ? Needs.str() : "{}") + ";\n" + "static clad::KernelPlan &" +
      Name + "_plan() {\n" + "  static clad::KernelPlan _plan(" +
      quote(Wrapper.Name) + ", (const void *)" + Name + ", (const void *)" +
      Name + "_general, &" + Name + "_needs" +
      (Converts ? ", clad::sum_converter()" : "") + ");\n  return _plan;\n}\n";
}

/// The name of something that is generated for \p Launch and, unless it exists
/// already, what opens its namespace. Should the two passes disagree on \p Key,
/// the host finds nothing on the device, and says so.
std::pair<std::string, std::string>
Generator::nameFor(Op &Launch, const std::string &Suffix, std::string Key) {
  Key += Suffix + Launch.Target->identity();
  for (const Symbol *Sym : symbolsOf(Launch))
    Key += " " + Sym->Name;
  if (auto Known = Names.find(Key); Known != Names.end())
    return {Known->second, ""};
  std::string Stem = Launch.Target->Name + Suffix, Name = Stem;
  for (int Count = 2; llvm::is_contained(llvm::make_second_range(Names), Name);
       ++Count)
    Name = Stem + std::to_string(Count);
  return {Names[Key] = Name, "inline namespace _" + fingerprint(Key) + " {\n"};
}

Function &Generator::wrapLaunch(Op &Launch, BoundSymbols &Bound) {
  Function &Wrapper = wrapKernel(Ctx, *Launch.Target, Launch.Where);
  SmallVector<const Symbol *> Symbols = symbolsOf(Launch);
  for (auto [Sym, V] :
       llvm::zip(Symbols, Launch.operands().take_back(Symbols.size()))) {
    StringRef Bare = StringRef(Sym->Name).split('<').first;
    Bound[Sym] =
        Wrapper.addParam({Bare.drop_front(Bare.rfind(':') + 1).str(), V->Ty});
  }
  return Wrapper;
}

std::string Generator::pullbackOf(Op &Launch, ArrayRef<bool> Active) {
  copyIfUnnameable(Launch);
  Callee &Kernel = *Launch.Target;
  ReverseRequest Request = requestFor(ReverseRequest::KernelPullback, Active);
  Request.GivenReals = realsGivenAsBytes(Launch, Active);
  std::string Key(Active.begin(), Active.end());
  for (unsigned I : Request.GivenReals)
    Key[I] = 'r';
  auto [Name, Opening] = nameFor(Launch, "_pullback", Key);
  if (!Kernel.body()) {
    Out.Problems.push_back(
        {Launch.Where, ErrorId::NoDefinition,
         "cannot differentiate the launch of '" + Kernel.Name +
             "', whose definition is not known here",
         "define the kernel in this file, or mark it CLAD_NONDIFFERENTIABLE"});
  } else if (!Opening.empty()) {
    BoundSymbols Bound;
    Function &Wrapper = wrapLaunch(Launch, Bound);
    Out.Kernels += Opening;
    addKernel(Name, Wrapper, Kernel.LaunchBound, Request, Bound);
    Out.Kernels += "}\n";
  }
  return Name;
}

Function *Generator::bodyOf(Op &Launch, ArrayRef<bool> Active) {
  if (!Launch.Target->body())
    return nullptr;
  BoundSymbols Bound;
  Function &Wrapper = wrapLaunch(Launch, Bound);
  llvm::SaveAndRestore Quiet(IsQuiet, true);
  preparePrimal(Wrapper, Calls,
                requestFor(ReverseRequest::KernelPullback, Active), Bound);
  return &Wrapper;
}

std::string Generator::needsOf(Op &Launch) {
  copyIfUnnameable(Launch);
  if (!Launch.Target->body())
    return llvm::any_of(Launch.operands(),
                        [](Value *V) {
                          return V->Ty->isPointer() &&
                                 V->Ty->Element->holdsPointers();
                        })
               ? "clad::unknown_kernel(true)"
               : "clad::unknown_kernel(false)";
  auto [Name, Opening] = nameFor(Launch, "_effects", "");
  if (Opening.empty())
    return Name + "()";
  std::string Initializer = " = {}";
  if (Options.Compiling == Side::Device) {
    BoundSymbols Bound;
    Function &Wrapper = wrapLaunch(Launch, Bound);
    preparePrimal(Wrapper, Calls,
                  requestFor(ReverseRequest::Kernel,
                             SmallVector<bool>(Wrapper.Params.size())),
                  Bound);
    checkSignature(Wrapper, Out.Problems);
    Initializer = " = " + LauncherNeeds(Wrapper).str();
  }
  Out.Kernels +=
      Opening + "static __device__ clad::KernelNeeds " + Name + "_needs" +
      Initializer + ";\n" + "static const clad::KernelNeeds &" + Name +
      "() {\n  static const auto _answer = clad::detail::readNeeds(&" + Name +
      "_needs, " + quote(Launch.Target->Name) + ");\n  return _answer;\n}\n}\n";
  return Name + "()";
}

namespace {

/// The function behind execute_kernel, which spreads objects into scalars.
class Launcher {
public:
  Launcher(Context &Ctx, const Request &R);
  void checkTextures(const Callee &Kernel, const std::string &Where);
  Function &finish(const std::string &Kernel, const std::string &Where);

  /// For each scalar, its adjoint or null.
  SmallVector<Value *> Scalars, Adjoints;
  /// The adjoints of parameters that are passed by value, by position.
  SmallVector<std::pair<size_t, Value *>> OfValues;

private:
  void addObject(Value *Object, Value *Adjoint);

  Context &Ctx;
  Function &F;
  Builder B;
  Value *Configuration;
};

} // namespace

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

void Launcher::checkTextures(const Callee &Kernel, const std::string &Where) {
  SmallVector<Resource> Resources = resourcesOf(Kernel);
  if (!llvm::is_contained(Resources, Resource::Texture))
    return;
  B.verbatim("clad::Textures _textures");
  for (auto [V, Adjoint] : llvm::zip(Scalars, Adjoints))
    if (Adjoint && V->Ty->isPointer())
      B.verbatim("_textures.differentiate($0)", V);
  for (auto [V, Names] : llvm::zip(Scalars, Resources))
    if (Names == Resource::Texture)
      B.verbatim("_textures.sample($0, " + escapePattern(quote(Where)) +
                     ", false)",
                 V);
}

Function &Launcher::finish(const std::string &Kernel,
                           const std::string &Where) {
  Value *Launch =
      B.var(Ctx.namedType(Type::Record, "clad::KernelLaunch", 1), "_launch");
  auto Hole = [](Op &O, Value *V) {
    O.addOperand(V);
    return "$" + std::to_string(O.operands().size() - 1);
  };
  Op &Made = *Launch->Def;
  Made.addOperand(Configuration);
  SmallVector<std::string> Buffers;
  for (auto [V, Adjoint] : llvm::zip(Scalars, Adjoints))
    if (V->Ty->isPointer()) {
      bool IsField = V->TheKind != Value::Param;
      std::string Primal = Hole(Made, V);
      Buffers.push_back("{" + Primal + ", " +
                        (Adjoint ? Hole(Made, Adjoint) : "nullptr") +
                        (IsField ? ", true}" : "}"));
    }
  SmallVector<std::string> Integers;
  for (Value *V : Scalars)
    if (V->Ty->isInt())
      Integers.push_back(Hole(Made, B.before(Made).cast(V, Ctx.Long)));
  Made.Text = "(" + Kernel + "_plan(), @0, {" + llvm::join(Buffers, ", ") +
              "}, " + escapePattern(quote(Where)) + ", {" +
              llvm::join(Integers, ", ") + "})";

  for (auto [Position, Adjoint] : OfValues)
    B.verbatim("#0checkAdjointOfValue($1, " + std::to_string(Position) + ")",
               {Launch, Adjoint});
  Op &Choice = B.createIf(
      B.verbatim("#0fast()", Launch, Ctx.Bool, Effect::Reads).result());
  for (auto [Arm, Suffix] :
       llvm::zip(Choice.Regions, std::array{"", "_general"})) {
    Op &Start = B.atEnd(*Arm).verbatim("#0start(" + Kernel + Suffix, Launch);
    for (Value *V : llvm::concat<Value *const>(Scalars, Adjoints))
      if (V) {
        std::string Argument = Hole(Start, V);
        // The first operand is the launch.
        if (size_t Position = Start.operands().size() - 2;
            Position >= Scalars.size() && mayBeWidened(V->Ty))
          Argument =
              llvm::formatv("#0widened({0}, {1})", Position, Argument).str();
        Start.Text += ", " + Argument;
      }
    Start.Text += ")";
  }
  B.verbatim("#0finish()", Launch);
  removeDeadCode(F);
  return F;
}

void Generator::answerKernel(const Request &R) {
  Launcher Host(Ctx, R);
  Host.checkTextures(*R.Target, describe(R.Where));
  SmallVector<bool> Requested;
  for (Value *Adjoint : Host.Adjoints)
    Requested.push_back(Adjoint);
  ReverseRequest Request = requestFor(ReverseRequest::Kernel, Requested);
  unsigned Scalar = 0;
  for (auto [I, P] : llvm::enumerate(R.Target->Parameters)) {
    if (R.expectsGradient(I) && P.How != Passing::Copy)
      Request.Named.push_back(Scalar);
    Scalar += P.How == Passing::Copy ? P.Ty->Element->countScalars() : 1;
  }
  addKernel(R.Name, wrapKernel(Ctx, *R.Target, R.Where), R.Target->LaunchBound,
            Request, BoundSymbols());
  if (Options.Compiling == Side::Host)
    Out.Functions += printFunction(Host.finish(R.Name, describe(R.Where)),
                                   "static void _invoke");
}
