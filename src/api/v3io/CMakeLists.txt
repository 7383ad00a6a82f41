# The console's files are a library of their own, so that a change to one recompiles nothing else.
set(console ${PROJECT_SOURCE_DIR}/console)
file(GLOB_RECURSE console_files CONFIGURE_DEPENDS
  ${console}/*.html ${console}/*.css ${console}/*.js ${console}/*.svg)
list(APPEND console_files ${PROJECT_SOURCE_DIR}/examples/data/accounts.csv)
set(embed ${PROJECT_SOURCE_DIR}/cmake/EmbedConsole.cmake)
add_custom_command(OUTPUT console_files.cc
  COMMAND ${CMAKE_COMMAND} -DROOT=${console} "-DFILES=${console_files}" -DOUTPUT=console_files.cc
    -P ${embed}
  DEPENDS ${console_files} ${embed}
  VERBATIM)
add_library(sheaf_console STATIC console_files.cc)
target_include_directories(sheaf_console PRIVATE ${PROJECT_SOURCE_DIR}/src)

sheaf_layer(v3io
  PUBLIC sheaf_serve
  PRIVATE sheaf_console sheaf_table absl::strings)
