sheaf_layer(model
  SOURCES attributes.cc item.cc names.cc path.cc projection.cc value.cc value_json.cc
  PUBLIC sheaf_base)
