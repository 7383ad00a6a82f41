// The operations on a table's time to live and tags, and those that describe the service.

#include "api/dynamodb/operations.h"
#include "api/dynamodb/tables/definitions.h"
#include "api/dynamodb/tables/names.h"
#include "base/dynamodb_limits.h"
#include "base/text.h"
#include "expr/dynamodb/attribute_names.h"
#include "store/catalog/alteration.h"

namespace sheaf::dynamodb {
namespace {

constexpr std::size_t kLongestResourceArn = 1283;
// DynamoDB's default quotas, since clients size their requests by these.
constexpr std::int64_t kAccountUnits = 80'000;
constexpr std::int64_t kTableUnits = 40'000;
constexpr std::int64_t kEndpointMinutes = 24 * 60;

Result<store::TableProperties> ReadProperties(Call& call, PathView path) {
  SHEAF_TRY(call.faults().Check());
  SHEAF_ASSIGN(const store::Table table, OpenTable(call, path));
  return PropertiesOf(table.definition);
}

Status ChangeProperties(Call& call, PathView path,
                        absl::FunctionRef<Status(store::TableProperties&)> change) {
  SHEAF_ASSIGN(const store::TableProperties old, ReadProperties(call, path));
  // A change holds up every request, and programs set their tags each time they start.
  store::TableProperties wanted = old;
  SHEAF_TRY(change(wanted));
  if (wanted == old) return {};
  return store::AlterTable(
      call.session, path, [&](const store::Table& table) -> Result<store::TableAlteration> {
        SHEAF_TRY(RequireServed(table));
        store::TableAlteration alteration{.properties = PropertiesOf(table.definition)};
        SHEAF_TRY(change(*alteration.properties));
        return alteration;
      });
}

Path TaggedTableIn(Call& call) {
  const std::string_view arn = call.input.RequiredText("ResourceArn", {1, kLongestResourceArn});
  if (IsResourceName(ResourceOfArn(arn).value_or(""))) return PathOfTable(call, arn);
  call.faults().Note(
      Invalid("Invalid TableArn: {}; only a table has tags, so give its TableArn", Quote(arn)));
  return {};
}

}  // namespace

Status UpdateTimeToLive(Call& call) {
  const Path path = TablePathIn(call, call.input);
  const auto given =
      call.input.Require("TimeToLiveSpecification").Object("TimeToLiveSpecification");
  if (!given) return call.faults().Check();
  const bool enables = given->Require("Enabled").Flag("Enabled").value_or(false);
  const std::string_view name =
      given->RequiredText("AttributeName", {1, limits::dynamodb::kKeyNameSize});
  const std::string stored = StoredKeyName(*given, name);
  SHEAF_TRY(ChangeProperties(call, path, [&](store::TableProperties& properties) -> Status {
    std::string& attribute = properties.expiry_attribute;
    if (!attribute.empty() && attribute != stored) {
      return Invalid("TimeToLive is active on a different AttributeName: {}",
                     Quote(GivenName(attribute)));
    }
    if (enables != attribute.empty()) {
      return Invalid("TimeToLive is already {}", enables ? "enabled" : "disabled");
    }
    attribute = enables ? stored : "";
    return {};
  }));
  JsonWriter json(call.reply);
  json.BeginObject().Key("TimeToLiveSpecification").BeginObject();
  json.Member("Enabled", enables).Member("AttributeName", name).EndObject().EndObject();
  return {};
}

Status DescribeTimeToLive(Call& call) {
  SHEAF_ASSIGN(const auto properties, ReadProperties(call, TablePathIn(call, call.input)));
  const bool is_enabled = !properties.expiry_attribute.empty();
  JsonWriter json(call.reply);
  json.BeginObject().Key("TimeToLiveDescription").BeginObject();
  json.Member("TimeToLiveStatus", is_enabled ? "ENABLED" : "DISABLED");
  if (is_enabled) json.Member("AttributeName", GivenName(properties.expiry_attribute));
  json.EndObject().EndObject();
  return {};
}

Status TagResource(Call& call) {
  const Path path = TaggedTableIn(call);
  const Tags tags = TagsIn(call.input.Require("Tags"));
  return ChangeProperties(call, path,
                          [&](store::TableProperties& it) { return AddTags(it, tags); });
}

Status UntagResource(Call& call) {
  const Path path = TaggedTableIn(call);
  const std::vector<std::string_view> keys =
      call.input.Require("TagKeys").Texts("TagKeys", {}, {1, limits::dynamodb::kTagKeyCharacters});
  return ChangeProperties(call, path, [&](store::TableProperties& properties) {
    for (const std::string_view key : keys) properties.tags.erase(std::string(key));
    return Status();
  });
}

Status ListTagsOfResource(Call& call) {
  const Path path = TaggedTableIn(call);
  if (call.input.Text("NextToken")) {
    call.faults().Note(Invalid("all tags come in one page; leave out NextToken"));
  }
  SHEAF_ASSIGN(const auto properties, ReadProperties(call, path));
  JsonWriter json(call.reply);
  json.BeginObject().Key("Tags").BeginArray();
  for (const auto& [key, value] : properties.tags) {
    json.BeginObject().Member("Key", key).Member("Value", value).EndObject();
  }
  json.EndArray().EndObject();
  return {};
}

Status DescribeContinuousBackups(Call& call) {
  const auto properties = ReadProperties(call, TablePathIn(call, call.input));
  if (!properties && properties.error().code == Code::kNotFound) {
    return Raise(Exception::kTableNotFound, "{}", MessageOf(properties.error()));
  }
  SHEAF_TRY(properties);
  JsonWriter json(call.reply);
  json.BeginObject().Key("ContinuousBackupsDescription").BeginObject();
  json.Member("ContinuousBackupsStatus", "ENABLED").Key("PointInTimeRecoveryDescription");
  json.BeginObject().Member("PointInTimeRecoveryStatus", "DISABLED").EndObject();
  json.EndObject().EndObject();
  return {};
}

Status DescribeLimits(Call& call) {
  JsonWriter json(call.reply);
  json.BeginObject().Member("AccountMaxReadCapacityUnits", kAccountUnits);
  json.Member("AccountMaxWriteCapacityUnits", kAccountUnits);
  json.Member("TableMaxReadCapacityUnits", kTableUnits);
  json.Member("TableMaxWriteCapacityUnits", kTableUnits).EndObject();
  return {};
}

// Clients may switch to the address that they are given, so it is the one that they used.
Status DescribeEndpoints(Call& call) {
  const std::string_view host = call.request.Header("host").value_or("");
  if (host.empty() || !IsUtf8(host)) return Invalid("the request has no valid Host header");
  JsonWriter json(call.reply);
  json.BeginObject().Key("Endpoints").BeginArray().BeginObject().Member("Address", host);
  json.Member("CachePeriodInMinutes", kEndpointMinutes).EndObject().EndArray().EndObject();
  return {};
}

}  // namespace sheaf::dynamodb
