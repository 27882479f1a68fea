// Clang gives each CUDA object a constructor that calls the functions here.

#include "Api/Registry.h"

#include "Api/Call.h"
#include "Jit/Program.h"

using namespace cuclad::sim;

namespace {
struct FatBinaryWrapper {
  int Magic;
  int Version;
  const void *Image;
};

struct Symbol {
  Program *Owner;
  std::string Name;
};

struct Registry {
  std::deque<Program> Programs;
  std::map<const void *, Symbol> Symbols;
};
} // namespace

static Registry &registry() {
  static auto *Instance = new Registry;
  return *Instance;
}

static const Symbol *findSymbol(const void *Address) {
  auto Found = registry().Symbols.find(Address);
  return Found == registry().Symbols.end() ? nullptr : &Found->second;
}

Kernel *cuclad::sim::findKernel(const void *Stub, int Device) {
  const Symbol *Found = findSymbol(Stub);
  return Found ? Found->Owner->kernel(Found->Name, Device) : nullptr;
}

Allocation *cuclad::sim::findVariable(const void *Address, int Device) {
  const Symbol *Found = findSymbol(Address);
  return Found ? Found->Owner->variable(Found->Name, Device) : nullptr;
}

void cuclad::sim::unloadPrograms(int Device) {
  for (Program &Loaded : registry().Programs)
    Loaded.unload(Device);
}

// Several files may register one template's instance. The first one serves.
static Program &addSymbol(void *Handle, const void *Address, const char *Name) {
  auto *Owner = static_cast<Program *>(Handle);
  registry().Symbols.try_emplace(Address, Symbol{Owner, Name});
  return *Owner;
}

// Clang passes more arguments than these functions name or need.
extern "C" {

void *__cudaRegisterFatBinary(const FatBinaryWrapper *Wrapper) {
  const std::lock_guard<std::recursive_mutex> Lock(runtimeLock());
  return &registry().Programs.emplace_back(Wrapper->Image);
}

void __cudaRegisterFunction(void *Handle, const void *Stub, const char *Name) {
  const std::lock_guard<std::recursive_mutex> Lock(runtimeLock());
  addSymbol(Handle, Stub, Name);
}

void __cudaRegisterVar(void *Handle, const void *Address, const char *Name) {
  const std::lock_guard<std::recursive_mutex> Lock(runtimeLock());
  addSymbol(Handle, Address, Name).exposeVariable(Name);
}

// A program loads at its first use and stays, so these have nothing to do.
void __cudaRegisterFatBinaryEnd(void * /*Handle*/) {}
void __cudaUnregisterFatBinary(void * /*Handle*/) {}

} // extern "C"
