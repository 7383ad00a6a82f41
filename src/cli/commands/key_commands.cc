#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/framework/arguments.h"
#include "cli/framework/io.h"
#include "cli/output/row_printer.h"
#include "terminal/text.h"

namespace sheaf::cli {
namespace {

struct KeyOptions {
  std::string name;
  std::string role = "read-write";
  std::vector<std::string> containers;
  std::vector<std::string> tables;
  bool prints_variables = false;
  FormatOptions format;
};

// Scripts take all that is printed for the key, so only a person or --env gets more.
Status PrintNewKey(Json reply, bool prints_variables) {
  const auto member = [&](std::string_view name) {
    return terminal::EscapeControls(client::StringMember(reply, name));
  };
  std::string text = (prints_variables ? "V3IO_ACCESS_KEY=" : "") + member("Key") + '\n';
  const bool is_read = terminal::OutputIsTerminal();
  if (is_read) text += "Keep it safe: it cannot be shown again.";
  if (!prints_variables && !is_read) return Print(text);
  if (is_read) text += " For DynamoDB's clients:\n";
  if (member("SigningSecret").empty()) {
    return Print(text + "# The key cannot sign, as the server has no --signing-secret-file.\n");
  }
  return Print(fmt::format("{}AWS_ACCESS_KEY_ID={}\nAWS_SECRET_ACCESS_KEY={}\n", text,
                           member("KeyId"), member("SigningSecret")));
}

Status CreateKey(client::Client& client, const KeyOptions& options) {
  client::JsonObject request;
  request.String("Name", options.name).String("Role", options.role);
  std::vector<std::string> containers;
  for (const std::string& list : options.containers) {
    std::string_view rest = list;
    do {
      containers.emplace_back(Trim(TakeUntil(rest, ',')));
    } while (!rest.empty());
  }
  if (!containers.empty()) request.Strings("Containers", containers);
  if (!options.tables.empty()) request.Strings("Tables", options.tables);
  SHEAF_TRY(MakeOutputPrivate());
  SHEAF_ASSIGN(const Json reply, client.Call("CreateKey", {}, request.Text()));
  return PrintNewKey(reply, options.prints_variables);
}

// The names in a list, or "*" if it has none.
Result<std::string> NamesOrAll(Json key, std::string_view member) {
  std::string text;
  SHEAF_ASSIGN(const Json names, client::Member(key, member));
  SHEAF_TRY(names.ForEachElement([&](Json name) {
    text.append(text.empty() ? "" : ",").append(name.AsString().value_or(""));
    return Status();
  }));
  return text.empty() ? "*" : text;
}

Status ListKeys(client::Client& client, const KeyOptions& options) {
  SHEAF_ASSIGN(const Json reply, client.Call("ListKeys", {}));
  SHEAF_ASSIGN(const Json keys, client::Member(reply, "Keys"));
  RowPrinter printer(options.format);
  SHEAF_TRY(keys.ForEachElement([&](Json key) -> Status {
    SHEAF_ASSIGN(const std::string containers, NamesOrAll(key, "Containers"));
    SHEAF_ASSIGN(const std::string tables, NamesOrAll(key, "Tables"));
    return printer.Add({{"name", Value::String(client::StringMember(key, "Name"))},
                        {"role", Value::String(client::StringMember(key, "Role"))},
                        {"containers", Value::String(containers)},
                        {"created", Value::String(client::StringMember(key, "Created"))},
                        {"id", Value::String(client::StringMember(key, "KeyId"))},
                        {"tables", Value::String(tables)}});
  }));
  return printer.Finish();
}

Status ShowKey(client::Client& client, const KeyOptions& options) {
  SHEAF_ASSIGN(const Json key, client.Call("DescribeKey", {}));
  SHEAF_ASSIGN(const std::string containers, NamesOrAll(key, "Containers"));
  SHEAF_ASSIGN(const std::string tables, NamesOrAll(key, "Tables"));
  RowPrinter printer(options.format);
  SHEAF_TRY(printer.Add({{"name", Value::String(client::StringMember(key, "Name"))},
                         {"role", Value::String(client::StringMember(key, "Role"))},
                         {"containers", Value::String(containers)},
                         {"tables", Value::String(tables)}}));
  return printer.Finish();
}

Status RevokeKey(client::Client& client, const KeyOptions& options) {
  SHEAF_TRY(client.Call("RevokeKey", {}, client::JsonObject().String("Name", options.name).Text()));
  return {};
}

}  // namespace

Command KeyCommand() {
  auto options = std::make_shared<KeyOptions>();
  const Argument name{"NAME", &options->name, "What the key is called in lists and logs"};
  return {
      .name = "key",
      .summary = "Create, list and revoke access keys",
      .details =
          "All but show need an admin key for all containers in V3IO_ACCESS_KEY. With the\n"
          "Debian package's service, root needs none.",
      .examples = {"export V3IO_ACCESS_KEY=$(sheaf key create ann --role admin)",
                   "sheaf key create dashboard --role read-only", "sheaf key list"},
      .subcommands = {
          {.name = "create",
           .summary = "Create a key, and print it once",
           .details = "A server that let anyone in needs a key from then on.",
           .examples = {"sheaf key create ann --role admin",
                        "sheaf key create ingest --container bigdata --container projects",
                        "sheaf key create shop --table bigdata/orders --table bigdata/carts",
                        "sheaf key create app --env > app.env"},
           .arguments =
               {name,
                {"--role ROLE", &options->role, "read-only, read-write, admin or backup"},
                {"--container NAME", &options->containers,
                 "The only containers that it opens; without this, all"},
                {"--table PATH", &options->tables,
                 "The only tables that it opens, with what lies below them"},
                {"--env", &options->prints_variables,
                 "Print it as variables, with its id and signing secret for DynamoDB's clients"}},
           .run = WithClient(CreateKey, options)},
          {.name = "list",
           .summary = "List the keys, without their secrets",
           .examples = {"sheaf key list"},
           .arguments = {options->format.JsonFlag(), options->format.TableFlag()},
           .run = WithClient(ListKeys, options)},
          {.name = "show",
           .summary = "Show the role and the reach of the key in use",
           .examples = {"sheaf key show"},
           .arguments = {options->format.JsonFlag(), options->format.TableFlag()},
           .run = WithClient(ShowKey, options)},
          {.name = "revoke",
           .summary = "Revoke a key",
           .examples = {"sheaf key revoke ingest"},
           .arguments = {name},
           .run = WithClient(RevokeKey, options)}}};
}

}  // namespace sheaf::cli
