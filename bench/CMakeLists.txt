add_executable(bench_tools tools.cc)
set_target_properties(bench_tools PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# The server's allocator, so that the bare iterator has every advantage that the server has.
target_link_libraries(bench_tools PRIVATE sheaf_engine ${ROCKSDB_LIBRARY} PkgConfig::jemalloc)
target_link_options(bench_tools PRIVATE LINKER:--no-as-needed)

add_executable(mongo_load mongo_load.cc)
set_target_properties(mongo_load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(mongo_load PRIVATE fmt::fmt PkgConfig::mongoc Threads::Threads)

add_executable(guard_cost guard_cost.cc)
set_target_properties(guard_cost PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(guard_cost PRIVATE sheaf_ops)
