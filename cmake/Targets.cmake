add_compile_options(-pthread -Wall -Wextra -Wswitch-enum -Wno-missing-field-initializers)
if(SHEAF_SANITIZE)
  add_compile_options(-fsanitize=${SHEAF_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SHEAF_SANITIZE})
endif()
if(SHEAF_FUZZ)
  # Without inlining, a frame on the heap for each call makes the tests take half as long again.
  add_compile_options(-fsanitize-address-use-after-return=never)
  add_compile_options(-fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/tests/ubsan.ignore)
  set(SHEAF_COVERAGE -fsanitize=fuzzer-no-link
                     -fsanitize-coverage-allowlist=${PROJECT_SOURCE_DIR}/tests/fuzz/covered.txt)
endif()

# Each target compiles as one file, which makes builds and clang-tidy several times quicker. So a
# private name must be unique within its layer.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
# GCC then takes each source for a header, where a private type in a class would be a mistake.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# Most targets include these, and would spend a third of their compile time on them. Targets that
# share a precompiled header must have the same compiler options.
set(SHEAF_COMMON_HEADERS
  algorithm array atomic charconv chrono cmath condition_variable deque filesystem functional future
  map memory mutex optional set span string thread unordered_map vector
  absl/functional/function_ref.h fmt/format.h tl/expected.hpp)
list(TRANSFORM SHEAF_COMMON_HEADERS REPLACE ".+" "<\\0>")
file(CONFIGURE OUTPUT empty.cc CONTENT "")
add_library(common_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
target_precompile_headers(common_headers PRIVATE ${SHEAF_COMMON_HEADERS})
target_compile_options(common_headers PRIVATE ${SHEAF_COVERAGE})
target_link_libraries(common_headers PRIVATE absl::function_ref fmt::fmt tl::expected)

# A program takes from an archive only what it uses, and `sheaf` links every layer. So this target
# links each whole archive with just the libraries that it declares.
add_custom_target(layer_links)
file(CONFIGURE OUTPUT empty_main.cc CONTENT "int main() {}\n")

# sheaf_layer(store PUBLIC sheaf_engine PRIVATE spdlog::spdlog)
# Defines the library sheaf_store from SOURCES, or else from all that lies in and below its folder.
function(sheaf_layer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  if(NOT ARG_SOURCES)
    file(GLOB_RECURSE ARG_SOURCES CONFIGURE_DEPENDS *.cc)
  endif()
  add_library(sheaf_${name} STATIC ${ARG_SOURCES})
  target_include_directories(sheaf_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(sheaf_${name} PRIVATE ${SHEAF_COVERAGE})
  target_precompile_headers(sheaf_${name} REUSE_FROM common_headers)
  target_link_libraries(sheaf_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})

  add_executable(link_${name} EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty_main.cc)
  set_target_properties(link_${name} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(link_${name} PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,sheaf_${name}>)
  add_dependencies(layer_links link_${name})
endfunction()
