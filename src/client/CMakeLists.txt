# A client takes from sheaf_expr only the layout of arrays, and from sheaf_store the order of names.
sheaf_layer(client
  PUBLIC sheaf_model
  PRIVATE sheaf_expr sheaf_store absl::strings absl::time
          Boost::headers OpenSSL::SSL pugixml::pugixml)
