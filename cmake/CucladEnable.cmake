# cuclad_enable(<target> [SIMULATOR])
#
# Has cuclad++ compile the target's C++ and CUDA sources, whatever compilers the
# project uses. CMake takes both kinds for C++: its own support for CUDA with
# Clang lags behind the toolkits, and it would pass on flags meant for nvcc.

function(cuclad_enable target)
  cmake_parse_arguments(PARSE_ARGV 1 arg SIMULATOR "" "")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "cuclad_enable: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT TARGET ${target})
    message(FATAL_ERROR "cuclad_enable: there is no target '${target}'")
  endif()
  if(NOT CMAKE_CXX_COMPILER_LOADED)
    message(FATAL_ERROR "cuclad_enable: add CXX to the project's languages")
  endif()
  if(arg_SIMULATOR AND NOT TARGET cuclad::simulator)
    message(FATAL_ERROR "cuclad_enable: this cuclad has no simulator; "
      "build it with a CUDA toolkit and Boost.Context")
  endif()
  # Sources and properties may yet be added.
  cmake_language(EVAL CODE
    "cmake_language(DEFER CALL _cuclad_enable [[${target}]] ${arg_SIMULATOR})")
endfunction()

function(_cuclad_enable target simulated)
  # Before CMake 3.25, a launcher may not be a generator expression.
  get_target_property(launcher cuclad::cuclad++ CUCLAD_PROGRAM)
  # What an older plugin generated is out of date.
  get_filename_component(plugin "${launcher}/../../lib/libcucladplugin.so" ABSOLUTE)
  list(APPEND launcher -Xclang "-fdepfile-entry=${plugin}")

  set(toolkit "${CUCLAD_CUDA_ROOT}")
  if(NOT toolkit)
    get_target_property(default cuclad::cuclad++ CUCLAD_TOOLKIT)
    _cuclad_find_toolkit(toolkit ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT} ${default})
  endif()
  if(toolkit)
    list(APPEND launcher "--cuda-path=${toolkit}")
  endif()
  if(simulated)
    list(APPEND launcher --cpu)
  endif()
  list(APPEND launcher --instead-of)

  # The other features would make files for the project's own compiler.
  set_target_properties(${target} PROPERTIES
    CXX_COMPILER_LAUNCHER "${launcher}"
    CXX_SCAN_FOR_MODULES OFF
    DISABLE_PRECOMPILE_HEADERS ON
    INTERPROCEDURAL_OPTIMIZATION OFF
    UNITY_BUILD OFF)
  add_dependencies(${target} cuclad::cuclad++)
  # target_link_libraries would tie the user to one of its two forms.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES cuclad::headers)

  _cuclad_adopt_sources(${target} has_cuda)
  if(NOT has_cuda AND NOT simulated)
    return()
  endif()
  if(NOT toolkit)
    message(FATAL_ERROR "cuclad_enable: '${target}' needs a CUDA toolkit, and none "
      "was found; set CUCLAD_CUDA_ROOT")
  endif()
  get_target_property(standard ${target} CUDA_STANDARD)
  if(standard)
    target_compile_features(${target} PRIVATE cxx_std_${standard})
  endif()
  if(simulated)
    _cuclad_link(${target} cuclad::simulator)
  else()
    _cuclad_choose_architectures(${target})
    _cuclad_link_runtime(${target} "${toolkit}")
  endif()
  get_target_property(separable ${target} CUDA_SEPARABLE_COMPILATION)
  if(separable AND NOT simulated)
    _cuclad_link_device_code(${target} "${launcher}")
  endif()
endfunction()

