# What other projects get: the cuclad:: targets and the cuclad_ functions, either
# at once or from an installed tree.

add_library(cuclad-headers INTERFACE)
target_include_directories(cuclad-headers INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:include>")
target_compile_features(cuclad-headers INTERFACE cxx_std_17)

set(exported "")
macro(export_as name target)
  if(TARGET ${target})
    list(APPEND exported ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "EXECUTABLE")
      add_executable(cuclad::${name} ALIAS ${target})
    else()
      add_library(cuclad::${name} ALIAS ${target})
    endif()
  endif()
endmacro()

export_as(headers cuclad-headers)
export_as(runtime cuclad-runtime)
export_as(runtime-host cucladrt-host)
export_as(runtime-cuda cucladrt-cuda)
export_as(cuclad++ cuclad++)
export_as(cuclad-gen cuclad-gen)
export_as(plugin clad)
export_as(compiler cucladplugin)
export_as(simulator cucladsim)

file(GLOB modules CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/Cuclad*.cmake")
foreach(module IN LISTS modules)
  include("${module}")
endforeach()
set_target_properties(cuclad++ PROPERTIES
  CUCLAD_PROGRAM "${PROJECT_BINARY_DIR}/bin/cuclad++" CUCLAD_TOOLKIT "${CUCLAD_CUDA_ROOT}")

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# The tools rely on these folders' names, so GNUInstallDirs does not apply.
set(package lib/cmake/cuclad)
install(TARGETS ${exported} EXPORT cuclad
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
install(EXPORT cuclad NAMESPACE cuclad:: FILE cucladTargets.cmake DESTINATION ${package})
install(DIRECTORY include/clad DESTINATION include)
install(DIRECTORY lib/Runtime/ DESTINATION include/clad/Runtime/Source
  FILES_MATCHING PATTERN *.h PATTERN *.cpp)
install(FILES README.md LICENSE DESTINATION share/doc/cuclad)
install(DIRECTORY python DESTINATION share/cuclad FILES_MATCHING
  PATTERN *.py PATTERN *.toml PATTERN py.typed PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs examples DESTINATION share/doc/cuclad
  PATTERN ".*" EXCLUDE PATTERN __pycache__ EXCLUDE)

include(CMakePackageConfigHelpers)
list(TRANSFORM modules REPLACE ".*/" "" OUTPUT_VARIABLE module_names)
configure_file(cmake/cucladConfig.cmake.in package/cucladConfig.cmake @ONLY)
write_basic_package_version_file(package/cucladConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION ${package})
install(FILES ${modules} DESTINATION ${package})

set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_FILE_NAME
  "cuclad-${PROJECT_VERSION}-clang${LLVM_VERSION_MAJOR}-linux-${CMAKE_SYSTEM_PROCESSOR}")
include(CPack)
