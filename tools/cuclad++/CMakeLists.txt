add_executable(cuclad++ Arguments.cpp Flags.cpp Main.cpp Process.cpp Simulated.cpp)

# The plugin and the simulator are found from the program's own place, and the
# headers too where they lie beside it.
target_compile_definitions(cuclad++ PRIVATE
  CUCLAD_VERSION="${PROJECT_VERSION}"
  CUCLAD_CLANGXX="${CUCLAD_CLANGXX}"
  CUCLAD_CUDA_ROOT="${CUCLAD_CUDA_ROOT}"
  CUCLAD_SOURCE_INCLUDE="${PROJECT_SOURCE_DIR}/include")
target_include_directories(cuclad++ PRIVATE "${PROJECT_SOURCE_DIR}/lib")
if(TARGET cucladsim)
  add_dependencies(cuclad++ cucladsim)
endif()
