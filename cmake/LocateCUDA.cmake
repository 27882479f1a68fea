# Sets CUCLAD_CUDA_ROOT to a folder that Clang's --cuda-path accepts, or to the
# empty string. FindCUDAToolkit would insist on nvcc, which nothing here runs.

if(NOT CUCLAD_CUDA_ROOT)
  set(candidates $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda /opt/cuda)
  find_program(ptxas ptxas NO_CACHE)
  if(ptxas)
    file(REAL_PATH "${ptxas}" ptxas)
    get_filename_component(beside_ptxas "${ptxas}/../.." ABSOLUTE)
    list(APPEND candidates "${beside_ptxas}")
  endif()

  set(found "")
  foreach(root IN LISTS candidates)
    if(EXISTS "${root}/include/cuda_runtime.h" AND EXISTS "${root}/nvvm/libdevice")
      set(found "${root}")
      break()
    endif()
  endforeach()
  set(CUCLAD_CUDA_ROOT "${found}" CACHE PATH "The CUDA toolkit" FORCE)
endif()

if(CUCLAD_CUDA_ROOT)
  message(STATUS "CUDA toolkit: ${CUCLAD_CUDA_ROOT}")
else()
  message(STATUS "CUDA toolkit: none, so only plain C++ can be differentiated")
endif()
