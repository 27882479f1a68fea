# The CUDA runtime on a CPU. It implements the toolkit's own declarations.
if(NOT CUCLAD_CUDA_ROOT)
  return()
endif()

find_package(Boost QUIET CONFIG COMPONENTS context)
if(NOT Boost_FOUND)
  message(STATUS "Boost.Context: none, so there will be no simulator")
  return()
endif()
find_package(Threads REQUIRED)

# Api/Missing.cpp gives a fallback to each call that the toolkit declares.
set(api_header "${CUCLAD_CUDA_ROOT}/include/cuda_runtime_api.h")
file(STRINGS "${api_header}" api_lines REGEX "^extern.*CUDARTAPI +cuda")
string(REGEX MATCHALL "CUDARTAPI +cuda[A-Za-z0-9_]+" api_calls "${api_lines}")
list(REMOVE_DUPLICATES api_calls)
list(TRANSFORM api_calls REPLACE "CUDARTAPI +(.*)" "CUCLAD_RUNTIME_CALL(\\1)\n")
list(JOIN api_calls "" api_calls)
file(CONFIGURE OUTPUT RuntimeCalls.inc CONTENT "${api_calls}")

add_library(cucladsim SHARED
  Api/Call.cpp
  Api/Copies.cpp
  Api/Devices.cpp
  Api/Driver.cpp
  Api/Errors.cpp
  Api/Kernels.cpp
  Api/Memory.cpp
  Api/Missing.cpp
  Api/PerThread.cpp
  Api/Pools.cpp
  Api/Process.cpp
  Api/Properties.cpp
  Api/Registry.cpp
  Api/Streams.cpp
  Api/Textures.cpp
  Device/Block.cpp
  Device/Fiber.cpp
  Device/Launch.cpp
  Device/MemoryHooks.cpp
  Device/OutputHooks.cpp
  Device/RoundingHooks.cpp
  Device/Signals.cpp
  Device/SyncHooks.cpp
  Device/Warp.cpp
  Jit/Compile.cpp
  Jit/Instrument.cpp
  Jit/Libraries.cpp
  Jit/Program.cpp
  Jit/Retarget.cpp
  Machine/Managed.cpp
  Machine/Memory.cpp
  Machine/Ordering.cpp
  Machine/Races.cpp
  Machine/Streams.cpp
  Machine/Transfer.cpp
  Ptx/Collectives.cpp
  Ptx/Emitter.cpp
  Ptx/Integers.cpp
  Ptx/Lower.cpp
  Ptx/Memory.cpp
  Ptx/Parser.cpp
  Ptx/Reals.cpp
  Support/Locations.cpp
  Support/Options.cpp
  Support/Report.cpp)

target_include_directories(cucladsim PRIVATE . "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(cucladsim SYSTEM PRIVATE "${CUCLAD_CUDA_ROOT}/include")
target_compile_definitions(cucladsim PRIVATE CUCLAD_CUDA_ROOT="${CUCLAD_CUDA_ROOT}")
target_link_libraries(cucladsim PRIVATE LLVM Boost::context Threads::Threads ${CMAKE_DL_LIBS})

# GNU ld would spend most of a second checking its symbols again in each link.
target_link_options(cucladsim INTERFACE "LINKER:--allow-shlib-undefined")

# Only the runtime's calls are exported, so the rest is called directly.
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/Exports.map")
target_compile_options(cucladsim PRIVATE -fno-semantic-interposition)
target_link_options(cucladsim PRIVATE "LINKER:--version-script=${exports}" "LINKER:-z,defs")
set_target_properties(cucladsim PROPERTIES LINK_DEPENDS "${exports}")

# These files run at each thread switch, checked access or queued operation.
set_source_files_properties(
  Device/Block.cpp Device/Fiber.cpp Device/MemoryHooks.cpp Device/Warp.cpp
  Machine/Memory.cpp Machine/Races.cpp Machine/Streams.cpp
  PROPERTIES COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O2>")
