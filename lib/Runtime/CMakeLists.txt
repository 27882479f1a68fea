# The host's run time, prebuilt for files of plain C++ and for CUDA files. The
# second serves a GPU and the simulator alike.

# It is linked into users' programs, so LLVM's flags do not apply.
set_directory_properties(PROPERTIES COMPILE_DEFINITIONS "" INCLUDE_DIRECTORIES "")

set(versioned "${PROJECT_SOURCE_DIR}/include/clad/Runtime/Source.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${versioned}")
file(STRINGS "${versioned}" version REGEX "^#define CLAD_RUNTIME_VERSION ")
string(REGEX MATCH "[0-9]+" version "${version}")

add_library(cuclad-runtime INTERFACE)
target_link_libraries(cuclad-runtime INTERFACE cuclad-headers)
target_compile_definitions(cuclad-runtime INTERFACE
  CLAD_PREBUILT=${version} CLAD_PREBUILT_CUDA=${CUCLAD_CUDART_VERSION})

function(add_runtime target)
  add_library(${target} STATIC Runtime.cpp)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/include")
  target_compile_definitions(${target} PRIVATE CLAD_BUILDING_RUNTIME)
  target_compile_options(${target} PRIVATE -frtti)
  target_link_libraries(cuclad-runtime INTERFACE ${target})
endfunction()

# This comes first, so that a program without CUDA takes nothing of the other.
add_runtime(cucladrt-host)
if(CUCLAD_CUDA_ROOT)
  add_runtime(cucladrt-cuda)
  target_compile_definitions(cucladrt-cuda PRIVATE CLAD_BUILDING_FOR_CUDA)
  target_include_directories(cucladrt-cuda SYSTEM PRIVATE "${CUCLAD_CUDA_ROOT}/include")
endif()
