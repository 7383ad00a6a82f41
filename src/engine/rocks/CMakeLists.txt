sheaf_layer(rocks
  PUBLIC sheaf_engine
  PRIVATE absl::flat_hash_set Boost::headers ${ROCKSDB_LIBRARY} lz4)
