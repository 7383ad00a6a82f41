#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/framework/command.h"
#include "client/client.h"
#include "model/path.h"
#include "model/schema.h"

// What the client commands' arguments have in common.
namespace sheaf::cli {

// The path of a container or of anything in one. It may start with a slash, or with v3io://.
Result<Path> ParseStorePath(std::string_view text);

// The path of an item or a file: below a container, and without a final slash.
Result<Path> ParseObjectPath(std::string_view text);

// The argument itself, or standard input if it is absent or "-".
Result<std::string> JsonArgument(const std::optional<std::string>& argument);

// The names that a comma-separated list gives outright, leaving out `*` and `**`.
std::vector<std::string> NamedColumns(std::string_view list);

// The type that a flag gives a column, in any letter case.
Result<FieldType> ParseColumnType(std::string_view column, std::string_view type);

// The flags --value and --text, which bind the `:name` placeholders of expressions.
struct BindingOptions {
  Argument ValueFlag() { return {"--value NAME=JSON", &values, "Bind :NAME to a JSON value"}; }
  Argument TextFlag() { return {"--text NAME=TEXT", &texts, "Bind :NAME to a string, as it is"}; }

  // Adds ExpressionValues, if anything is bound.
  Status AddTo(client::JsonObject& request) const;

  std::vector<std::string> values;
  std::vector<std::string> texts;
};

// Makes a command's `run` from a function that needs the server of V3IO_API.
template <typename Options>
std::function<Status()> WithClient(Status (*run)(client::Client&, const Options&),
                                   const std::shared_ptr<Options>& options) {
  return [run, options]() -> Status {
    SHEAF_ASSIGN(client::Endpoint endpoint, client::Endpoint::FromEnvironment());
    client::Client client(std::move(endpoint));
    return run(client, *options);
  };
}

// Passes on the error of a request for an object. If a directory of that name is why the object
// was not found, the error says so, with `remedy`.
Failure ExplainMissingObject(client::Client& client, PathView path, Error error,
                             std::string_view remedy);

// Refuses a new object at `path` if a directory is there. A user of cp or mv would expect the
// object to go inside that directory.
Status CheckNotDirectory(client::Client& client, PathView path);

}  // namespace sheaf::cli
