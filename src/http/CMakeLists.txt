sheaf_layer(http
  SOURCES connection.cc message.cc request_parser.cc server.cc
  PUBLIC sheaf_base
  PRIVATE Boost::headers)
