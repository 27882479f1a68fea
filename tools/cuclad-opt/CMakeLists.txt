add_executable(cuclad-opt Main.cpp Options.cpp Session.cpp)
target_link_libraries(cuclad-opt PRIVATE cuclad-compiler LLVMSupport)
target_link_options(cuclad-opt PRIVATE LINKER:--as-needed,--gc-sections)
