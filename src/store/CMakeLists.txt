sheaf_layer(store
  PUBLIC sheaf_engine sheaf_expr sheaf_model
  PRIVATE absl::inlined_vector absl::time PkgConfig::zstd)
