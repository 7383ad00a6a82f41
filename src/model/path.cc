#include "model/path.h"

#include "base/limits.h"
#include "base/text.h"
#include "model/names.h"

namespace sheaf {

Result<Path> Path::Parse(std::string_view text) {
  Path path;
  SHEAF_TRY(path.Append(text));
  return path;
}

Status Path::Append(std::string_view relative) {
  while (!relative.empty()) {
    const std::string_view name = TakeUntil(relative, '/');
    if (!name.empty()) SHEAF_TRY(AppendName(name));
  }
  return {};
}

Status Path::AppendName(std::string_view name) {
  SHEAF_TRY(view().CheckChild(name));
  if (!text_.empty()) text_.push_back('/');
  text_.append(name);
  return {};
}

Status PathView::CheckChild(std::string_view name) const {
  SHEAF_TRY(CheckName(name));
  if (text_.size() + name.size() < limits::kPathBytes ||
      inside().size() + 1 + name.size() <= limits::kPathBytes) {
    return {};
  }
  return Invalid("the path {} with {} is longer than the limit of {} bytes inside a container",
                 Quote(text_), Quote(name), limits::kPathBytes);
}

}  // namespace sheaf
