#include "api/v3io/items/decoder.h"

#include "base/text.h"
#include "store/keys/names.h"

namespace sheaf::v3io {
namespace {

using Kind = store::Write::Kind;
using Mode = store::Write::Mode;

// Enough for a small transaction.
constexpr std::size_t kPooledObjects = 16;

Result<Mode> ModeOf(const Members& members, Kind kind) {
  SHEAF_ASSIGN(const auto mode, members.OptionalText("UpdateMode"));
  if (!mode) return kind == Kind::kPut ? Mode::kReplace : Mode::kMerge;
  if (mode == "CreateOrReplaceAttributes") return Mode::kMerge;
  if (mode == "OverWriteAttributes") return Mode::kReplace;
  if (mode == "CreateNewItemOnly") return Mode::kCreate;
  return Invalid(
      "UpdateMode must be CreateOrReplaceAttributes, OverWriteAttributes or CreateNewItemOnly, "
      "not {}",
      Quote(*mode));
}

}  // namespace

void Decoder::Reset(bool large) {
  const std::size_t keep = large ? 0 : kPooledObjects;
  blobs_.clear();
  patterns_.clear();
  attributes_.Reset(keep);
  conditions_.Reset(keep);
  updates_.Reset(keep);
  scans_.Reset(keep);
  projections_.Reset(keep);
}

Result<std::span<const Attribute>> Decoder::Attributes(std::optional<Json> object,
                                                       const Attribute* last) {
  std::vector<Attribute>& attributes = attributes_.Take();
  attributes.clear();
  if (object) {
    SHEAF_TRY(object->ForEachMember([&](std::string_view name, Json json) -> Status {
      SHEAF_TRY(CheckWritableAttribute(name));
      Result<Value> value = TypedValue(json);
      if (!value) return Within(fmt::format("attribute {}", Quote(name)), std::move(value.error()));
      attributes.push_back({name, *value});
      return {};
    }));
  }
  if (last != nullptr) {
    SHEAF_TRY(CheckWritableAttribute(last->name));
    attributes.push_back(*last);
  }
  SortAttributes(attributes);
  return attributes;
}

Result<expr::Bindings> Decoder::Bindings(const Members& members) {
  SHEAF_ASSIGN(const auto object, members.Object("ExpressionValues"));
  if (!object) return expr::Bindings();
  std::vector<Attribute>& bindings = attributes_.Take();
  bindings.clear();
  SHEAF_TRY(object->ForEachMember([&](std::string_view name, Json json) -> Status {
    Result<Value> value = TypedValue(json);
    if (!value) {
      return Within(fmt::format("ExpressionValues {}", Quote(name)), std::move(value.error()));
    }
    bindings.push_back({name.substr(name.starts_with(':') ? 1 : 0), *value});
    return {};
  }));
  SortAttributes(bindings);
  return bindings;
}

Result<const expr::Condition*> Decoder::Condition(const Members& members, std::string_view name,
                                                  expr::Bindings bindings) {
  SHEAF_ASSIGN(const std::string_view text, members.Text(name));
  if (text.empty()) return nullptr;
  expr::Condition& condition = conditions_.Take();
  if (Status parsed = condition.Parse(text, bindings, effort_); !parsed) {
    return Within(name, std::move(parsed.error()));
  }
  NotePatterns(condition.patterns());
  return condition.empty() ? nullptr : &condition;
}

Result<const expr::Update*> Decoder::Update(std::string_view name, std::string_view text,
                                            expr::Bindings bindings) {
  expr::Update& update = updates_.Take();
  if (Status parsed = update.Parse(text, bindings, effort_); !parsed) {
    return Within(name, std::move(parsed.error()));
  }
  NotePatterns(update.patterns());
  return &update;
}

void Decoder::NotePatterns(std::span<const expr::Pattern> patterns) {
  for (const expr::Pattern& pattern : patterns) patterns_.insert(pattern.text());
}

Status Decoder::CheckPatternCount() const {
  if (patterns_.size() <= limits::kPatternsPerRequest) return {};
  return Fail(Code::kTooLarge,
              "the request has at least {} different patterns and the limit is {}; split it",
              patterns_.size(), limits::kPatternsPerRequest);
}

Result<store::Write> Decoder::Write(const Members& members, Kind kind, const Attribute* key) {
  store::Write write{.kind = kind};
  SHEAF_ASSIGN(const expr::Bindings bindings, Bindings(members));
  SHEAF_ASSIGN(write.condition, Condition(members, "ConditionExpression", bindings));
  if (kind == Kind::kDelete) return write;

  SHEAF_ASSIGN(write.mode, ModeOf(members, kind));
  SHEAF_ASSIGN(write.time_to_live, members.Int("TimeToLive", 0, limits::kTimeToLiveSeconds));
  SHEAF_ASSIGN(const std::optional<Json> item, members.Object("Item"));
  SHEAF_ASSIGN(write.attributes, Attributes(item, key));
  if (kind == Kind::kPut) return write;

  SHEAF_ASSIGN(const std::string_view update, members.Text("UpdateExpression"));
  SHEAF_ASSIGN(const auto alternate, members.OptionalText("AlternateUpdateExpression"));
  if (item && (!update.empty() || alternate)) {
    return Invalid("an update takes Item or expressions, not both; set the attributes in one");
  }
  SHEAF_ASSIGN(write.update, Update("UpdateExpression", update, bindings));
  if (alternate) {
    SHEAF_ASSIGN(write.alternate, Update("AlternateUpdateExpression", *alternate, bindings));
  }
  return write;
}

Result<store::ScanSpec*> Decoder::Scan(const Members& members) {
  store::ScanSpec& spec = scans_.Take() = {};
  SHEAF_ASSIGN(const expr::Bindings bindings, Bindings(members));
  SHEAF_ASSIGN(spec.filter, Condition(members, "FilterExpression", bindings));
  SHEAF_ASSIGN(spec.reverse, members.Flag("Reverse"));
  SHEAF_ASSIGN(spec.sort_start, members.Text("SortKeyRangeStart"));
  SHEAF_ASSIGN(spec.sort_end, members.Text("SortKeyRangeEnd"));
  SHEAF_ASSIGN(const std::string_view key, members.Text("ShardingKey"));
  if (!key.empty()) {
    // V3IO's time-series client ends the key with its period.
    spec.sharding_key = key.substr(0, key.size() - (key.ends_with(store::kKeySeparator) ? 1 : 0));
  } else if (!spec.sort_start.empty() || !spec.sort_end.empty()) {
    return Invalid("SortKeyRangeStart and SortKeyRangeEnd need a ShardingKey");
  }
  return &spec;
}

Result<const Projection*> Decoder::AttributesToGet(const Members& members, Projection::Use use) {
  SHEAF_ASSIGN(const std::string_view list, members.Text("AttributesToGet"));
  Projection& projection = projections_.Take();
  projection.Parse(list, use, types_);
  return &projection;
}

}  // namespace sheaf::v3io
