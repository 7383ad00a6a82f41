sheaf_layer(table
  PUBLIC sheaf_store absl::flat_hash_map
  PRIVATE absl::inlined_vector absl::strings absl::time)
