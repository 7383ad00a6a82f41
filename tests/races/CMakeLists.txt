# What lets ThreadSanitizer tell our races from RocksDB's ordinary work, and the proof that it does.
add_library(visible_locks OBJECT visible_locks.cc)
target_link_libraries(sheaf_test_support INTERFACE $<TARGET_OBJECTS:visible_locks>)
add_dependencies(sheaf_test_support visible_locks)
target_link_options(sheaf_test_support INTERFACE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/private_templates.map)

add_executable(planted_races planted_races.cc)
target_link_libraries(planted_races PRIVATE sheaf_rocks sheaf_test_support)
target_precompile_headers(planted_races REUSE_FROM sheaf_test_support)
gtest_discover_tests(planted_races TEST_PREFIX races. DISCOVERY_TIMEOUT 60)
