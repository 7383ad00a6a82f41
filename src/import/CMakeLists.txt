# An import takes from sheaf_table and sheaf_store only their rules for schemas and names.
sheaf_layer(import
  PUBLIC sheaf_client sheaf_table sheaf_terminal
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::strings absl::time
          PkgConfig::re2 ZLIB::ZLIB ${CSV_LIBRARY})
