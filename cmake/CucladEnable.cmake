# cuclad_enable(<target> [SIMULATOR])
#
# Has cuclad++ compile the target's C++ and CUDA sources, whatever compilers the
# project uses. CMake takes both kinds for C++: its own support for CUDA with
# Clang lags behind the toolkits, and it would pass on flags meant for nvcc.

include("${CMAKE_CURRENT_LIST_DIR}/CucladLanguage.cmake")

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
  # What an older plugin generated is out of date, and so is an older run time,
  # which cuclad++ adds to each object file that needs it.
  get_filename_component(lib "${launcher}/../../lib" ABSOLUTE)
  foreach(part libcucladplugin.so libcucladrt-host.a libcucladrt-cuda.a)
    if(NOT part MATCHES "-cuda" OR TARGET cuclad::runtime-cuda)
      list(APPEND launcher -Xclang "-fdepfile-entry=${lib}/${part}")
    endif()
  endforeach()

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
  _cuclad_collect_for_cuda(${target} own)
  if(NOT CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]]
      CALL _cuclad_collect_for_cuda [[${target}]] top)")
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

# Puts a stand-in in the place of each of the target's CUDA sources. Sets
# ${result} to whether there are any.
function(_cuclad_adopt_sources target result)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(output ${target} BINARY_DIR)
  set(${result} FALSE PARENT_SCOPE)
  set(kept "")
  foreach(source IN LISTS sources)
    if(source MATCHES "[$]<.*[.]cu(>|$)|[.]cu>")
      message(FATAL_ERROR "cuclad_enable: '${target}' has a CUDA source inside a "
        "generator expression, ${source}; add it under an if() instead")
    elseif(NOT source MATCHES "[$]<|>$")
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}" NORMALIZE OUTPUT_VARIABLE path)
      # As for CMake, a relative path may also name a generated file.
      if(NOT EXISTS "${path}")
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${output}" NORMALIZE OUTPUT_VARIABLE path)
      endif()
      set(file SOURCE "${path}" TARGET_DIRECTORY ${target})
      get_property(language ${file} PROPERTY LANGUAGE)
      get_property(is_header ${file} PROPERTY HEADER_FILE_ONLY)
      if(NOT is_header AND (language STREQUAL "CUDA" OR source MATCHES "[.]cu$"))
        _cuclad_make_stand_in(source ${target} "${path}")
        set(${result} TRUE PARENT_SCOPE)
      endif()
    endif()
    list(APPEND kept "${source}")
  endforeach()
  set_property(TARGET ${target} PROPERTY SOURCES "${kept}")
endfunction()

# A file's language is the same for all targets of a folder, and others may want
# it left to nvcc. So ${result} is another file, which includes it.
function(_cuclad_make_stand_in result target source)
  get_target_property(output ${target} BINARY_DIR)
  cmake_path(GET source FILENAME name)
  string(MD5 key "${source}")
  string(SUBSTRING "${key}" 0 8 key)
  set(path "${output}/${target}.cuclad/${key}/${name}")
  file(CONFIGURE OUTPUT "${path}" CONTENT "#include \"@source@\"\n" @ONLY)

  foreach(property COMPILE_DEFINITIONS COMPILE_FLAGS COMPILE_OPTIONS INCLUDE_DIRECTORIES
      OBJECT_DEPENDS)
    get_property(value SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY ${property})
    _cuclad_for_cuda(own_${property} "${value}")
  endforeach()
  separate_arguments(flags UNIX_COMMAND "${own_COMPILE_FLAGS}")
  _cuclad_split_shell(own_COMPILE_OPTIONS "${own_COMPILE_OPTIONS};${flags}")
  # Through properties, as a comma would end an argument of the expressions below.
  foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
    set_property(TARGET ${target} PROPERTY CUCLAD_${key}_${property} "${own_${property}}")
    set(all_${property}
      "$<GENEX_EVAL:$<TARGET_PROPERTY:CUCLAD_${property}>;$<TARGET_PROPERTY:CUCLAD_${key}_${property}>>")
  endforeach()
  # As options, definitions come after those for C++, and so override them.
  set(definitions "$<FILTER:${all_COMPILE_DEFINITIONS},INCLUDE,.>")
  set(options "$<FILTER:${all_COMPILE_OPTIONS},INCLUDE,.>")
  set(file SOURCE "${path}" TARGET_DIRECTORY ${target})
  set_property(${file} PROPERTY LANGUAGE CXX)
  set_property(${file} PROPERTY OBJECT_DEPENDS "${source}" ${own_OBJECT_DEPENDS})
  set_property(${file} PROPERTY INCLUDE_DIRECTORIES
    "$<FILTER:${all_INCLUDE_DIRECTORIES},INCLUDE,.>")
  set_property(${file} PROPERTY COMPILE_OPTIONS -xcuda "$<TARGET_PROPERTY:CUCLAD_CUDA_FLAGS>"
    "$<$<NOT:$<STREQUAL:${definitions},>>:-Wno-macro-redefined;-D$<JOIN:${definitions},;-D>>"
    "$<$<NOT:$<STREQUAL:${options},>>:--nvcc-options=$<JOIN:${options},\t>>")
  set(${result} "${path}" PARENT_SCOPE)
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
