sheaf_test(engine
  SOURCES batcher_test.cc contract_test.cc full_disk_test.cc range_cache_test.cc recovery_test.cc
          rocks_test.cc settled_test.cc write_buffer_test.cc
  LIBRARIES sheaf_mongo sheaf_rocks PkgConfig::mongoc)
set_source_files_properties(batcher_test.cc PROPERTIES COMPILE_OPTIONS -Wno-ignored-attributes)
