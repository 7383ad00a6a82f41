#include "api/dynamodb/wire/input.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "api/dynamodb/wire/errors.h"
#include "base/hash.h"
#include "base/text.h"

namespace sheaf::dynamodb {
namespace {

std::uint64_t Mixed(std::uint64_t value, std::uint64_t seed) {
  return Hash({reinterpret_cast<const char*>(&value), sizeof value}, seed);
}

std::uint64_t FingerprintOfPart(Json json, bool is_set) {
  if (const std::optional<std::string_view> text = json.AsString()) return Hash(*text);
  if (!json.is_object() && !json.is_array()) return Hash(json.Text(), 1);
  std::uint64_t sum = json.is_array();
  std::ignore = json.ForEachMember([&](std::string_view name, Json member) {
    const bool holds_set = name == "SS" || name == "NS" || name == "BS";
    if (!member.is_null()) sum += Hash(name, FingerprintOfPart(member, holds_set));
    return Status();
  });
  std::ignore = json.ForEachElement([&](Json element) {
    sum += Mixed(FingerprintOfPart(element, false), is_set ? 0 : sum);
    return Status();
  });
  return sum;
}

}  // namespace

void Faults::Note(Status status, Kind kind) {
  if (status) return;
  if (IsRaised(status.error(), Exception::kSerialization)) kind = Kind::kJsonType;
  if (!status_ && kind >= kind_) return;
  status_ = std::move(status);
  kind_ = kind;
}

Failure WrongJsonType(std::string_view name, std::string_view wanted, Json found) {
  return Raise(Exception::kSerialization, "{} must be {}, and is {}", Quote(name), wanted,
               Quote(found.Text()));
}

std::uint64_t FingerprintOf(Json json) { return FingerprintOfPart(json, false); }

std::nullopt_t Input::NoteType(std::string_view name, std::string_view wanted, Json found) const {
  faults_->Note(WrongJsonType(name, wanted, found));
  return std::nullopt;
}

void Input::NoteConstraint(std::string_view name, std::string_view constraint) const {
  faults_->Note(Invalid("1 validation error detected: Value at {} failed to satisfy constraint: "
                        "Member must {}",
                        Quote(name), constraint),
                Faults::Kind::kConstraint);
}

bool Input::CheckLength(std::string_view name, std::size_t size, Length length) const {
  if (size >= length.least && size <= length.most) return true;
  const bool is_short = size < length.least;
  NoteConstraint(name,
                 fmt::format("have length {} than or equal to {}", is_short ? "greater" : "less",
                             is_short ? length.least : length.most));
  return false;
}

const Input& Input::Require(std::string_view name) const {
  if (!Has(name)) NoteConstraint(name, "not be null");
  return *this;
}

void Input::Refuse(std::string_view name, std::string_view feature) const {
  if (Has(name)) faults_->Note(Invalid("Sheaf does not support {}; leave out {}", feature, name));
}

std::optional<std::string_view> Input::AsText(std::string_view name, Json value,
                                              Length length) const {
  const std::optional<std::string_view> text = value.AsString();
  if (!text) return NoteType(name, "a string", value);
  if (length.least <= 1 && text->size() >= length.least && text->size() <= length.most) return text;
  const auto characters = std::ranges::count_if(*text, [](char c) { return (c & 0xC0) != 0x80; });
  return CheckLength(name, characters, length) ? text : std::nullopt;
}

std::optional<Input> Input::AsObject(std::string_view name, Json value, Length length) const {
  if (!value.is_object()) return NoteType(name, "an object", value);
  if (!CheckLength(name, value.size(), length)) return std::nullopt;
  return Input(value, *faults_);
}

std::vector<Json> Input::AsList(std::string_view name, Json value, Length length) const {
  std::vector<Json> elements;
  if (!value.is_array()) NoteType(name, "an array", value);
  if (!value.is_array() || !CheckLength(name, value.size(), length)) return elements;
  elements.reserve(value.size());
  std::ignore = value.ForEachElement([&](Json element) {
    elements.push_back(element);
    return Status();
  });
  return elements;
}

std::optional<std::string_view> Input::Text(std::string_view name, Length length) const {
  const std::optional<Json> member = json_.Find(name);
  return member ? AsText(name, *member, length) : std::nullopt;
}

std::optional<bool> Input::Flag(std::string_view name) const {
  const std::optional<Json> member = json_.Find(name);
  if (!member) return std::nullopt;
  if (const std::optional<bool> flag = member->AsBool()) return flag;
  return NoteType(name, "true or false", *member);
}

std::optional<std::int64_t> Input::Int(std::string_view name, std::int64_t least,
                                       std::int64_t most) const {
  const std::optional<Json> member = json_.Find(name);
  if (!member) return std::nullopt;
  const std::optional<std::int64_t> number = member->AsInt();
  if (!number) return NoteType(name, "an integer", *member);
  if (number >= least && number <= most) return number;
  NoteConstraint(
      name, fmt::format("have value {} than or equal to {}", number < least ? "greater" : "less",
                        number < least ? least : most));
  return std::nullopt;
}

std::optional<double> Input::Number(std::string_view name) const {
  const std::optional<Json> member = json_.Find(name);
  if (!member) return std::nullopt;
  if (const std::optional<std::int64_t> whole = member->AsInt()) return static_cast<double>(*whole);
  if (const std::optional<double> number = member->AsDouble()) return number;
  return NoteType(name, "a number", *member);
}

std::optional<std::size_t> Input::PlaceAmong(
    std::string_view name, std::initializer_list<std::string_view> choices) const {
  const std::optional<std::string_view> text = Text(name);
  if (!text) return std::nullopt;
  const auto* const found = std::ranges::find(choices, *text);
  if (found != choices.end()) return found - choices.begin();
  NoteConstraint(name, fmt::format("satisfy enum value set: [{}]", fmt::join(choices, ", ")));
  return std::nullopt;
}

std::optional<Input> Input::Object(std::string_view name, Length length) const {
  const std::optional<Json> member = json_.Find(name);
  return member ? AsObject(name, *member, length) : std::nullopt;
}

std::vector<Json> Input::List(std::string_view name, Length length) const {
  const std::optional<Json> member = json_.Find(name);
  return member ? AsList(name, *member, length) : std::vector<Json>();
}

std::vector<Input> Input::Objects(std::string_view name, Length length) const {
  std::vector<Input> objects;
  for (const Json element : List(name, length)) {
    if (const std::optional<Input> object = AsObject(name, element)) objects.push_back(*object);
  }
  return objects;
}

std::vector<std::string_view> Input::Texts(std::string_view name, Length length,
                                           Length each) const {
  std::vector<std::string_view> texts;
  for (const Json element : List(name, length)) {
    if (const auto text = AsText(name, element, each)) texts.push_back(*text);
  }
  return texts;
}

void Input::ForEachMember(absl::FunctionRef<void(std::string_view, Json)> visit) const {
  std::ignore = json_.ForEachMember([&](std::string_view name, Json member) {
    if (!member.is_null()) visit(name, member);
    return Status();
  });
}

}  // namespace sheaf::dynamodb
