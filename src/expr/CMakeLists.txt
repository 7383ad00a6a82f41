sheaf_layer(expr
  PUBLIC sheaf_model
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::strings PkgConfig::re2)
# Each switch over the sixty kinds of Op takes a few of them. Those over types of value have no
# default, so -Wswitch checks them.
target_compile_options(sheaf_expr PRIVATE -Wno-switch-enum)
