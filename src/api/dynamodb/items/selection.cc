#include "api/dynamodb/items/selection.h"

#include <map>

#include "api/dynamodb/wire/values_out.h"

namespace sheaf::dynamodb {
namespace {

// The last key, and the indexes after it.
std::string NameOfColumn(const DocumentPath& path) {
  std::string name(path.name.given);
  for (const PathStep& step : path.steps) {
    name = step.is_index() ? fmt::format("{}[{}]", name, step.index) : std::string(step.key);
  }
  return name;
}

}  // namespace

Status Selection::AppendTo(std::string& out, const AttributesView& item) const {
  BlobStore blobs;
  if (is_all()) {
    AppendItem(out, item);
  } else if (!are_columns) {
    std::vector<Attribute> parts;
    SHEAF_TRY(Project(paths, item, blobs, parts));
    AppendItem(out, parts);
  } else {
    std::map<std::string, Value> columns;
    for (const DocumentPath& path : paths) {
      if (const auto value = path.FindIn(item, blobs)) columns[NameOfColumn(path)] = *value;
    }
    out.push_back('{');
    for (const auto& [name, value] : columns) AppendValue(AddEntry(out, name), value);
    out.push_back('}');
  }
  return {};
}

}  // namespace sheaf::dynamodb
