# Inside another project, cuclad is a tool that Clang loads and runs. That
# project's flags, such as a sanitizer's or another C++ library's, would break it.

foreach(type "" ${CMAKE_BUILD_TYPE} ${CMAKE_CONFIGURATION_TYPES})
  string(TOUPPER "_${type}" suffix)
  string(REGEX REPLACE "^_$" "" suffix "${suffix}")
  foreach(step C CXX EXE_LINKER SHARED_LINKER MODULE_LINKER)
    set(CMAKE_${step}_FLAGS${suffix} "")
  endforeach()
endforeach()
set(CMAKE_CXX_FLAGS "-O1")
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_CXX_VISIBILITY_PRESET default)
set(CMAKE_DEBUG_POSTFIX "")

foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES
    LINK_DIRECTORIES LINK_LIBRARIES LINK_OPTIONS)
  set_directory_properties(PROPERTIES ${property} "")
endforeach()

# Only what that project's targets use gets built.
set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
