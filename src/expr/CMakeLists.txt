sheaf_layer(expr
  PUBLIC sheaf_model
  PRIVATE absl::flat_hash_map PkgConfig::re2)
target_compile_options(sheaf_expr PRIVATE -Wno-switch-enum)
