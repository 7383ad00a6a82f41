#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "base/json.h"

// Reading a request against the shapes of DynamoDB's service model. A fault does not end the
// reading, since DynamoDB reports the one of the earliest kind, wherever in the request it lies.
namespace sheaf::dynamodb {

class Faults {
 public:
  // The kinds, earliest first.
  enum class Kind : std::uint8_t { kJsonType, kConstraint, kMeaning };

  // A SerializationException is always of the first kind.
  void Note(Status status, Kind kind = Kind::kMeaning);
  // The value, or else a default one.
  template <typename T>
  T Take(Result<T> result) {
    if (result) return *std::move(result);
    Note(Fail(std::move(result.error())));
    return T();
  }

  // Call it after the last member is read, and before using any.
  const Status& Check() const { return status_; }

 private:
  Status status_;
  Kind kind_ = Kind::kMeaning;
};

// How many characters, elements or members there may be.
struct Length {
  std::size_t least = 0;
  std::size_t most = SIZE_MAX;
};

// One JSON object of a request. A null member is absent, and so is one that has a fault. Members
// that nobody asks for are ignored.
class Input {
 public:
  Input(Json object, Faults& faults) : json_(object), faults_(&faults) {}

  Json json() const { return json_; }
  Faults& faults() const { return *faults_; }

  bool Has(std::string_view name) const { return json_.Find(name).has_value(); }
  // Notes a fault if the member is absent. Returns this, to read the member from.
  const Input& Require(std::string_view name) const;
  // For a member that asks for what Sheaf does not have.
  void Refuse(std::string_view name, std::string_view feature) const;

  std::optional<std::string_view> Text(std::string_view name, Length length = {}) const;
  std::string_view RequiredText(std::string_view name, Length length = {}) const {
    return Require(name).Text(name, length).value_or("");
  }
  std::optional<bool> Flag(std::string_view name) const;
  std::optional<std::int64_t> Int(std::string_view name, std::int64_t least,
                                  std::int64_t most = INT64_MAX) const;
  std::optional<double> Number(std::string_view name) const;
  // The member's place among `choices`, as an enum that has their order.
  template <typename Enum = std::size_t>
  std::optional<Enum> Choice(std::string_view name,
                             std::initializer_list<std::string_view> choices) const {
    const std::optional<std::size_t> place = PlaceAmong(name, choices);
    return place ? std::optional(static_cast<Enum>(*place)) : std::nullopt;
  }

  std::optional<Input> Object(std::string_view name, Length length = {}) const;
  // These three are empty for an absent member.
  std::vector<Json> List(std::string_view name, Length length = {}) const;
  std::vector<Input> Objects(std::string_view name, Length length = {}) const;
  std::vector<std::string_view> Texts(std::string_view name, Length length, Length each) const;

  // For an object that is a map.
  void ForEachMember(absl::FunctionRef<void(std::string_view, Json)> visit) const;

  // These read a value that lies within this object. `name` is for errors.
  std::optional<Input> AsObject(std::string_view name, Json value, Length length = {}) const;
  std::vector<Json> AsList(std::string_view name, Json value, Length length) const;
  std::optional<std::string_view> AsText(std::string_view name, Json value, Length length) const;

  void NoteConstraint(std::string_view name, std::string_view constraint) const;

 private:
  std::optional<std::size_t> PlaceAmong(std::string_view name,
                                        std::initializer_list<std::string_view> choices) const;
  bool CheckLength(std::string_view name, std::size_t size, Length length) const;
  std::nullopt_t NoteType(std::string_view name, std::string_view wanted, Json found) const;

  Json json_;
  Faults* faults_;
};

// A SerializationException.
Failure WrongJsonType(std::string_view name, std::string_view wanted, Json found);

// It is the same for requests that differ only in the order of their maps and sets.
std::uint64_t FingerprintOf(Json json);

}  // namespace sheaf::dynamodb
