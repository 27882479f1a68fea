# Finds LLVM and Clang, puts their headers on the include path, and sets
# CUCLAD_CLANGXX. A plugin loads only into the Clang that it was built against.
# For a copy outside Debian's folder, set CMAKE_PREFIX_PATH.

set(CUCLAD_LLVM_MAJOR 22 CACHE STRING "The major version of Clang to build for")

find_package(LLVM ${CUCLAD_LLVM_MAJOR}.1 QUIET CONFIG
  HINTS "/usr/lib/llvm-${CUCLAD_LLVM_MAJOR}")
if(NOT LLVM_FOUND)
  set(major ${CUCLAD_LLVM_MAJOR})
  message(FATAL_ERROR "cuclad needs Clang ${major} with its development files. "
    "On Debian, install clang-${major}, libclang-${major}-dev and llvm-${major}-dev. "
    "Set CMAKE_PREFIX_PATH for a copy elsewhere, or CUCLAD_LLVM_MAJOR for another version.")
endif()
find_package(Clang REQUIRED CONFIG
  PATHS "${LLVM_INSTALL_PREFIX}" NO_DEFAULT_PATH)
find_program(CUCLAD_CLANGXX clang++ REQUIRED
  PATHS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH)
message(STATUS "Clang ${LLVM_PACKAGE_VERSION}: ${CUCLAD_CLANGXX}")

include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${CLANG_INCLUDE_DIRS})
separate_arguments(llvm_definitions NATIVE_COMMAND "${LLVM_DEFINITIONS}")
add_definitions(${llvm_definitions})
if(NOT LLVM_ENABLE_RTTI)
  add_compile_options(-fno-rtti)
endif()
