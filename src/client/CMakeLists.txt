sheaf_layer(client
  PUBLIC sheaf_model
  PRIVATE Boost::headers OpenSSL::SSL pugixml::pugixml)
