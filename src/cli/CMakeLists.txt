file(GLOB sources CONFIGURE_DEPENDS commands/*.cc framework/*.cc output/*.cc)
sheaf_layer(cli
  SOURCES ${sources}
  PUBLIC sheaf_client sheaf_frames sheaf_rocks sheaf_v3io
  PRIVATE sheaf_dynamodb sheaf_import sheaf_mongo sheaf_mount sheaf_terminal absl::strings absl::time CLI11::CLI11)

# CLI11 takes long to compile, so it gets a core of its own. It must be optimised all the same: the
# linker keeps one copy of each inline function for the whole program, and may take this file's.
set_source_files_properties(framework/command.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(sheaf main.cc)
set_target_properties(sheaf PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(sheaf PRIVATE sheaf_cli)
if(NOT SHEAF_SANITIZE)
  target_link_libraries(sheaf PRIVATE PkgConfig::jemalloc)
endif()
