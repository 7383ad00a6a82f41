sheaf_layer(web
  SOURCES
    decoder.cc directory_functions.cc errors.cc item_functions.cc key_functions.cc
    listings.cc members.cc objects.cc operation_functions.cc operations.cc request.cc
    routes.cc scan_reply.cc service.cc status_pages.cc times.cc
    column_blocks.cc
    file_functions.cc query_functions.cc schema_functions.cc schema_member.cc write_rows.cc
  PUBLIC sheaf_ops
  PRIVATE sheaf_query)
