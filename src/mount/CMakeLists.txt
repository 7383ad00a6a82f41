sheaf_layer(mount
  PUBLIC sheaf_client
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::synchronization PkgConfig::fuse)
target_compile_definitions(sheaf_mount PRIVATE FUSE_USE_VERSION=312)
