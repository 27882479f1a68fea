# Sets CUCLAD_CUDA_ROOT and CUCLAD_CUDA_MAJOR, which are empty without a toolkit,
# and CUCLAD_CUDART_VERSION, which is then 0.

include(CucladToolkit)

if(NOT CUCLAD_CUDA_ROOT)
  _cuclad_find_toolkit(found
    ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
  set(CUCLAD_CUDA_ROOT "${found}" CACHE PATH "The CUDA toolkit" FORCE)
endif()

set(CUCLAD_CUDA_MAJOR "")
set(CUCLAD_CUDART_VERSION 0)
if(CUCLAD_CUDA_ROOT)
  file(STRINGS "${CUCLAD_CUDA_ROOT}/include/cuda_runtime_api.h" version
    REGEX "^#define CUDART_VERSION ")
  string(REGEX MATCH "[0-9]+" CUCLAD_CUDART_VERSION "${version}")
  math(EXPR CUCLAD_CUDA_MAJOR "${CUCLAD_CUDART_VERSION} / 1000")
  message(STATUS "CUDA ${CUCLAD_CUDA_MAJOR}: ${CUCLAD_CUDA_ROOT}")
else()
  message(STATUS "CUDA toolkit: none, so only plain C++ can be differentiated")
endif()
