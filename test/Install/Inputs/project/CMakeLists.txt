# A user's project, built with whatever C++ compiler the machine has.
cmake_minimum_required(VERSION 3.22)
project(waves LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 11)
add_compile_options(-Wall -Werror)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(cuclad GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(cuclad)
else()
  find_package(cuclad 0.1 REQUIRED)
endif()

add_executable(plain plain.cpp)
cuclad_enable(plain)

add_library(wave-sim STATIC wave.cu)
cuclad_enable(wave-sim SIMULATOR)
add_executable(on-sim main.cpp)
target_link_libraries(on-sim wave-sim)

# The call may come before the sources and the properties.
add_library(wave-gpu STATIC)
cuclad_enable(wave-gpu)
target_sources(wave-gpu PRIVATE wave.cu)
set_target_properties(wave-gpu PROPERTIES CUDA_ARCHITECTURES 75)
add_executable(on-gpu main.cpp)
target_link_libraries(on-gpu PRIVATE wave-gpu)
