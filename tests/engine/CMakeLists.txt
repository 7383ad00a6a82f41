sheaf_test(engine SOURCES contract_test.cc rocks_test.cc ../faulty/power_cut.cc
           LIBRARIES ${ROCKSDB_LIBRARY})
