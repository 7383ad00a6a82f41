add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(SHEAF_SANITIZE)
  add_compile_options(-fsanitize=${SHEAF_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SHEAF_SANITIZE})
endif()
if(SHEAF_FUZZ)
  # Without inlining, a frame on the heap for each call makes the tests take half as long again.
  add_compile_options(-fsanitize-address-use-after-return=never)
  set(SHEAF_COVERAGE -fsanitize=fuzzer-no-link
                     -fsanitize-coverage-allowlist=${PROJECT_SOURCE_DIR}/tests/fuzz/covered.txt)
endif()

# Each target compiles as one file, which makes builds and clang-tidy several times quicker. So a
# private name must be unique within its layer.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
# GCC then takes each source for a header, where a private type in a class would be a mistake.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# sheaf_layer(store SOURCES a.cc PUBLIC sheaf_engine PRIVATE spdlog::spdlog)
# Defines the library sheaf_store for the folder src/store.
function(sheaf_layer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(sheaf_${name} STATIC ${ARG_SOURCES})
  target_include_directories(sheaf_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(sheaf_${name} PRIVATE ${SHEAF_COVERAGE})
  target_link_libraries(sheaf_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()
