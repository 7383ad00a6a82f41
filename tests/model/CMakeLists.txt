sheaf_test(model SOURCES model_test.cc)
