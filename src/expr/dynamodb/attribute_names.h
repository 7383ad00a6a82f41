#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/attributes.h"

// DynamoDB takes any text for an attribute's name, and a record does not. Such a name is stored
// escaped, as one of V3IO's hidden attributes. If that would be too long, its hash stands for it,
// and the value is *boxed*: it lies in a list, after the name.
namespace sheaf::dynamodb {

inline constexpr std::string_view kEscapedNameStart = "__%";

inline bool IsEscapedName(std::string_view stored) { return stored.starts_with(kEscapedNameStart); }

// It refers to the name as it was given, and to the blobs of `Of`.
struct AttributeName {
  // kInvalidArgument if it is empty or too long.
  static Result<AttributeName> Of(std::string_view given, BlobStore& blobs);

  std::optional<Value> FindIn(const AttributesView& item) const;
  // What a record holds for this attribute. It may refer to `blobs`.
  Result<Attribute> With(const Value& value, BlobStore& blobs) const;

  std::string_view given;
  std::string_view stored;
  bool is_boxed = false;
};

// The way back from `With`. The result refers to what `stored` does, or to `storage`.
Attribute Unescape(const Attribute& stored, std::string& storage);
// The same for the name of a key, which is never boxed.
std::string GivenName(std::string_view stored);

}  // namespace sheaf::dynamodb
