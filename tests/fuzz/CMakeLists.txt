# Any build can compile and lint the targets. Linking them takes the preset asan.
add_library(fuzz_targets OBJECT
  main.cc site.cc
  backups.cc blocks.cc chunks.cc dynamodb.cc expressions.cc frames.cc imports.cc keys.cc
  records.cc requests.cc rows.cc sealed.cc texts.cc)
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(fuzz_targets PRIVATE TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
target_compile_options(fuzz_targets PRIVATE ${SHEAF_COVERAGE})
target_link_libraries(fuzz_targets PUBLIC sheaf_dynamodb sheaf_frames sheaf_import sheaf_rocks sheaf_v3io absl::strings)

if(SHEAF_FUZZ)
  target_precompile_headers(fuzz_targets REUSE_FROM common_headers)

  add_executable(sheaf_fuzz)
  set_target_properties(sheaf_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_options(sheaf_fuzz PRIVATE -fsanitize=fuzzer)
  target_link_libraries(sheaf_fuzz PRIVATE fuzz_targets)
endif()
