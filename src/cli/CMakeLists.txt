sheaf_layer(cli
  SOURCES
    command.cc
    commands.cc
    terminal.cc
  PUBLIC sheaf_model
  PRIVATE CLI11::CLI11)

# Parsing a few words needs no speed, and optimising CLI11 triples its compile time.
set_source_files_properties(command.cc PROPERTIES COMPILE_OPTIONS -O0)

add_executable(sheaf main.cc)
set_target_properties(sheaf PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(sheaf PRIVATE sheaf_cli)
if(NOT SHEAF_SANITIZE)
  target_link_libraries(sheaf PRIVATE PkgConfig::jemalloc)
endif()
