sheaf_test(v3io SOURCES concurrency_test.cc times_test.cc LIBRARIES sheaf_client sheaf_rocks)
