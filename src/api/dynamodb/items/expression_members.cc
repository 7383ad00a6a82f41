#include "api/dynamodb/items/expression_members.h"

#include "api/dynamodb/items/legacy_members.h"
#include "api/dynamodb/wire/values_in.h"

namespace sheaf::dynamodb {

ExpressionMembers::ExpressionMembers(const Input& input, BlobStore& blobs, bool takes_values)
    : input_(input), blobs_(blobs) {
  Faults& faults = input.faults();
  if (const std::optional<Input> names = input.Object("ExpressionAttributeNames", {1})) {
    expression_member_ = "ExpressionAttributeNames";
    names->ForEachMember([&](std::string_view placeholder, Json json) {
      const auto name = input.AsText(placeholder, json, {1, limit::kAttributeNameSize});
      faults.Note(placeholders_.Add('#', placeholder, Value::String(name.value_or(""))));
    });
  }
  if (!takes_values) return;
  if (const std::optional<Input> values = input.Object("ExpressionAttributeValues", {1})) {
    expression_member_ = "ExpressionAttributeValues";
    values->ForEachMember([&](std::string_view placeholder, Json json) {
      faults.Note(placeholders_.Add(':', placeholder, faults.Take(DecodeValue(json, blobs))));
    });
  }
}

template <typename T>
T ExpressionMembers::Parse(std::string_view member, Result<T> (*parse)(const ExpressionText&)) {
  const std::optional<std::string_view> text = input_.Text(member);
  if (!text) return T();
  expression_member_ = member;
  text_bytes_ += text->size();
  return input_.faults().Take(parse({member, *text, placeholders_, blobs_}));
}

bool ExpressionMembers::HasLegacy(std::string_view legacy) {
  if (legacy.empty() || !input_.Has(legacy)) return false;
  legacy_member_ = legacy;
  return true;
}

Term ExpressionMembers::Condition(std::string_view member, std::string_view legacy) {
  Term condition = Parse(member, ParseConditionExpression);
  const bool takes_operator = !legacy.empty() && legacy != "KeyConditions";
  if (HasLegacy(legacy) || (takes_operator && HasLegacy("ConditionalOperator"))) {
    return LegacyCondition(input_, legacy, takes_operator, blobs_);
  }
  return condition;
}

Update ExpressionMembers::Updates(std::string_view legacy) {
  Update update = Parse("UpdateExpression", ParseUpdateExpression);
  return HasLegacy(legacy) ? LegacyUpdate(input_, legacy, blobs_) : std::move(update);
}

Projection ExpressionMembers::Paths(std::string_view legacy) {
  Projection paths = Parse("ProjectionExpression", ParseProjectionExpression);
  return HasLegacy(legacy) ? LegacyProjection(input_, legacy, blobs_) : std::move(paths);
}

std::size_t ExpressionMembers::Finish() {
  if (!expression_member_.empty() && !legacy_member_.empty()) {
    input_.faults().Note(
        Invalid("Can not use both expression and non-expression parameters in the same request: "
                "Non-expression parameters: {{{}}} Expression parameters: {{{}}}",
                legacy_member_, expression_member_));
  }
  input_.faults().Note(placeholders_.CheckAllUsed());
  return text_bytes_ + placeholders_.size();
}

}  // namespace sheaf::dynamodb
