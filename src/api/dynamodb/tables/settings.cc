#include "api/dynamodb/tables/settings.h"

#include <algorithm>

#include "base/dynamodb_limits.h"
#include "base/text.h"

namespace sheaf::dynamodb {
namespace {

struct ThroughputKind {
  std::string_view member;
  std::array<std::string_view, 2> figures;
  std::int64_t least;
};

// A maximum of -1 takes that maximum away.
constexpr ThroughputKind kProvisioned{
    "ProvisionedThroughput", {"ReadCapacityUnits", "WriteCapacityUnits"}, 1};
constexpr ThroughputKind kOnDemand{
    "OnDemandThroughput", {"MaxReadRequestUnits", "MaxWriteRequestUnits"}, -1};
constexpr ThroughputKind kWarm{"WarmThroughput", {"ReadUnitsPerSecond", "WriteUnitsPerSecond"}, 1};
constexpr const ThroughputKind* kThroughputKinds[] = {&kProvisioned, &kOnDemand, &kWarm};
// What DynamoDB gives a new table that is billed on demand.
constexpr std::int64_t kDefaultWarmFigures[] = {12'000, 4000};

constexpr std::string_view kInfrequentFigure = "InfrequentAccess";

std::string FigureName(std::string_view index, std::string_view figure) {
  return fmt::format("{}/{}", index, figure);
}

std::optional<std::int64_t> FigureIn(const store::TableProperties& properties,
                                     std::string_view index, std::string_view figure) {
  const auto found = properties.figures.find(FigureName(index, figure));
  return found != properties.figures.end() ? std::optional(found->second) : std::nullopt;
}

void RefuseMissingFeatures(const Input& input) {
  for (const std::string_view member :
       {"ReplicaUpdates", "GlobalTableSourceArn", "GlobalTableSettingsReplicationMode",
        "GlobalTableWitnessUpdates", "MultiRegionConsistency", "DisassociationProtectionEnabled"}) {
    input.Refuse(member, "global tables");
  }
  input.Refuse("VectorIndexes", "vector indexes");
  input.Refuse("VectorIndexUpdates", "vector indexes");
  input.Refuse("ResourcePolicy", "resource policies");
  const std::optional<Input> encryption = input.Object("SSESpecification");
  if (encryption && (encryption->Flag("Enabled").value_or(false) || encryption->Has("SSEType") ||
                     encryption->Has("KMSMasterKeyId"))) {
    input.Refuse("SSESpecification", "KMS encryption");
  }
}

}  // namespace

store::TableProperties PropertiesOf(const store::TableDef& table) {
  return table.properties != nullptr ? *table.properties : store::TableProperties();
}

Throughput::Throughput(const Input& input, std::string_view suffix) {
  auto* figure = figures_.begin();
  for (const ThroughputKind* const kind : kThroughputKinds) {
    const std::optional<Input> given = input.Object(fmt::format("{}{}", kind->member, suffix));
    for (const std::string_view name : kind->figures) {
      if (given && kind == &kProvisioned) given->Require(name);
      *figure++ = given ? given->Int(name, kind->least) : std::nullopt;
    }
  }
}

Status Throughput::StoreIn(store::TableProperties& properties, std::string_view index,
                           bool is_provisioned) const {
  const auto* next = figures_.begin();
  for (const ThroughputKind* const kind : kThroughputKinds) {
    for (const std::string_view name : kind->figures) {
      const std::optional<std::int64_t> figure = *next++;
      if (!figure) continue;
      if (kind == (is_provisioned ? &kOnDemand : &kProvisioned)) {
        return Invalid(
            "One or more parameter values were invalid: {} cannot be specified when BillingMode is "
            "{}",
            kind->member, is_provisioned ? "PROVISIONED" : "PAY_PER_REQUEST");
      }
      properties.figures[FigureName(index, name)] = *figure;
      if (figure < 0) properties.figures.erase(FigureName(index, name));
    }
  }
  return {};
}

bool IsProvisioned(const store::TableProperties& properties, std::string_view index) {
  return FigureIn(properties, index, kProvisioned.figures[0]).has_value();
}

Status RequireProvisioned(const store::TableProperties& properties, std::string_view index) {
  if (IsProvisioned(properties, index)) return {};
  return Invalid(
      "One or more parameter values were invalid: ProvisionedThroughput must be specified for {} "
      "when "
      "BillingMode is PROVISIONED; give it, or set BillingMode to PAY_PER_REQUEST",
      index.empty() ? "the table" : "the index " + Quote(index));
}

void SetBillingMode(store::TableProperties& properties, bool is_provisioned) {
  for (const std::string_view name : (is_provisioned ? kOnDemand : kProvisioned).figures) {
    std::erase_if(properties.figures, [&](const auto& it) { return it.first.ends_with(name); });
  }
}

void ForgetThroughput(store::TableProperties& properties, std::string_view index) {
  const std::string start = FigureName(index, "");
  std::erase_if(properties.figures, [&](const auto& it) { return it.first.starts_with(start); });
}

void WriteThroughput(JsonWriter& json, const store::TableProperties& properties,
                     std::string_view index) {
  const auto figure = [&](std::string_view name) { return FigureIn(properties, index, name); };
  json.Key(kProvisioned.member).BeginObject().Member("NumberOfDecreasesToday", 0);
  for (const std::string_view name : kProvisioned.figures)
    json.Member(name, figure(name).value_or(0));
  json.EndObject();
  if (figure(kOnDemand.figures[0]) || figure(kOnDemand.figures[1])) {
    json.Key(kOnDemand.member).BeginObject();
    for (const std::string_view name : kOnDemand.figures) {
      if (figure(name)) json.Member(name, *figure(name));
    }
    json.EndObject();
  }
  json.Key(kWarm.member).BeginObject();
  for (std::size_t i = 0; i < kWarm.figures.size(); ++i) {
    const std::int64_t otherwise = figure(kProvisioned.figures[i]).value_or(kDefaultWarmFigures[i]);
    json.Member(kWarm.figures[i], figure(kWarm.figures[i]).value_or(otherwise));
  }
  json.Member("Status", "ACTIVE").EndObject();
}

TableOptions::TableOptions(const Input& input)
    : is_provisioned(input.Choice<bool>("BillingMode", {"PAY_PER_REQUEST", "PROVISIONED"})),
      throughput(input),
      is_infrequent(input.Choice<bool>("TableClass", {"STANDARD", "STANDARD_INFREQUENT_ACCESS"})),
      is_protected(input.Flag("DeletionProtectionEnabled")),
      names_encryption(input.Has("SSESpecification")) {
  RefuseMissingFeatures(input);
  const std::optional<Input> specification = input.Object("StreamSpecification");
  if (!specification) return;
  has_stream = specification->Require("StreamEnabled").Flag("StreamEnabled");
  const auto images = specification->Choice<store::FeedSetting::Images>(
      "StreamViewType", {"KEYS_ONLY", "NEW_IMAGE", "OLD_IMAGE", "NEW_AND_OLD_IMAGES"});
  if (images) stream.images = *images;
  if (has_stream != images.has_value()) {
    input.faults().Note(
        Invalid("One or more parameter values were invalid: StreamViewType must be given when "
                "StreamEnabled "
                "is true, and only then"));
  }
}

bool TableOptions::empty() const {
  return !is_provisioned && throughput.empty() && !is_infrequent && !is_protected && !has_stream &&
         !names_encryption;
}

void TableOptions::StoreIn(store::TableProperties& properties) const {
  properties.is_protected = is_protected.value_or(properties.is_protected);
  if (is_infrequent) properties.figures[FigureName("", kInfrequentFigure)] = *is_infrequent;
}

std::string_view TableClassOf(const store::TableProperties& properties) {
  const std::optional<std::int64_t> is_infrequent = FigureIn(properties, "", kInfrequentFigure);
  if (!is_infrequent) return {};
  return is_infrequent != 0 ? "STANDARD_INFREQUENT_ACCESS" : "STANDARD";
}

std::string_view StreamViewTypeOf(store::FeedSetting::Images images) {
  constexpr std::string_view kTypes[] = {"KEYS_ONLY", "NEW_IMAGE", "OLD_IMAGE",
                                         "NEW_AND_OLD_IMAGES"};
  return kTypes[static_cast<std::size_t>(images)];
}

Tags TagsIn(const Input& input) {
  Tags tags;
  for (const Input& tag : input.Objects("Tags", {0, limits::dynamodb::kTags})) {
    tags.emplace_back(tag.RequiredText("Key", {1, limits::dynamodb::kTagKeyCharacters}),
                      tag.RequiredText("Value", {0, limits::dynamodb::kTagValueCharacters}));
  }
  return tags;
}

Status AddTags(store::TableProperties& properties, const Tags& tags) {
  for (const auto& [key, value] : tags) properties.tags[std::string(key)] = value;
  if (properties.tags.size() <= limits::dynamodb::kTags) return {};
  return Invalid("the table would have {} tags and the limit is {}; remove some",
                 properties.tags.size(), limits::dynamodb::kTags);
}

}  // namespace sheaf::dynamodb
