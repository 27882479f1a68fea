//===- Session.cpp - One module, from text to text ------------------------===//

#include "Session.h"

#include "Driver/Generator.h"
#include "Driver/JobText.h"
#include "Emit/Emit.h"
#include "IR/Errors.h"
#include "IR/Parser.h"
#include "IR/Verifier.h"

#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

namespace cuclad::opt {
namespace {

/// A Location is a line of the input.
class Session final : private Reporter {
public:
  explicit Session(const Options &Given)
      : Given(Given), Calls(Given.InlineThreshold, nullptr) {}
  bool process(StringRef Text, unsigned FirstLine);

private:
  std::string describe(Location Where) override;
  void remark(Location Where, bool Missed, StringRef Message) override;
  void say(Location Where, StringRef Level, const llvm::Twine &Message);
  bool fail(Location Where, const llvm::Twine &Message);
  bool report(ArrayRef<Problem> Problems, ArrayRef<Problem> Warnings);

  bool read(StringRef Text, unsigned FirstLine);
  bool isFitFor(Job &Run, std::variant<Pass, Stage> Step);
  bool transform(Job &Run);
  bool printCUDA(Job &Run);
  bool printGradient(Job &Run);

  const Options &Given;
  Context Ctx;
  Module Input{Ctx};
  Inliner Calls;
  std::deque<Job> Jobs;
};

} // namespace

std::string Session::describe(Location Where) {
  return llvm::sys::path::filename(Given.Input).str() + ":" +
         std::to_string(Where.Raw);
}

void Session::say(Location Where, StringRef Level, const llvm::Twine &Message) {
  // Both streams may go to one place.
  llvm::outs().flush();
  llvm::errs() << (Given.Input == "-" ? "<stdin>" : Given.Input) << ":"
               << Where.Raw << ": " << Level << ": " << Message << "\n";
}

void Session::remark(Location Where, bool, StringRef Message) {
  if (Given.ShowsRemarks)
    say(Where, "remark", Message);
}

bool Session::fail(Location Where, const llvm::Twine &Message) {
  say(Where, "error", Message);
  return false;
}

bool Session::report(ArrayRef<Problem> Problems, ArrayRef<Problem> Warnings) {
  for (auto [Level, All] :
       {std::pair("error", Problems), {"warning", Warnings}})
    for (const Problem &Each : All) {
      say(Each.Where, Level, withId(Each.Message, Each.Id));
      if (!Each.Advice.empty())
        say(Each.Where, "note", Each.Advice);
    }
  return Problems.empty();
}

bool Session::read(StringRef Text, unsigned FirstLine) {
  const std::optional<SyntaxError> Error =
      parseModule(Input, Text, FirstLine, [&](Function &F, Reader &From) {
        BoundSymbols Bound;
        ReverseRequest Request = readRequest(F, From, Bound);
        Reporter &Reports = *this;
        Jobs.emplace_back(F, std::move(Request), Calls, Reports).Bound =
            std::move(Bound);
      });
  if (Error)
    return fail({Error->Line}, Error->Message);
  // Their scopes are repaired before use, by the inliner or by a pass.
  SmallVector<Function *> Bodies = Input.Functions;
  for (Callee *Each : Input.Callees)
    if (Each->body())
      Bodies.push_back(Each->body());
  for (Function *F : Bodies)
    if (const std::optional<Fault> Found = findFault(*F, /*InScope=*/false))
      return fail(Found->At->Where, Found->Message);
  return true;
}

/// Checks what a pass takes for granted.
bool Session::isFitFor(Job &Run, std::variant<Pass, Stage> Step) {
  auto IsAny = [&](auto... Some) {
    return ((Step == decltype(Step)(Some)) || ...);
  };
  Function &F = *Run.Current;
  if (IsAny(Pass::StructureExits))
    return true;
  if (const SmallVector<Op *> Scopes = collect(*F.Body, Opcode::Scope);
      !Scopes.empty())
    return fail(Scopes[0]->Where, "a Scope needs --structure-exits first");
  if (const std::optional<Fault> Found =
          findFault(F, !IsAny(Pass::RepairScopes, Stage::Prepare)))
    return fail(Found->At->Where, Found->Message);
  if (IsAny(Pass::Inline, Pass::HoldCells, Pass::Reverse, Stage::Prepare,
            Stage::Differentiate) &&
      Run.Request.Requested.size() != F.Params.size())
    return fail(F.Where, "Requested needs an entry for each parameter");
  if (IsAny(Pass::LowerToRuntime, Stage::Lower))
    for (Op *O : collect(*F.Body, Opcode::LaunchPullback))
      if (O->FunctionName.empty())
        return fail(O->Where, "this kernel's pullback has no FunctionName; "
                              "--emit=gradient generates it");
  return true;
}

bool Session::transform(Job &Run) {
  Run.PartSize = Given.PartSize;
  for (const std::variant<Pass, Stage> Step : Given.Steps) {
    if (!isFitFor(Run, Step))
      return false;
    if (const Pass *One = std::get_if<Pass>(&Step))
      Run(*One);
    else
      runStage(Run, std::get<Stage>(Step));
  }
  return report(Run.Result.Problems, Run.Result.Warnings);
}

static bool isPrintable(const Context &Ctx, const Op &O) {
  if (!O.Pattern.empty())
    return true;
  if (O.is(Opcode::Var))
    return O.result()->Ty->Element != Ctx.RuntimeObject;
  if (O.Calls != RuntimeCall() || O.is(Opcode::OnDevice))
    return false;
  return O.Code <= Opcode::Yield ||
         (O.Code >= Opcode::Barrier && O.Code <= Opcode::Vote) ||
         O.is(Opcode::Call, Opcode::Comment, Opcode::Outlined);
}

bool Session::printCUDA(Job &Run) {
  Function &F = *Run.Current;
  if (const std::optional<Fault> Found = findFault(F))
    return fail(Found->At->Where, Found->Message);
  if (const SmallVector<Op *> Left =
          collect(*F.Body, [&](Op &O) { return !isPrintable(Ctx, O); });
      !Left.empty())
    return fail(Left[0]->Where, "CUDA has no " + nameOf(Left[0]->Code) +
                                    "; run the stages up to --lower first");
  const ArrayRef<Value *> Results = F.Body->yield().operands();
  const std::string Prefix = Run.Request.isKernel() ? "__global__ "
                             : Run.Request.side() == Side::Device
                                 ? "__device__ "
                                 : "";
  llvm::outs() << printFunction(
      F, Prefix + (Results.empty() ? Ctx.Void : Results[0]->Ty)->spell(F.Name));
  return true;
}

bool Session::printGradient(Job &Run) {
  Function &F = *Run.Current;
  if (Run.Request.Requested.size() != F.Params.size())
    return fail(F.Where, "Requested needs an entry for each parameter");
  PlainCallee &Target = Input.newCallee();
  Target.Name = F.Name;
  Target.Body = &F;
  Target.IsKernel = Run.Request.isKernel();
  for (auto [V, How] : llvm::zip(F.Params, F.Passings))
    Target.Parameters.push_back({V->Name, V->Ty, How});

  Request Wanted;
  Wanted.Target = &Target;
  Wanted.Where = F.Where;
  Wanted.Requested = Run.Request.Requested;
  Wanted.Entry = Wanted.Name = F.Name + "_grad";
  Wanted.OnDevice = Run.Request.TheKind == ReverseRequest::DeviceFunction;
  Wanted.OnHost = !Wanted.OnDevice;
  GeneratorOptions How;
  How.Compiling = Wanted.OnDevice ? Side::Device : Side::Host;
  How.Allowed = Run.Request.Allowed;
  How.PartSize = Given.PartSize;
  How.InlineThreshold = Given.InlineThreshold;
  const Answer Made = Generator(Ctx, How, *this).answer(Wanted);
  llvm::outs() << Made.Shown;
  return report(Made.Problems, Made.Warnings);
}

bool Session::process(StringRef Text, unsigned FirstLine) {
  if (!read(Text, FirstLine))
    return false;
  if (!Given.Steps.empty())
    for (Callee *Each : Input.Callees)
      Calls.summarize(*Each);
  SmallVector<const Job *> Done;
  for (Job &Run : Jobs)
    if (transform(Run) &&
        (Given.Prints == Output::IR ||
         (Given.Prints == Output::CUDA ? printCUDA(Run) : printGradient(Run))))
      Done.push_back(&Run);
  if (Given.Prints == Output::IR) {
    Module Result(Ctx);
    llvm::outs() << printJobs(Result, Done, nullptr);
  }
  return Done.size() == Jobs.size();
}

bool process(const Options &Given, StringRef Text, unsigned FirstLine) {
  return Session(Given).process(Text, FirstLine);
}

} // namespace cuclad::opt
