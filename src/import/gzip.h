#pragma once

#include "base/result.h"
#include "import/file.h"

namespace sheaf::importing {

Result<bool> IsGzip(const File& file);

// A scratch file with what `file` holds. That may be several files of gzip, joined as by `cat`.
Result<File> Gunzip(const File& file);

}  // namespace sheaf::importing
