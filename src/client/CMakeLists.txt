sheaf_layer(client
  SOURCES client.cc connection.cc endpoint.cc reply.cc
  PUBLIC sheaf_model
  PRIVATE Boost::headers pugixml::pugixml)
