sheaf_layer(table
  PUBLIC sheaf_store
  PRIVATE absl::inlined_vector absl::time)
