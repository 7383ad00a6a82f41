find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(tl-expected CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(fuse REQUIRED IMPORTED_TARGET fuse3)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc_unsecure)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
pkg_search_module(mongoc REQUIRED IMPORTED_TARGET mongoc2 libmongoc-1.0)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET protobuf-lite)
pkg_check_modules(rapidjson REQUIRED RapidJSON)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(xxhash REQUIRED libxxhash)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

find_program(PROTOC protoc REQUIRED)

find_library(CSV_LIBRARY csv REQUIRED)

# RocksDB is linked statically, as its shared library pays for a lookup at each of its many calls
# to itself and to its counters. Its pkg-config file would force an older C++ standard.
find_library(ROCKSDB_ARCHIVE librocksdb.a REQUIRED)
set(ROCKSDB_LIBRARY ${ROCKSDB_ARCHIVE} bz2 lz4 snappy z zstd)
if(SHEAF_SANITIZE STREQUAL "thread")
  # tests/tsan.supp can tell RocksDB's accesses from ours only by its shared library.
  set(ROCKSDB_LIBRARY rocksdb)
endif()
