sheaf_layer(web
  SOURCES
    access.cc decoder.cc directory_functions.cc errors.cc functions.cc item_functions.cc
    listings.cc members.cc objects.cc operation_functions.cc operations.cc request.cc
    scan_reply.cc service.cc times.cc
    column_blocks.cc
    file_functions.cc query_functions.cc schema_functions.cc schema_member.cc write_rows.cc
  PUBLIC sheaf_http sheaf_store
  PRIVATE sheaf_query)
