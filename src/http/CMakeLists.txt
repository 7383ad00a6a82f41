sheaf_layer(http
  PUBLIC sheaf_base
  PRIVATE Boost::headers OpenSSL::SSL)
