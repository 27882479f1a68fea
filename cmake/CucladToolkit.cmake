# Finds a CUDA toolkit. FindCUDAToolkit would insist on nvcc, which nothing here
# runs. tools/cuclad++/Installation.cpp searches likewise.

# Sets ${result} to a folder that Clang's --cuda-path accepts, or to the empty
# string. Further arguments are tried before the usual places.
function(_cuclad_find_toolkit result)
  set(candidates ${ARGN} /usr/local/cuda /opt/cuda)
  find_program(_cuclad_ptxas ptxas NO_CACHE)
  if(_cuclad_ptxas)
    file(REAL_PATH "${_cuclad_ptxas}" ptxas)
    get_filename_component(beside_ptxas "${ptxas}/../.." ABSOLUTE)
    list(APPEND candidates "${beside_ptxas}")
  endif()

  set(${result} "" PARENT_SCOPE)
  foreach(root IN LISTS candidates)
    if(EXISTS "${root}/include/cuda_runtime.h" AND EXISTS "${root}/nvvm/libdevice")
      set(${result} "${root}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()
