sheaf_test(store
  SOURCES alteration_test.cc concurrency_test.cc copy_test.cc forged_test.cc format_test.cc
    jobs_test.cc keys_test.cc model_test.cc moments_test.cc space_test.cc streams_test.cc waiting_test.cc
  LIBRARIES sheaf_rocks)
