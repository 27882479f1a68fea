add_executable(cuclad-gen
  Compose.cpp Database.cpp Flags.cpp Main.cpp Options.cpp Outputs.cpp Pass.cpp)
target_compile_definitions(cuclad-gen PRIVATE CUCLAD_VERSION="${PROJECT_VERSION}")
# Statically, so that the tool starts, and can say what it lacks, without LLVM.
target_link_libraries(cuclad-gen PRIVATE LLVMSupport)
target_link_options(cuclad-gen PRIVATE LINKER:--as-needed,--gc-sections)
# It runs the cuclad++ beside it, which finds Clang and everything else.
add_dependencies(cuclad-gen cuclad++ clad)
target_include_directories(cuclad-gen PRIVATE "${PROJECT_SOURCE_DIR}/lib")
