sheaf_layer(dynamodb
  PUBLIC sheaf_serve
  PRIVATE sheaf_table absl::inlined_vector absl::strings absl::time OpenSSL::Crypto ZLIB::ZLIB)
# A switch over the kinds of Term, or the codes of errors, takes a few of them.
target_compile_options(sheaf_dynamodb PRIVATE -Wno-switch-enum)
