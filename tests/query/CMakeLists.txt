sheaf_test(query SOURCES plan_test.cc tables_test.cc)
