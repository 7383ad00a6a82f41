#pragma once

#include <string_view>

#include "api/dynamodb/wire/input.h"
#include "expr/dynamodb/expressions.h"

namespace sheaf::dynamodb {

// Reads the expressions of one request, or of one action within it, and the legacy members that may
// stand for them. Each result is empty if both members are absent. `legacy` may be empty for none.
class ExpressionMembers {
 public:
  // Without `takes_values`, ExpressionAttributeValues is no member.
  ExpressionMembers(const Input& input, BlobStore& blobs, bool takes_values = true);

  Term Condition(std::string_view member, std::string_view legacy);
  Update Updates(std::string_view legacy);
  Projection Paths(std::string_view legacy);

  // Comes last, and checks what holds for all of them together. Returns their size.
  std::size_t Finish();

 private:
  template <typename T>
  T Parse(std::string_view member, Result<T> (*parse)(const ExpressionText&));
  bool HasLegacy(std::string_view legacy);

  const Input& input_;
  BlobStore& blobs_;
  Placeholders placeholders_;
  std::size_t text_bytes_ = 0;
  // One member of each kind that the request has.
  std::string_view expression_member_;
  std::string_view legacy_member_;
};

}  // namespace sheaf::dynamodb
