sheaf_layer(ops
  SOURCES credentials.cc keyring.cc metrics_page.cc monitor.cc
  PUBLIC sheaf_http sheaf_store
  PRIVATE absl::strings OpenSSL::Crypto PkgConfig::prometheus)
