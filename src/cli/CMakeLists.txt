sheaf_layer(cli
  SOURCES
    arguments.cc
    command.cc
    commands.cc
    copy_commands.cc
    io.cc
    item_commands.cc
    path_commands.cc
    plain_json.cc
    row_printer.cc
    table_commands.cc
    terminal.cc
    transact_command.cc
  PUBLIC sheaf_client
  PRIVATE sheaf_expr absl::time CLI11::CLI11)

# Parsing a few words needs no speed, and optimising CLI11 triples its compile time.
set_source_files_properties(command.cc PROPERTIES COMPILE_OPTIONS -O0)

add_executable(sheaf main.cc)
set_target_properties(sheaf PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(sheaf PRIVATE sheaf_cli)
if(NOT SHEAF_SANITIZE)
  target_link_libraries(sheaf PRIVATE PkgConfig::jemalloc)
endif()
