sheaf_layer(client
  PUBLIC sheaf_model
  PRIVATE sheaf_expr absl::strings absl::time Boost::headers OpenSSL::SSL pugixml::pugixml)
