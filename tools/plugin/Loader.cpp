//===- Loader.cpp - clad.so, which loads the plugin into the right Clang --===//
//
// In a Clang of another version the plugin would fail on a missing symbol, or
// crash, before any code of its own could say why. This file needs no symbol of
// Clang's, so it loads into all of them.
//
//===----------------------------------------------------------------------===//

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <filesystem>
#include <string>

[[noreturn]] static void refuse(const std::string &Reason) {
  std::fprintf(stderr,
               "error: this build of cuclad %s needs Clang %d, but %s "
               "[cuclad-clang-version]\n"
               "note: compile with cuclad++ or clang++-%d, or build cuclad "
               "against your Clang\n",
               CUCLAD_VERSION, CUCLAD_CLANG_MAJOR, Reason.c_str(),
               CUCLAD_CLANG_MAJOR);
  std::_Exit(1);
}

/// Zero for a Clang that is too old to say.
static unsigned runningVersion() {
  unsigned Major = 0;
  if (void *Ask = dlsym(RTLD_DEFAULT, "LLVMGetVersion"))
    reinterpret_cast<void (*)(unsigned *, unsigned *, unsigned *)>(Ask)(
        &Major, nullptr, nullptr);
  return Major;
}

[[gnu::constructor]] static void loadPlugin() {
  if (unsigned Major = runningVersion(); Major && Major != CUCLAD_CLANG_MAJOR)
    refuse("was loaded into Clang " + std::to_string(Major));

  Dl_info Self{};
  dladdr(reinterpret_cast<void *>(&loadPlugin), &Self);
  std::error_code Error;
  const std::filesystem::path Plugin =
      std::filesystem::canonical(Self.dli_fname, Error).parent_path() /
      CUCLAD_PLUGIN;
  if (!std::filesystem::exists(Plugin, Error)) {
    std::fprintf(stderr, "error: clad.so needs %s beside it\n", CUCLAD_PLUGIN);
    std::_Exit(1);
  }
  if (!dlopen(Plugin.c_str(), RTLD_NOW))
    refuse(std::string("does not fit this compiler: ") + dlerror());
}
