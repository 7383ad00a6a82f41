sheaf_layer(serve
  PUBLIC sheaf_http sheaf_store
  PRIVATE absl::strings OpenSSL::Crypto PkgConfig::prometheus)
