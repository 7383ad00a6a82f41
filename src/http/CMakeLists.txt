sheaf_layer(http
  SOURCES capacity.cc connection.cc event_loop.cc message.cc relay.cc request_parser.cc server.cc
          stream.cc tls.cc
  PUBLIC sheaf_base
  PRIVATE Boost::headers OpenSSL::SSL)
