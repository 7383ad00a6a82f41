#pragma once

#include <string_view>
#include <vector>

#include "expr/dynamodb/terms.h"

// Parsing DynamoDB's expressions; docs/reference/dynamodb.md describes them.
namespace sheaf::dynamodb {

// The `#names` and `:values` that the expressions of one request share. It refers to what is added.
class Placeholders {
 public:
  // `placeholder` has its sign, which must be `sign`. A name is given as a string.
  Status Add(char sign, std::string_view placeholder, const Value& value);
  // Null if it is not defined.
  const Value* Use(std::string_view placeholder);
  Status CheckAllUsed() const;
  std::size_t size() const { return size_; }  // As limits count it.

 private:
  struct Entry {
    std::string_view placeholder;
    Value value;
    bool is_used = false;
  };

  std::vector<Entry> entries_;
  bool is_sorted_ = false;
  std::size_t size_ = 0;
};

// What an expression is parsed with. The result refers to all of it.
struct ExpressionText {
  std::string_view member;  // Such as "FilterExpression", for errors.
  std::string_view text;
  Placeholders& placeholders;
  BlobStore& blobs;
};

// Each fails with kInvalidArgument for whatever is wrong before an item is read.
Result<Term> ParseConditionExpression(const ExpressionText& source);
Result<Update> ParseUpdateExpression(const ExpressionText& source);
Result<Projection> ParseProjectionExpression(const ExpressionText& source);

}  // namespace sheaf::dynamodb
