# The compiler's layers. All are linked into the plugin, which gets Clang's and
# LLVM's symbols from the compiler that loads it.
foreach(layer IR Frontend Analysis Transforms Reverse Emit Driver)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  list(APPEND all_sources ${sources})
endforeach()

add_library(cuclad-compiler OBJECT ${all_sources})
target_include_directories(cuclad-compiler PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
set_target_properties(cuclad-compiler PROPERTIES CXX_VISIBILITY_PRESET hidden)
