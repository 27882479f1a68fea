add_library(clad MODULE Plugin.cpp)
target_link_libraries(clad PRIVATE cuclad-compiler)
set_target_properties(clad PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
