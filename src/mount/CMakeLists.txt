sheaf_layer(mount
  SOURCES
    attribute_guard.cc file.cc file_system.cc listing.cc mount.cc operations.cc read_ahead.cc
    server.cc tree.cc
  PUBLIC sheaf_client
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::synchronization PkgConfig::fuse)
target_compile_definitions(sheaf_mount PRIVATE FUSE_USE_VERSION=312)
