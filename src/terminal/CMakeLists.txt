sheaf_layer(terminal
  PUBLIC sheaf_base)
