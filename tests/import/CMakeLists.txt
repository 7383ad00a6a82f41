sheaf_test(import SOURCES sorter_test.cc)
