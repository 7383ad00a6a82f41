sheaf_test(serve SOURCES scheduler_test.cc working_memory_test.cc)
