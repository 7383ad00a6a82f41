sheaf_layer(client
  SOURCES client.cc connection.cc endpoint.cc key_file.cc peer_user.cc reply.cc socket.cc
  PUBLIC sheaf_model
  PRIVATE Boost::headers OpenSSL::SSL pugixml::pugixml)
