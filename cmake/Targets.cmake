add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(SHEAF_SANITIZE)
  add_compile_options(-fsanitize=${SHEAF_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SHEAF_SANITIZE})
endif()

# sheaf_layer(store SOURCES a.cc PUBLIC sheaf_engine PRIVATE spdlog::spdlog)
# Defines the library sheaf_store for the folder src/store.
function(sheaf_layer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(sheaf_${name} STATIC ${ARG_SOURCES})
  target_include_directories(sheaf_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(sheaf_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()
