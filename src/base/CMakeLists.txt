sheaf_layer(base
  PUBLIC fmt::fmt tl::expected absl::function_ref Threads::Threads
  PRIVATE absl::strings absl::time simdjson::simdjson spdlog::spdlog)
target_compile_definitions(sheaf_base PUBLIC SHEAF_VERSION="${PROJECT_VERSION}")
