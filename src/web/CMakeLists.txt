# The console's files are a library of their own, so that a change to one recompiles nothing else.
set(console ${PROJECT_SOURCE_DIR}/console)
file(GLOB console_files CONFIGURE_DEPENDS
  ${console}/*.html ${console}/*.css ${console}/*.js ${console}/*.svg)
list(APPEND console_files ${PROJECT_SOURCE_DIR}/examples/data/accounts.csv)
set(embed ${PROJECT_SOURCE_DIR}/cmake/EmbedConsole.cmake)
add_custom_command(OUTPUT console_files.cc
  COMMAND ${CMAKE_COMMAND} "-DFILES=${console_files}" -DOUTPUT=console_files.cc -P ${embed}
  DEPENDS ${console_files} ${embed}
  VERBATIM)
add_library(sheaf_console STATIC console_files.cc)
target_include_directories(sheaf_console PRIVATE ${PROJECT_SOURCE_DIR}/src)

sheaf_layer(web
  SOURCES
    decoder.cc directory_functions.cc errors.cc item_functions.cc key_functions.cc
    listings.cc members.cc objects.cc operation_functions.cc operations.cc ranges.cc request.cc
    routes.cc scan_reply.cc service.cc status_pages.cc times.cc
    column_blocks.cc console.cc
    file_functions.cc query_functions.cc schema_functions.cc schema_member.cc write_rows.cc
  PUBLIC sheaf_ops
  PRIVATE sheaf_console sheaf_query)
