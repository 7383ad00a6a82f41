sheaf_layer(engine
  SOURCES engine.cc pending_writes.cc watch_list.cc
  PUBLIC sheaf_base)
add_subdirectory(mongo)
add_subdirectory(rocks)
