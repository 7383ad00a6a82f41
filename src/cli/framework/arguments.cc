#include "cli/framework/arguments.h"

#include <absl/strings/ascii.h>

#include <set>

#include "base/limits.h"
#include "base/text.h"
#include "cli/framework/io.h"
#include "client/plain_json.h"

namespace sheaf::cli {

Result<Path> ParseStorePath(std::string_view text) {
  constexpr std::string_view kScheme = "v3io://";
  SHEAF_ASSIGN(Path path, Path::Parse(text.substr(text.starts_with(kScheme) ? kScheme.size() : 0)));
  if (path.view().empty()) {
    return Invalid("the path {} names no container; write one like bigdata/trips", Quote(text));
  }
  return path;
}

Result<Path> ParseObjectPath(std::string_view text) {
  SHEAF_ASSIGN(Path path, ParseStorePath(text));
  if (path.view().is_container() || text.ends_with('/')) {
    return Invalid("{} names no item or file; write CONTAINER/TABLE/NAME, like bigdata/trips/ann.1",
                   Quote(text));
  }
  return path;
}

Result<std::string> JsonArgument(const std::optional<std::string>& argument) {
  if (argument && *argument != "-") return *argument;
  SHEAF_ASSIGN(InputFile input, InputFile::Open("-"));
  std::string text;
  char piece[64 * limits::kKiB];
  while (text.size() <= limits::kJsonBodyBytes) {
    SHEAF_ASSIGN(const std::size_t size, input.Read(piece));
    if (size == 0) return text;
    text.append(piece, size);
  }
  return Fail(Code::kTooLarge,
              "standard input holds more than a request's limit of {} bytes; send it in smaller "
              "parts, or store it as a file with `sheaf cp`",
              limits::kJsonBodyBytes);
}

std::vector<std::string> NamedColumns(std::string_view list) {
  std::vector<std::string> names;
  while (!list.empty()) {
    const std::string_view name = Trim(TakeUntil(list, ','));
    if (!name.empty() && !name.starts_with('*')) names.emplace_back(name);
  }
  return names;
}

Result<FieldType> ParseColumnType(std::string_view column, std::string_view type) {
  const std::optional<FieldType> known = FindFieldType(absl::AsciiStrToLower(std::string(type)));
  if (known && known != FieldType::kNull) return *known;
  return Invalid(
      "the column {} cannot have the type {}; use string, long, double, decimal, boolean, "
      "timestamp, date, binary, long[], double[], float[] or json",
      Quote(column), Quote(type));
}

Status BindingOptions::AddTo(client::JsonObject& request) const {
  client::JsonObject bindings;
  std::set<std::string_view> names;
  const auto bind = [&](std::string_view binding, bool is_json) -> Status {
    if (binding.starts_with(':')) binding.remove_prefix(1);
    if (binding.find('=') == std::string_view::npos) {
      return Invalid("write the name, '=' and the value, like limit=10");
    }
    const std::string_view name = TakeUntil(binding, '=');
    if (!names.insert(name).second)
      return Invalid("the name is already bound; drop one of the two");
    Value value = Value::String(binding);
    BlobStore blobs;
    if (is_json) {
      const Result<Value> json = ParsePlainJson(binding, Marks::kAll, blobs);
      if (!json) return Invalid("{} (for a string, use --text)", json.error().detail);
      value = *json;
    }
    std::string typed;
    AppendTypedValue(typed, value);
    bindings.Raw(fmt::format(":{}", name), typed);
    return {};
  };
  for (const bool is_json : {true, false}) {
    for (const std::string& binding : is_json ? values : texts) {
      if (Status bound = bind(binding, is_json); !bound) {
        return Within((is_json ? "--value " : "--text ") + Quote(binding), bound.error());
      }
    }
  }
  if (!bindings.empty()) request.Raw("ExpressionValues", bindings.Text());
  return {};
}

Failure ExplainMissingObject(client::Client& client, PathView path, Error error,
                             std::string_view remedy) {
  if (error.code == Code::kNotFound && client.Exists(client::Directory(path)).value_or(false)) {
    return Invalid("{} is a directory; {}", path.text(), remedy);
  }
  return Fail(std::move(error));
}

Status CheckNotDirectory(client::Client& client, PathView path) {
  SHEAF_ASSIGN(const bool is_directory, client.Exists(client::Directory(path)));
  if (!is_directory) return {};
  SHEAF_ASSIGN(const bool is_object, client.Exists(client::Object(path)));
  if (is_object) return {};
  return Invalid("{0} is a directory; write {0}/ to put something in it", path.text());
}

}  // namespace sheaf::cli
