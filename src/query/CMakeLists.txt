sheaf_layer(query
  SOURCES cells.cc deletion.cc filter_check.cc overwrite.cc
          inference.cc partitions.cc piece_queue.cc pieces.cc plan.cc pruner.cc reader.cc
          row_layout.cc row_template.cc row_writer.cc schema.cc schema_file.cc spelling.cc splits.cc
  PUBLIC sheaf_store
  PRIVATE absl::inlined_vector absl::time)
