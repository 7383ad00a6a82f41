sheaf_layer(expr
  PUBLIC sheaf_model
  PRIVATE absl::flat_hash_map PkgConfig::re2)
