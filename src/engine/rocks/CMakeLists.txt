sheaf_layer(rocks
  PUBLIC sheaf_engine
  PRIVATE absl::flat_hash_set Boost::headers ${ROCKSDB_LIBRARY} lz4 PkgConfig::isal)
# See log_checksum.cc.
target_link_options(sheaf_rocks INTERFACE LINKER:--wrap=_ZN7rocksdb6crc32c6ExtendEjPKcm)
