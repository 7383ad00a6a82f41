sheaf_test(client SOURCES endpoint_test.cc peer_user_test.cc)
