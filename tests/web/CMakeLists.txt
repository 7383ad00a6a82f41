sheaf_test(web SOURCES concurrency_test.cc times_test.cc LIBRARIES sheaf_client)
