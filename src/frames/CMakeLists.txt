set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/frames.pb.cc ${generated}/frames.pb.h
  COMMAND ${PROTOC} --cpp_out=${generated} -I ${CMAKE_CURRENT_SOURCE_DIR} frames.proto
  DEPENDS frames.proto)

sheaf_layer(frames
  SOURCES call_pool.cc frame_builder.cc frame_reader.cc grpc_routes.cc grpc_server.cc http_call.cc
          http_routes.cc json_requests.cc server.cc service.cc table_read.cc table_write.cc
          ${generated}/frames.pb.cc
  PUBLIC sheaf_ops sheaf_query
  PRIVATE absl::flat_hash_map PkgConfig::grpc PkgConfig::protobuf)
set_source_files_properties(${generated}/frames.pb.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# As a system header, generated code is left out of warnings and lints.
target_include_directories(sheaf_frames SYSTEM PRIVATE ${generated})
