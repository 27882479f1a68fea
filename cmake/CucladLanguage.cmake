# What a target's properties say under $<COMPILE_LANGUAGE:CUDA>. CMake cannot be
# asked, as it takes the sources for C++, and CUDA need not be enabled at all.

# Sets ${result} to those entries of a property's value that depend on the
# language, with that taken to be CUDA.
function(_cuclad_entries_for_cuda result value)
  set(found "")
  set(entry "")
  foreach(piece IN LISTS value)
    # A generator expression may have semicolons in it.
    list(APPEND entry "${piece}")
    string(REGEX MATCHALL "[$]<" opened "${entry}")
    string(REGEX MATCHALL ">" closed "${entry}")
    list(LENGTH opened opened)
    list(LENGTH closed closed)
    if(opened GREATER closed)
      continue()
    elseif(entry MATCHES "[$]<COMPILE_LANG")
      list(APPEND found "${entry}")
    endif()
    set(entry "")
  endforeach()
  _cuclad_for_cuda(found "${found}")
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

function(_cuclad_for_cuda result value)
  set(vendor NVIDIA)
  if(CMAKE_CUDA_COMPILER_ID)
    set(vendor "${CMAKE_CUDA_COMPILER_ID}")
  endif()
  string(REPLACE "$<COMPILE_LANGUAGE>" CUDA value "${value}")
  string(REGEX REPLACE "[$]<COMPILE_LANGUAGE:([^>]*,)?CUDA(,[^>]*)?>" 1 value "${value}")
  string(REGEX REPLACE "[$]<COMPILE_LANG_AND_ID:CUDA,([^>]*,)?${vendor}(,[^>]*)?>" 1
    value "${value}")
  string(REGEX REPLACE "[$]<COMPILE_LANG(UAGE|_AND_ID):[^>]*>" 0 value "${value}")
  set(${result} "${value}" PARENT_SCOPE)
endfunction()

# An imported target cannot be seen from the folders above its own, so what was
# read of it is kept. ${result} is empty for a name that was never a target.
function(_cuclad_read result target property)
  if(TARGET ${target})
    get_property(value TARGET ${target} PROPERTY ${property})
    set_property(GLOBAL PROPERTY "_cuclad_${property}_${target}" "${value}")
  endif()
  get_property(value GLOBAL PROPERTY "_cuclad_${property}_${target}")
  set(${result} "${value}" PARENT_SCOPE)
endfunction()

# Sets ${result} to the entries of ${property} that ${target} has, or gets
# from what it links. ${prefix} is INTERFACE_ for the latter.
function(_cuclad_inherit result target prefix property)
  # Many paths may lead to one target, and some in circles.
  set(memo "_cuclad_${walk}_${prefix}${property}_${target}")
  get_property(state GLOBAL PROPERTY ${memo} SET)
  if(state)
    get_property(found GLOBAL PROPERTY ${memo})
    set(${result} "${found}" PARENT_SCOPE)
    return()
  endif()
  set_property(GLOBAL PROPERTY ${memo} "")

  _cuclad_read(value ${target} ${prefix}${property})
  _cuclad_entries_for_cuda(found "${value}")
  _cuclad_read(links ${target} ${prefix}LINK_LIBRARIES)
  # These can be evaluated only for a link.
  string(REPLACE "$<LINK_ONLY:" "$<0:" links "${links}")
  string(REGEX REPLACE "[$]<LINK_(LIBRARY|GROUP):[^,]*," "$<1:" links "${links}")
  string(REGEX REPLACE "[$]<LINK_LANG[^>]*>" 0 links "${links}")
  string(REGEX MATCHALL "[A-Za-z0-9_.+-]+(::[A-Za-z0-9_.+-]+)*" names "${links}")
  list(REMOVE_DUPLICATES names)
  foreach(name IN LISTS names)
    _cuclad_inherit(more "${name}" INTERFACE_ ${property})
    if(NOT more STREQUAL "")
      list(APPEND found "$<$<IN_LIST:${name},${links}>:${more}>")
    endif()
  endforeach()
  set_property(GLOBAL PROPERTY ${memo} "${found}")
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# Sets the target's CUCLAD_<property>. ${walk} names the occasion: this is done at
# the end of its folder, and again when all targets are complete.
function(_cuclad_collect_for_cuda target walk)
  set(walk "${walk}_${target}")
  foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
    _cuclad_inherit(found ${target} "" ${property})
    _cuclad_split_shell(found "${found}")
    set_property(TARGET ${target} PROPERTY CUCLAD_${property} "${found}")
  endforeach()
endfunction()

# "SHELL:-a b" stands for two words.
function(_cuclad_split_shell result value)
  while(value MATCHES "^(.*)SHELL:([^;]*)(.*)$")
    string(REPLACE " " ";" words "${CMAKE_MATCH_2}")
    set(value "${CMAKE_MATCH_1}${words}${CMAKE_MATCH_3}")
  endwhile()
  set(${result} "${value}" PARENT_SCOPE)
endfunction()
