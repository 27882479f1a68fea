# cuclad_generate(<target> <source> [FUNCTION <f> [WRT <x,y>] [NAME <name>]]...)
#
# Makes <target> compile cuclad-gen's output in place of <source>, with whatever
# compiler it has. docs/nvcc.md has an example.
function(cuclad_generate target source)
  get_target_property(target_folder ${target} SOURCE_DIR)
  if(NOT target_folder STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    message(FATAL_ERROR "Call cuclad_generate in the folder that defines ${target}")
  endif()

  set(requests "")
  set(rest ${ARGN})
  while(NOT "${rest}" STREQUAL "")
    list(POP_FRONT rest keyword value)
    if(NOT keyword MATCHES "^(FUNCTION|WRT|NAME)$" OR NOT DEFINED value)
      message(FATAL_ERROR
        "cuclad_generate expects FUNCTION, WRT or NAME with one value, not '${keyword}'")
    endif()
    string(TOLOWER "--${keyword}" option)
    list(APPEND requests "${option}=${value}")
  endwhile()

  cmake_path(ABSOLUTE_PATH source NORMALIZE)
  cmake_path(GET source STEM LAST_ONLY stem)
  cmake_path(GET source EXTENSION LAST_ONLY extension)
  # Each configuration has flags of its own, and so its own output.
  set(base "${CMAKE_CURRENT_BINARY_DIR}/${target}.cuclad")
  set(folder "${base}")
  set(folders "${base}")
  get_property(has_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(has_configurations)
    set(folder "${base}/$<CONFIG>")
    list(TRANSFORM CMAKE_CONFIGURATION_TYPES PREPEND "${base}/" OUTPUT_VARIABLE folders)
  endif()
  set(name "${stem}_grad${extension}")
  set(output "${folder}/${name}")
  set(header "")
  if(requests)
    set(header "${folder}/${stem}_grad.h")
  endif()

  foreach(each IN LISTS folders)
    file(MAKE_DIRECTORY "${each}")
    foreach(property LANGUAGE COMPILE_DEFINITIONS COMPILE_FLAGS COMPILE_OPTIONS
        INCLUDE_DIRECTORIES)
      get_source_file_property(value "${source}" ${property})
      if(value)
        set_property(SOURCE "${each}/${name}" PROPERTY ${property} "${value}")
      endif()
    endforeach()
    # It undefines the input's macros, and each output has its own entries.
    set_source_files_properties("${each}/${name}" PROPERTIES
      SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
  endforeach()

  # The flags come from the output's own command. CMake writes the list anew
  # whenever it runs, so a copy tells when it has changed.
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS ON)
  set(commands "${folder}/${stem}_commands.json")
  add_custom_command(OUTPUT "${commands}"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different
      "${CMAKE_BINARY_DIR}/compile_commands.json" "${commands}"
    DEPENDS "${CMAKE_BINARY_DIR}/compile_commands.json"
    COMMENT "" VERBATIM)
  add_custom_command(OUTPUT "${output}" BYPRODUCTS ${header}
    COMMAND cuclad::cuclad-gen "${source}" ${requests} -o "${output}"
      -p "${commands}" --depfile "${output}.d"
    DEPENDS "${source}" "${commands}" cuclad::cuclad-gen cuclad::compiler
    DEPFILE "${output}.d"
    COMMENT "Generating the gradients of ${stem}${extension}" VERBATIM)

  # Only this target must leave the input out.
  get_target_property(listed ${target} SOURCES)
  set(kept "")
  foreach(each IN LISTS listed)
    cmake_path(ABSOLUTE_PATH each NORMALIZE OUTPUT_VARIABLE whole)
    if(each AND NOT whole STREQUAL source)
      list(APPEND kept "${each}")
    endif()
  endforeach()
  set_property(TARGET ${target} PROPERTY SOURCES ${kept} "${output}" ${header})
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  # Not by linking, as a target may use only one form of target_link_libraries.
  target_include_directories(${target} PRIVATE
    "$<TARGET_PROPERTY:cuclad::headers,INTERFACE_INCLUDE_DIRECTORIES>")
  target_compile_features(${target} PRIVATE cxx_std_17)
  if(CMAKE_CUDA_COMPILER_LOADED)
    target_compile_features(${target} PRIVATE cuda_std_17)
  endif()
endfunction()
