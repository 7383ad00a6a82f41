sheaf_test(engine
  SOURCES contract_test.cc full_disk_test.cc range_cache_test.cc recovery_test.cc rocks_test.cc
          settled_test.cc
  LIBRARIES sheaf_mongo sheaf_rocks)
