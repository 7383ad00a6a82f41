sheaf_layer(model
  PUBLIC sheaf_base
  PRIVATE absl::time Boost::headers)
