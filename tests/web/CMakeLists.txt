sheaf_test(web SOURCES concurrency_test.cc LIBRARIES sheaf_client)
