sheaf_layer(engine
  SOURCES engine.cc rocks/cursors.cc rocks/data_folder.cc rocks/log_syncer.cc rocks/options.cc
          rocks/rocks_engine.cc rocks/row_cache.cc rocks/session.cc
  PUBLIC sheaf_base
  PRIVATE absl::flat_hash_set Boost::headers ${ROCKSDB_LIBRARY})
