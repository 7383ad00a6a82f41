#include "api/v3io/items/decoder.h"

#include "base/text.h"

namespace sheaf::v3io {
namespace {

using Kind = store::Write::Kind;
using Mode = store::Write::Mode;

// Enough for a small transaction.
constexpr std::size_t kPooledObjects = 16;
constexpr std::size_t kLongestKeptExpression = 256;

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
  keys_.Reset(keep);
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

Result<Value> Decoder::KeyValue(Json json) {
  if (const std::optional<std::string_view> text = json.AsString()) return Value::String(*text);
  Result<Value> value = TypedValue(json);
  if (value && value->type() != Value::Type::kDouble) return value;
  // Digits that an int or a double would lose are left for the key's own type to read.
  const std::optional<Json> number = json.size() == 1 ? json.Find("N") : std::nullopt;
  const std::string_view digits = number ? number->AsString().value_or("") : "";
  const Result<Decimal> exact = Decimal::Parse(digits);
  const bool loses = exact && (!value || exact->CompareWithDouble(value->as_double()) != 0);
  return loses ? Value::String(digits) : value;
}

Result<store::ItemRef> Decoder::Item(Json json, PathView table) {
  if (const std::optional<std::string_view> name = json.AsString()) {
    // Only a declared table has longer names, and it checks them.
    if (name->size() <= limits::kNameBytes) SHEAF_TRY(table.CheckChild(*name));
    return store::ItemRef::OfRow(*name);
  }
  std::array<Value, 2>& keys = keys_.Take();
  if (!json.is_array() || json.size() == 0 || json.size() > keys.size()) {
    return Invalid(
        R"(an item is named by a plain string, or by a list of its one or two keys such )"
        R"(as [{{"S": "ann"}}, {{"N": "10"}}], and not by {})",
        Quote(json.Text()));
  }
  std::size_t count = 0;
  SHEAF_TRY(json.ForEachElement([&](Json element) -> Status {
    SHEAF_ASSIGN(keys[count++], KeyValue(element));
    return {};
  }));
  return store::ItemRef(std::span(keys).first(count));
}

Result<std::optional<Value>> Decoder::KeyMember(const Members& members, std::string_view name) {
  const std::optional<Json> json = members.json().Find(name);
  if (!json || json->AsString() == "") return std::nullopt;
  if (!json->is_object() && !json->AsString()) {
    return Invalid(R"({} must be a string, or a typed value such as {{"N": "10"}})", name);
  }
  Result<Value> value = KeyValue(*json);
  if (!value) return Within(name, std::move(value.error()));
  return *value;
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
  ParsedUpdate& last = updates_.Take();
  if (!bindings.empty() || last.text != text || last.effort != effort_) {
    last.text.reset();
    last.effort = effort_;
    if (bindings.empty() && text.size() <= kLongestKeptExpression) text = last.text.emplace(text);
    if (Status parsed = last.update.Parse(text, bindings, effort_); !parsed) {
      last.text.reset();
      return Within(name, std::move(parsed.error()));
    }
  }
  NotePatterns(last.update.patterns());
  return &last.update;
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
  SHEAF_ASSIGN(spec.sort_start, KeyMember(members, "SortKeyRangeStart"));
  SHEAF_ASSIGN(spec.sort_end, KeyMember(members, "SortKeyRangeEnd"));
  SHEAF_ASSIGN(spec.sharding_key, KeyMember(members, "ShardingKey"));
  spec.by_whole_key = true;
  if (spec.sharding_key) {
    // V3IO's time-series client ends the key with its period.
    spec.key_may_end_in_period = !members.json().Find("ShardingKey")->is_object();
  } else if (spec.sort_start || spec.sort_end) {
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

Result<std::optional<std::pair<std::uint32_t, std::uint32_t>>> SegmentIn(const Members& members) {
  SHEAF_ASSIGN(const auto total, members.Int("TotalSegment", 1, limits::kSegments));
  SHEAF_ASSIGN(const auto segment,
               members.Int("Segment", 0, total.value_or(limits::kSegments) - 1));
  if (total && segment) return std::pair<std::uint32_t, std::uint32_t>(*segment, *total);
  if (total || segment) return Invalid("give both Segment and TotalSegment, or neither");
  return std::nullopt;
}

}  // namespace sheaf::v3io
