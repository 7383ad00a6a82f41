sheaf_layer(cli
  SOURCES
    arguments.cc
    backup_commands.cc
    check_command.cc
    command.cc
    commands.cc
    copy_commands.cc
    exact_numbers.cc
    io.cc
    item_commands.cc
    key_commands.cc
    man_page.cc
    mount_command.cc
    path_commands.cc
    plain_json.cc
    progress.cc
    row_printer.cc
    serve.cc
    serve_options.cc
    store_location.cc
    table_commands.cc
    terminal.cc
    transact_command.cc
    usage.cc
  PUBLIC sheaf_client sheaf_frames sheaf_rocks sheaf_v3io
  PRIVATE sheaf_expr sheaf_mongo sheaf_mount absl::strings absl::time CLI11::CLI11)

# Import, query and schema take from sheaf_table only its rules for schemas and names.
target_sources(sheaf_cli PRIVATE
  import/converter.cc import/csv_header.cc import/csv_rows.cc import/csv_splitter.cc
  import/csv_text.cc import/dates.cc import/file.cc import/import_command.cc import/importer.cc
  import/json_object_reader.cc import/json_rows.cc import/layout.cc import/line_reader.cc
  import/misfit.cc import/notation.cc import/numbers.cc import/reading.cc import/repeats.cc
  import/report.cc import/table_checks.cc import/uploader.cc
  tables/column_check.cc tables/csv_printer.cc tables/query_command.cc tables/schema_command.cc
  tables/stored_table.cc tables/suggest.cc)
target_link_libraries(sheaf_cli PRIVATE
  sheaf_table absl::flat_hash_map absl::flat_hash_set ${CSV_LIBRARY})

# Parsing a few words needs no speed, and optimising CLI11 triples its compile time.
set_source_files_properties(command.cc PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

add_executable(sheaf main.cc)
set_target_properties(sheaf PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(sheaf PRIVATE sheaf_cli)
if(NOT SHEAF_SANITIZE)
  target_link_libraries(sheaf PRIVATE PkgConfig::jemalloc)
endif()
