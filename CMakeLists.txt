cmake_minimum_required(VERSION 3.22)

list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}/cmake")

# LLVM's package runs its own probes in C.
project(cuclad VERSION 0.1.0 LANGUAGES C CXX)

option(CUCLAD_WERROR "Treat compiler warnings as errors" OFF)
option(CUCLAD_SANITIZE "Build the plugin and the simulator with ASan and UBSan" OFF)

if(NOT PROJECT_IS_TOP_LEVEL)
  include(IsolateFlags)
elseif(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# A failed assertion is better than a wrong gradient, so there is no NDEBUG.
set(CMAKE_CXX_FLAGS_RELEASE "-O1")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# The tools find the other parts from their own place, so the build folder is
# laid out as an installed tree. $<0:> keeps out a folder for each configuration.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin$<0:>")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib$<0:>")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib$<0:>")
if(PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
  message(FATAL_ERROR "Build in a folder of its own: cmake -B build")
endif()
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/include" SYMBOLIC)

find_program(CUCLAD_CCACHE ccache)
if(CUCLAD_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CUCLAD_CCACHE}")
endif()

add_compile_options(-Wall -Wextra)
if(CUCLAD_WERROR)
  add_compile_options(-Werror)
endif()

include(LocateClang)
include(LocateCUDA)

foreach(folder lib lib/Runtime lib/Simulator tools/plugin tools/cuclad++ tools/cuclad-gen tools/cuclad-opt)
  add_subdirectory(${folder})
endforeach()

if(CUCLAD_SANITIZE)
  include(Sanitize)
endif()
add_subdirectory(test)

include(Package)
