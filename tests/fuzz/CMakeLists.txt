# Any build can compile and lint the targets. Linking them takes the preset asan.
add_library(fuzz_targets OBJECT
  main.cc site.cc
  backups.cc expressions.cc frames.cc imports.cc records.cc requests.cc rows.cc sealed.cc texts.cc)
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(fuzz_targets PRIVATE TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
target_compile_options(fuzz_targets PRIVATE ${SHEAF_COVERAGE})
target_link_libraries(fuzz_targets PUBLIC sheaf_client sheaf_frames sheaf_rocks sheaf_v3io absl::strings)

if(SHEAF_FUZZ)
  target_precompile_headers(fuzz_targets REUSE_FROM common_headers)

  # The command line's parsers alone: its commands and the mount would take far longer to build.
  set(parsers
    import/converter.cc import/csv_header.cc import/csv_rows.cc import/csv_splitter.cc
    import/csv_text.cc import/dates.cc import/file.cc import/importer.cc
    import/json_object_reader.cc import/json_rows.cc import/layout.cc import/line_reader.cc
    import/misfit.cc import/notation.cc import/numbers.cc import/reading.cc import/repeats.cc
    import/uploader.cc
    exact_numbers.cc plain_json.cc progress.cc tables/suggest.cc terminal.cc)
  list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/src/cli/)
  add_executable(sheaf_fuzz ${parsers})
  set_target_properties(sheaf_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_compile_options(sheaf_fuzz PRIVATE ${SHEAF_COVERAGE})
  target_precompile_headers(sheaf_fuzz REUSE_FROM common_headers)
  target_link_options(sheaf_fuzz PRIVATE -fsanitize=fuzzer)
  target_link_libraries(sheaf_fuzz PRIVATE fuzz_targets absl::flat_hash_set absl::time ${CSV_LIBRARY})
endif()
