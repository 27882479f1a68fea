add_library(cucladplugin MODULE Plugin.cpp)
target_link_libraries(cucladplugin PRIVATE cuclad-compiler cuclad-frontend)
set_target_properties(cucladplugin PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_library(clad MODULE Loader.cpp)
target_compile_definitions(clad PRIVATE
  CUCLAD_VERSION="${PROJECT_VERSION}"
  CUCLAD_CLANG_MAJOR=${LLVM_VERSION_MAJOR}
  CUCLAD_PLUGIN="$<TARGET_FILE_NAME:cucladplugin>")
target_link_libraries(clad PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(clad PROPERTIES PREFIX "")
add_dependencies(clad cucladplugin)
target_precompile_headers(cucladplugin REUSE_FROM cuclad-frontend)
