# cmake -DROOT=FOLDER -DFILES=LIST -DOUTPUT=FILE -P EmbedConsole.cmake
# Writes the C++ source that defines ConsoleFiles() of src/api/v3io/admin/console_files.h.
# A file is named by its path from ROOT, or by its last part if it lies elsewhere.

set(type.css "text/css; charset=utf-8")
set(type.csv "text/csv; charset=utf-8")
set(type.html "text/html; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")

foreach(path IN LISTS FILES)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${ROOT} OUTPUT_VARIABLE name)
  if(name MATCHES "^\\.\\./")
    cmake_path(GET path FILENAME name)
  endif()
  cmake_path(GET path EXTENSION LAST_ONLY extension)
  file(SIZE ${path} size)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND rows "      {\"${name}\", \"${type${extension}}\", {\"${bytes}\", ${size}}},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"api/v3io/admin/console_files.h\"

std::span<const sheaf::v3io::ConsoleFile> sheaf::v3io::ConsoleFiles() {
  static constexpr ConsoleFile kFiles[] = {
${rows}  };
  return kFiles;
}
")
