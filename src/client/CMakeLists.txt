# A client takes from sheaf_store only the order of names.
sheaf_layer(client
  PUBLIC sheaf_model
  PRIVATE sheaf_store absl::strings absl::time
          Boost::headers OpenSSL::SSL pugixml::pugixml)
