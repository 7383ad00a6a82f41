sheaf_test(engine SOURCES contract_test.cc rocks_test.cc)
