sheaf_test(table SOURCES plan_test.cc tables_test.cc
  LIBRARIES sheaf_rocks)
