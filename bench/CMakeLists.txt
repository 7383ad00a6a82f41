set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(bench_tools tools.cc)
# The server's allocator, so that the bare iterator has every advantage that the server has.
target_link_libraries(bench_tools PRIVATE sheaf_rocks ${ROCKSDB_LIBRARY} PkgConfig::jemalloc)
target_link_options(bench_tools PRIVATE LINKER:--no-as-needed)

add_executable(guard_cost guard_cost.cc)
target_link_libraries(guard_cost PRIVATE sheaf_rocks sheaf_serve)

add_library(load_plan STATIC load/plan.cc)
target_include_directories(load_plan PUBLIC .)
target_link_libraries(load_plan PUBLIC fmt::fmt OpenSSL::Crypto)

add_executable(socket_load load/socket_load.cc)
target_link_libraries(socket_load PRIVATE load_plan)

add_executable(mongo_load load/mongo_load.cc)
target_link_libraries(mongo_load PRIVATE load_plan PkgConfig::mongoc Threads::Threads)
