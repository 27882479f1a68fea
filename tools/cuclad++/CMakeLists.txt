add_executable(cuclad++
  Arguments.cpp Flags.cpp Installation.cpp Main.cpp NvccOptions.cpp Prebuilt.cpp
  Process.cpp Simulated.cpp)

# The two paths are first guesses: the program may be moved to another machine.
target_compile_definitions(cuclad++ PRIVATE
  CUCLAD_VERSION="${PROJECT_VERSION}"
  CUCLAD_CLANG_MAJOR="${LLVM_VERSION_MAJOR}"
  CUCLAD_CUDA_MAJOR="${CUCLAD_CUDA_MAJOR}"
  $<TARGET_PROPERTY:cuclad-runtime,INTERFACE_COMPILE_DEFINITIONS>
  CUCLAD_CLANGXX="${CUCLAD_CLANGXX}"
  CUCLAD_CUDA_ROOT="${CUCLAD_CUDA_ROOT}")
target_include_directories(cuclad++ PRIVATE "${PROJECT_SOURCE_DIR}/lib")
# Ninja makes a compile wait for a program that it depends on, but not for a
# library. So this is what has the plugin built before a user's sources.
add_dependencies(cuclad++ clad cucladrt-host)
if(TARGET cucladrt-cuda)
  add_dependencies(cuclad++ cucladrt-cuda)
endif()
