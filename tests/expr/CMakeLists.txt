sheaf_test(expr SOURCES allocations.cc language_test.cc property_test.cc resources_test.cc
                        documents_test.cc dynamodb_test.cc)
target_compile_definitions(expr_test PRIVATE CASES_FILE="${CMAKE_CURRENT_SOURCE_DIR}/cases.jsonl")
