//===- Exports.cpp - What source for another compiler needs besides -------===//

#include "Driver/Generator.h"
#include "IR/Errors.h"
#include "Normalize/Passes.h"

#include "llvm/ADT/Twine.h"

using namespace cuclad;

void Generator::refuseUnnameables(Function &F) {
  if (!Options.Hidden)
    return;
  auto Refuse = [&](Op &O, StringRef Name, StringRef Why, const char *Advice) {
    if (!Why.empty())
      Out.Problems.push_back(
          {O.Where, ErrorId::ExportName,
           ("exported source cannot refer to '" + Name + "', as " + Why).str(),
           Advice});
  };
  walk(*F.Body, [&](Op &O) {
    if (O.is(Opcode::Global))
      Refuse(O, O.Sym->Name, Options.Hidden->Symbols.lookup(O.Sym),
             "move the variable to file scope");
    else if (O.is(Opcode::Call, Opcode::FunctionRef, Opcode::Guard))
      Refuse(O, O.Target->Name, Options.Hidden->Callees.lookup(O.Target),
             "use a public function or class at file scope in its place, or "
             "move this into a function that no derivative passes through");
  });
}

/// nvcc makes the host's stubs from the device's pass, so both must see the
/// same kernels. A body may use what only the device's pass declares.
std::string Generator::forBothPasses(std::string Kernel) const {
  if (!Options.Hidden)
    return Kernel;
  Kernel.insert(Kernel.rfind('}'), "#endif\n");
  return Kernel.insert(Kernel.find("{\n") + 2, "#ifdef __CUDA_ARCH__\n");
}

/// The forward sweep cannot launch a kernel that it cannot name, such as one
/// that takes a lambda. It launches a copy, which reads its arguments as Clang
/// lays them out.
void Generator::copyIfUnnameable(Op &Launch) {
  Callee &Kernel = *Launch.Target;
  if (!Options.Hidden || !Options.Hidden->Callees.contains(&Kernel))
    return;
  std::string Name = Kernel.pattern();
  if (!Names.emplace(Name, Name).second)
    return;
  auto Refuse = [&](Location Where, const std::string &Obstacle) {
    Out.Problems.push_back(
        {Where, ErrorId::ExportName,
         "exported source needs a copy of '" + Kernel.Name + "', as " +
             Options.Hidden->Callees.lookup(&Kernel) + ", and cannot copy " +
             Obstacle,
         "give the kernel a functor whose class is at file scope"});
  };
  if (!Kernel.body())
    return Refuse(Launch.Where, "what is not defined here");

  Function &Copy = wrapFunction(Ctx, Kernel, Launch.Where);
  std::string Heading =
      "static __global__ void " +
      (Kernel.LaunchBound
           ? "__launch_bounds__(" + std::to_string(Kernel.LaunchBound) + ") "
           : "") +
      Name;
  if (Options.Compiling == Side::Host) {
    collect(*Copy.Body, Opcode::Call)[0]->erase();
  } else {
    Passes.prepare(Copy, requestFor(ReverseRequest::DeviceFunction,
                                    SmallVector<bool>(Copy.Params.size())));
    refuseUnnameables(Copy);
  }
  size_t Before = Out.Problems.size();
  walk(*Copy.Body, [&](Op &O) {
    if (O.is(Opcode::Unsupported))
      Refuse(O.Where, O.Message);
    else if (O.is(Opcode::Launch, Opcode::Alloc, Opcode::Free, Opcode::Guard))
      Refuse(O.Where, "its launches and allocations");
  });
  if (Out.Problems.size() != Before)
    return;
  normalize(Copy);
  Out.Kernels += forBothPasses(print(Copy, Side::Device, Heading));
}
