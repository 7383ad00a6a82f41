sheaf_layer(model
  PUBLIC sheaf_base)
