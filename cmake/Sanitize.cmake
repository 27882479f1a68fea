# Instruments the plugin and the simulator. Both are loaded into programs that
# are not, so the tests preload CUCLAD_SANITIZER_RUNTIME.

execute_process(COMMAND "${CMAKE_CXX_COMPILER}"
  "-print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so"
  OUTPUT_VARIABLE CUCLAD_SANITIZER_RUNTIME OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT EXISTS "${CUCLAD_SANITIZER_RUNTIME}")
  message(FATAL_ERROR "CUCLAD_SANITIZE needs Clang with its shared ASan library")
endif()
cmake_path(GET CUCLAD_SANITIZER_RUNTIME PARENT_PATH runtime_folder)

set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
foreach(target cuclad-compiler cuclad-frontend cucladplugin cuclad-opt cucladsim)
  if(TARGET ${target})
    target_compile_options(${target} PRIVATE ${sanitizers} -gline-tables-only)
    target_link_options(${target} PRIVATE ${sanitizers} -shared-libasan
      "LINKER:-rpath,${runtime_folder}")
  endif()
endforeach()
# The simulator abandons stacks, which ASan would leave poisoned, and calls code
# from its JIT, which has no type for UBSan to read in front of it.
if(TARGET cucladsim)
  target_compile_options(cucladsim PRIVATE -fno-sanitize=function "SHELL:-mllvm -asan-stack=0")
endif()
