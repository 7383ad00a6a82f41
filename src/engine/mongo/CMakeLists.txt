sheaf_layer(mongo
  PUBLIC sheaf_engine
  PRIVATE PkgConfig::mongoc)
# libbson's types carry alignment attributes, which templates drop and do not need.
target_compile_options(sheaf_mongo PRIVATE -Wno-ignored-attributes)
