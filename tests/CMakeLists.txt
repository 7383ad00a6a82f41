find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

# Test code is nearly all templates: optimising it costs minutes and gains nothing.
add_compile_options(-O0)

add_library(sheaf_test_support STATIC support/main.cc)
target_include_directories(sheaf_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(sheaf_test_support PUBLIC sheaf_base GTest::gmock GTest::gtest rapidcheck)
target_precompile_headers(sheaf_test_support PRIVATE
  ${SHEAF_COMMON_HEADERS} <random> <gmock/gmock.h> <rapidcheck.h>)

add_custom_target(unit_tests)

# sheaf_test(store SOURCES a_test.cc) defines store_test, which links sheaf_store and no higher layer.
function(sheaf_test layer)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${layer}_test ${ARG_SOURCES})
  target_link_libraries(${layer}_test PRIVATE sheaf_${layer} sheaf_test_support ${ARG_LIBRARIES})
  target_precompile_headers(${layer}_test REUSE_FROM sheaf_test_support)
  gtest_discover_tests(${layer}_test TEST_PREFIX ${layer}. DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
  add_dependencies(unit_tests ${layer}_test)
endfunction()

foreach(folder base model expr engine store table serve v3io client import faulty fuzz)
  add_subdirectory(${folder})
endforeach()
if(SHEAF_SANITIZE STREQUAL "thread")
  add_subdirectory(races)
endif()
