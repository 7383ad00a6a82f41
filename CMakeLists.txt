cmake_minimum_required(VERSION 3.25)
project(sheaf VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(SHEAF_SANITIZE "" CACHE STRING "Value for -fsanitize=, or empty for none")
option(SHEAF_FUZZ "Instrument the layers for libFuzzer, which needs Clang")

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# Lowest layer first. A folder's target links only targets above it in this list.
foreach(layer base model expr engine store table http serve api/v3io api/frames
              api/dynamodb terminal client mount import cli)
  add_subdirectory(src/${layer})
endforeach()

add_subdirectory(packaging)

enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
add_subdirectory(bench EXCLUDE_FROM_ALL)
