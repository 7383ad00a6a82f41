add_executable(sheaf_faulty faulty_disk.cc main.cc)
set_target_properties(sheaf_faulty PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(sheaf_faulty PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(sheaf_faulty PRIVATE sheaf_cli ${ROCKSDB_LIBRARY})
