set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/frames.pb.cc ${generated}/frames.pb.h
  COMMAND ${PROTOC} --cpp_out=${generated} -I ${CMAKE_CURRENT_SOURCE_DIR} frames.proto
  DEPENDS frames.proto)

sheaf_layer(frames
  PUBLIC sheaf_serve sheaf_table
  PRIVATE absl::flat_hash_map PkgConfig::grpc PkgConfig::protobuf)
target_sources(sheaf_frames PRIVATE ${generated}/frames.pb.cc)
set_source_files_properties(${generated}/frames.pb.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# As a system header, generated code is left out of warnings and lints.
target_include_directories(sheaf_frames SYSTEM PRIVATE ${generated})
