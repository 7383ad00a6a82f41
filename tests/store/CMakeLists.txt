sheaf_test(store SOURCES concurrency_test.cc forged_test.cc format_test.cc model_test.cc space_test.cc)