# Makes the target's CUDA sources C++ in CMake's eyes. Sets ${result} to whether
# there are any.
function(_cuclad_adopt_sources target result)
  get_target_property(sources ${target} SOURCES)
  get_target_property(folder ${target} SOURCE_DIR)
  set(${result} FALSE PARENT_SCOPE)
  foreach(source IN LISTS sources)
    if(source MATCHES "[$]<.*[.]cu(>|$)|[.]cu>")
      message(FATAL_ERROR "cuclad_enable: '${target}' has a CUDA source inside a "
        "generator expression, ${source}; add it under an if() instead")
    elseif(source MATCHES "[$]<|>$")
      continue()
    endif()
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
    set(file SOURCE "${source}" TARGET_DIRECTORY ${target})
    get_property(adopted ${file} PROPERTY CUCLAD_CUDA)
    get_property(language ${file} PROPERTY LANGUAGE)
    if(NOT adopted AND (language STREQUAL "CUDA" OR source MATCHES "[.]cu$"))
      set(adopted TRUE)
      set_property(${file} PROPERTY CUCLAD_CUDA TRUE)
      set_property(${file} PROPERTY LANGUAGE CXX)
      # Several targets may share the file, each with flags of its own.
      set_property(${file} APPEND PROPERTY COMPILE_OPTIONS
        -xcuda "$<TARGET_PROPERTY:CUCLAD_CUDA_FLAGS>")
    endif()
    if(adopted)
      set(${result} TRUE PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# Turns CUDA_ARCHITECTURES into flags. With none, cuclad++ chooses.
function(_cuclad_choose_architectures target)
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  if(architectures MATCHES "-NOTFOUND$")
    set(architectures "${CMAKE_CUDA_ARCHITECTURES}")
  endif()
  if(NOT architectures OR architectures STREQUAL "native")
    return()
  endif()
  if(architectures STREQUAL "all" AND CMAKE_CUDA_ARCHITECTURES_ALL)
    set(architectures ${CMAKE_CUDA_ARCHITECTURES_ALL})
  elseif(architectures STREQUAL "all-major" AND CMAKE_CUDA_ARCHITECTURES_ALL_MAJOR)
    set(architectures ${CMAKE_CUDA_ARCHITECTURES_ALL_MAJOR})
  endif()

  set(flags "")
  foreach(architecture IN LISTS architectures)
    if(NOT architecture MATCHES "^([0-9]+[af]?)(-real|-virtual)?$")
      message(FATAL_ERROR "cuclad_enable: '${target}' has the CUDA architecture "
        "'${architecture}'; give numbers such as 80 or 90-real, or native")
    endif()
    list(APPEND flags --offload-arch=sm_${CMAKE_MATCH_1})
    if(CMAKE_MATCH_2 STREQUAL "-real")
      list(PREPEND flags --no-cuda-include-ptx=sm_${CMAKE_MATCH_1})
    else()
      list(APPEND flags --cuda-include-ptx=sm_${CMAKE_MATCH_1})
    endif()
  endforeach()
  set_property(TARGET ${target} PROPERTY CUCLAD_CUDA_FLAGS ${flags})
endfunction()

# Links privately, which for an archive means that its users link too.
function(_cuclad_link target)
  get_target_property(type ${target} TYPE)
  foreach(library IN LISTS ARGN)
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${library}")
    if(type MATCHES "STATIC|OBJECT")
      set_property(TARGET ${target} APPEND PROPERTY
        INTERFACE_LINK_LIBRARIES "$<LINK_ONLY:${library}>")
    endif()
  endforeach()
endfunction()

function(_cuclad_link_runtime target toolkit)
  get_target_property(kind ${target} CUDA_RUNTIME_LIBRARY)
  if(NOT kind)
    set(kind "${CMAKE_CUDA_RUNTIME_LIBRARY}")
  endif()
  string(TOLOWER "${kind}" kind)
  if(kind STREQUAL "none")
    return()
  endif()
  set(name cudart_static)
  if(kind STREQUAL "shared")
    set(name cudart)
  endif()
  find_library(_cuclad_runtime ${name} NO_CACHE REQUIRED
    HINTS "${toolkit}/lib64" "${toolkit}/lib")
  _cuclad_link(${target} "${_cuclad_runtime}" dl rt pthread)
endfunction()

# Only Clang's own link step can join relocatable device code.
function(_cuclad_link_device_code target launcher)
  get_target_property(type ${target} TYPE)
  if(type MATCHES "STATIC|OBJECT")
    message(FATAL_ERROR "cuclad_enable: CUDA_SEPARABLE_COMPILATION works for programs "
      "and shared libraries; make '${target}' one, or turn the property off for it")
  endif()
  set_property(TARGET ${target} APPEND PROPERTY CUCLAD_CUDA_FLAGS -fgpu-rdc)
  set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS -fgpu-rdc)
  set_target_properties(${target} PROPERTIES
    CUDA_SEPARABLE_COMPILATION OFF CXX_LINKER_LAUNCHER "${launcher}")
endfunction()
