sheaf_test(model SOURCES model_test.cc values_test.cc)
