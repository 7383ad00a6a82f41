sheaf_test(client SOURCES endpoint_test.cc)
