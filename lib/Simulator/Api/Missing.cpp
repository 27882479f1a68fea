// A weak definition of every runtime call, which stops the program with its
// name. So a program links even if it only mentions what the simulator lacks.

#include "Support/Locations.h"
#include "Support/Options.h"
#include "Support/Report.h"

using namespace cuclad::sim;

[[noreturn]] static void missing(const char *Name) {
  std::vector<std::string> Notes;
  if (options().Check)
    Notes.push_back("at " + HostTrace::capture().describe());
  fail(concat("unsupported runtime call '", Name, "'"), Notes);
}

#define CUCLAD_RUNTIME_CALL(Name)                                              \
  extern "C" [[gnu::weak]] void Name() { missing(#Name); }                     \
  extern "C" [[gnu::weak]] void Name##_ptds() { missing(#Name); }              \
  extern "C" [[gnu::weak]] void Name##_ptsz() { missing(#Name); }
#include "RuntimeCalls.inc"
