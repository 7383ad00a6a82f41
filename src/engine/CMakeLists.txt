sheaf_layer(engine
  SOURCES
    engine.cc pending_writes.cc
    mongo/attempt.cc mongo/bson.cc mongo/cluster.cc mongo/fence.cc mongo/format_mark.cc
    mongo/group_queue.cc mongo/inspection.cc mongo/latest_reads.cc mongo/layout.cc
    mongo/membership.cc mongo/mongo_engine.cc mongo/reads.cc mongo/session.cc
    mongo/session_fences.cc mongo/setup.cc mongo/shard_map.cc
    rocks/block_watch.cc rocks/cached_cursor.cc rocks/cursors.cc rocks/data_folder.cc
    rocks/disk_room.cc rocks/guarded_disk.cc rocks/inspection.cc rocks/local_files.cc
    rocks/log_padding.cc rocks/log_syncer.cc rocks/options.cc rocks/range_cache.cc
    rocks/rocks_engine.cc rocks/row_cache.cc rocks/session.cc rocks/sync_mark.cc
  PUBLIC sheaf_base
  PRIVATE absl::flat_hash_set Boost::headers PkgConfig::mongoc ${ROCKSDB_LIBRARY})
# libbson's types carry alignment attributes, which templates drop and do not need.
target_compile_options(sheaf_engine PRIVATE -Wno-ignored-attributes)
