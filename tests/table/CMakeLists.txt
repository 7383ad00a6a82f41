sheaf_test(table SOURCES index_read_test.cc plan_test.cc tables_test.cc
  LIBRARIES sheaf_rocks)
