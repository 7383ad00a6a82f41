sheaf_layer(engine
  PUBLIC sheaf_base
  PRIVATE absl::flat_hash_set Boost::headers PkgConfig::mongoc ${ROCKSDB_LIBRARY})
# libbson's types carry alignment attributes, which templates drop and do not need.
target_compile_options(sheaf_engine PRIVATE -Wno-ignored-attributes)
